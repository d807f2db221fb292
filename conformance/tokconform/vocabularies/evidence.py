"""Search for a short input on which two vocabularies that differ give different answers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from typing import NamedTuple

from tokconform.vocabularies.difference import Difference
from tokref import Tokenizer, VocabularyError, bytelevel, decode
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK

SUSPECTS_TRIED = 100  # of the tokens that one difference concerns
TOKENS_TRIED = 2_000  # of the whole vocabulary, when nothing else shows a difference
SETTINGS = ("{}", "a{}", "{}a", "a {} a")  # in which a token is tried
# Bytes that complete a token which begins or ends within a character.
OPENINGS, ENDINGS = (
    (b"", b"\xc2", b"\xe4", b"\xe4\xb8"),
    (b"", b"\xa0", b"\xa0\x80", b"\xa0\x80\x80"),
)
# Text on which normalizers, patterns, models and decoders are known to part. Model-written.
TELLING = (
    "a", "It's WE'LL camelCase, isn't it ?", "1234567 12.5% x2", "  a  b   \n\n\t c \r\n ",
    "(a) f(x):\n/b!\n/", "e\u0301 \xe9 \xc9 \xaa\u0301 e\u0323\u0302",
    "\ufb01\xbd \uff21 \u0130\u03a3", "a" * 101,
    "中文 あア 가 \u1100\u1161", "привет नमस्ते กัน ٣٤", "\0\x7f\x85\xa0\u200b\u200d\ufeff\ufffd",
    f"{SPACE_MARK}a 🙂 \U00020000\U000e0100", "ggggg zzzzzzz ....... 0000000 -------- aaaaaaa",
)  # fmt: skip

Answer = Callable[[Tokenizer, str], object]


class Evidence(NamedTuple):
    operation: str  # as the protocol names it
    input: str | list[int]
    in_a: object
    in_b: object


def search(
    a: Tokenizer,
    b: Tokenizer,
    aspect: str,
    differences: Iterable[Difference],
    counts: Callable[[str], bool] = lambda text: True,
    likely: Iterable[str] = (),
) -> Evidence | None:
    """An input that `counts`, and shows a difference in this aspect. To find none proves nothing.

    The `likely` texts are tried after those that the differences suggest.
    """

    def decoded(tokenizer: Tokenizer, text: str) -> str:
        return tokenizer.decode_text(a.encode_special(text))

    def pieces(tokenizer: Tokenizer, text: str) -> list[str]:
        """No pieces, if the normalizers already part on the text in more than its spaces."""
        in_a, in_b = (side.normalize(text).replace(SPACE_MARK, " ").split() for side in (a, b))
        return tokenizer.split(a.normalize(text), True) if in_a == in_b else []

    def under_one_model(tokenizer: Tokenizer, text: str) -> list[int]:
        """One side may mark spaces as it splits, and the other as it normalizes."""
        return a.merge(tokenizer.split(tokenizer.normalize(text), True))

    operations: dict[str, dict[str, Answer]] = {
        "wrapper": {"encode_wrapped": Tokenizer.encode_wrapped},
        "decoder": {"decode_text": decoded},
    }
    encodings = {"encode": Tokenizer.encode, "encode_special": Tokenizer.encode_special}
    # So that an input is not owed to another aspect, this one's own stage must differ on it.
    stages: dict[str, tuple[Answer, ...]] = {
        "normalizer": (Tokenizer.normalize,),
        "pattern": (pieces, under_one_model),
        "model": (lambda tokenizer, text: tokenizer.merge(pieces(a, text)),),
    }
    suspects = [token for found in differences for token in found.tokens[:SUSPECTS_TRIED]]

    def shows(answers: tuple[Answer, ...], text: str) -> bool:
        differ = (_answer(answer, a, text) != _answer(answer, b, text) for answer in answers)
        return all(differ) and counts(text)

    for text in chain(_inputs(a, b, suspects), likely):
        for operation, answer in operations.get(aspect, encodings).items():
            answers = (*stages.get(aspect, ()), answer)
            if shows(answers, text):
                text = shortened(text, partial(shows, answers))
                given = a.encode_special(text) if answer is decoded else text
                return Evidence(
                    operation, given, _answer(answer, a, text), _answer(answer, b, text)
                )
    return None


def _inputs(a: Tokenizer, b: Tokenizer, suspects: list[str]) -> Iterator[str]:
    for setting, token, side in product(SETTINGS, suspects, (a, b)):
        yield from map(setting.format, _texts_of(side, token))
    if not suspects:
        yield from TELLING
        vocab = a.model.vocab
        spread = islice(vocab, 0, None, len(vocab) // TOKENS_TRIED + 1)
        yield from chain.from_iterable(_texts_of(a, token) for token in spread)


def _texts_of(tokenizer: Tokenizer, token: str) -> Iterator[str]:
    """The text that a token would match in this tokenizer."""
    model = tokenizer.model
    if any(token == added.content for added in tokenizer.added):
        yield token
    elif model.byte_level or decode.BYTE_TOKEN.fullmatch(token):
        data = bytelevel.unspell(token) if model.byte_level else bytes.fromhex(token[3:5])
        for opening, ending in product(OPENINGS, ENDINGS):
            with suppress(UnicodeDecodeError):
                yield (opening + data + ending).decode()
                return
    else:
        prefix = model.prefix if isinstance(model, WordPiece) else ""
        yield token.removeprefix(prefix).replace(SPACE_MARK, " ")


def _answer(answer: Answer, tokenizer: Tokenizer, text: str) -> object:
    try:
        return answer(tokenizer, text)
    except VocabularyError:
        return None


def shortened(text: str, shows: Callable[[str], bool]) -> str:
    """Drop stretches, ever shorter ones, while the text still shows the difference."""
    size = len(text) // 2
    while size:
        start = 0
        while start < len(text):
            shorter = text[:start] + text[start + size :]
            if shorter and shows(shorter):
                text = shorter
            else:
                start += size
        size //= 2
    return text
