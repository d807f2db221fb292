"""BERT's vocab.txt: a WordPiece token a line, whose ID is the line's number from 0.

Each line holds a WordPiece token, whose ID is the line's number from 0. If a token is repeated, its
last line counts. An empty line takes an ID, so a file that begins with one, or has several among
its tokens, is refused. BERT's pipeline is implied, with `[UNK]`, `[CLS]`, `[SEP]`, `[PAD]` and
`[MASK]` as special tokens.

The file does not say whether text is lowercased. So even when it is named alone, `do_lower_case`,
`strip_accents` and `tokenize_chinese_chars` are taken from a `tokenizer_config.json` beside it. If
there is none, text is lowercased and stripped of accents unless a capital letter is a token, and
the summary says so. `export` prints the settings that the file needs.

Export refuses a prefix other than `##`, a limit other than 100 characters a word, steps or special
tokens other than BERT's, and gaps in the IDs.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import NamedTuple

from tokref.added import AddedToken
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import components, tokenizer_json
from tokref.formats.components import Component
from tokref.formats.files import Sample, as_text
from tokref.models.wordpiece import WordPiece

NAME = "vocab.txt"
PREFIX, MAX_CHARS = "##", 100
ROLES = {
    "unk_token": "[UNK]",
    "sep_token": "[SEP]",
    "pad_token": "[PAD]",
    "cls_token": "[CLS]",
    "mask_token": "[MASK]",
}
SPLITTER = {"type": "BertPreTokenizer"}


class Casing(NamedTuple):
    lowercase: bool
    strip_accents: bool | None = None  # None: only when lowering
    split_han: bool = True  # each ideograph is a word

    @property
    def settings(self) -> dict[str, bool | None]:
        """As tokenizer_config.json names them."""
        names = ("do_lower_case", "strip_accents", "tokenize_chinese_chars")
        return dict(zip(names, self, strict=True))

    @property
    def component(self) -> Component:
        return {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": self.split_han,
            "strip_accents": self.strip_accents,
            "lowercase": self.lowercase,
        }


def recognises(sample: Sample) -> bool:
    reserved = re.search(r"(?m)^\[(?:UNK|PAD)\][ \t\r]*$", sample.text)
    return not sample.is_json and bool(reserved or (sample.path.name == NAME and sample.text))


def read(data: bytes, casing: Casing | None = None, roles: Mapping[str, str] = ROLES) -> Tokenizer:
    """`roles` names the special tokens, where they are not BERT's."""
    roles = {**ROLES, **roles}
    tokens = lines(data)
    vocab = {token: n for n, token in enumerate(tokens)}  # of repeats the libraries keep the last
    if (unknown := roles["unk_token"]) not in vocab:
        raise VocabularyError(
            f"none of its {len(tokens):,} lines is {unknown}, which WordPiece needs. It is cut "
            "short, or is another kind of vocabulary. Use the model's tokenizer.json."
        )
    added = [AddedToken(t, vocab[t]) for t in dict.fromkeys(roles.values()) if t in vocab]
    ends = roles["cls_token"], roles["sep_token"]
    wrapped_in = ends if all(map(vocab.__contains__, ends)) else None
    return assemble(vocab, added, casing or assumed_casing(vocab), unknown, wrapped_in)


def lines(data: bytes) -> list[str]:
    """Only line ends separate, and only blanks are trimmed: U+2028 is a token of Chinese BERT."""
    tokens = [line.rstrip(" \t") for line in re.split(r"\r*\n|\r", as_text(data).rstrip("\r\n"))]
    empty = [n for n, token in enumerate(tokens, 1) if not token]
    if empty[1:] or empty == [1]:  # one among the others may be a token that was trimmed away
        raise VocabularyError(
            f"line {empty[0]:,} is empty ({len(empty):,} in all). Every line takes an ID, so the "
            "tokens after it would be misnumbered. Remove the empty lines."
        )
    return tokens


def assumed_casing(tokens: Iterable[str]) -> Casing:
    """A vocabulary that was trained on lowered text has no token for a capital letter."""
    return Casing(lowercase=not any(len(t) == 1 and "A" <= t <= "Z" for t in tokens))


def assemble(
    vocab: Mapping[str, int],
    added: Iterable[AddedToken],
    casing: Casing,
    unknown: str,
    wrapped_in: Sequence[str] | None,
) -> Tokenizer:
    """BERT's pipeline around these tokens. `wrapped_in` has the two that enclose a text."""
    wrapping = None
    if wrapped_in:
        first, last = ([token, vocab[token]] for token in wrapped_in)
        wrapping = {"type": "BertProcessing", "cls": first, "sep": last}
    return tokenizer_json.read(
        {
            "added_tokens": [*map(asdict, sorted(added, key=lambda token: token.id))],
            "normalizer": casing.component,
            "pre_tokenizer": SPLITTER,
            "post_processor": wrapping,
            "decoder": {"type": "WordPiece", "prefix": PREFIX, "cleanup": True},
            "model": {
                "type": "WordPiece",
                "vocab": vocab,
                "unk_token": unknown,
                "continuing_subword_prefix": PREFIX,
                "max_input_chars_per_word": MAX_CHARS,
            },
        }
    )


def casing_of(tokenizer: Tokenizer) -> Casing | None:
    """The casing with which BERT's normalizer is this tokenizer's, if there is one."""
    for lowercase, differs, split_han in product((True, False), (False, True), (True, False)):
        casing = Casing(lowercase, not lowercase if differs else None, split_han)
        if tuple(components.normalizers(casing.component)) == tokenizer.normalizers:
            return casing
    return None


def departure(tokenizer: Tokenizer, model: WordPiece) -> str | None:
    """What `assemble` could not build again, apart from added and wrapper tokens."""
    if model.prefix != PREFIX:
        return f"its tokens are continued with {model.prefix!r}, not {PREFIX}"
    if model.max_chars != MAX_CHARS:
        return f"its longest word has {model.max_chars:,} characters, not {MAX_CHARS}"
    if casing_of(tokenizer) is None:
        return "its normalizer is not BERT's"
    if tokenizer.splitters != tuple(components.splitters(SPLITTER)):
        return "it does not split text as BERT does"
    return None


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    model = tokenizer.model
    if not isinstance(model, WordPiece):
        raise _refusal("it is not WordPiece")
    texts = {n: token for token, n in model.vocab.items()}
    if (reason := None if tokens_only else _loss(tokenizer, model)) is not None:
        raise _refusal(reason)
    for token_id in range(len(texts)):
        if (text := texts.get(token_id)) is None:
            raise _refusal(f"no token has the ID {token_id}")
        if re.search(r"[\r\n]|[ \t]\Z", text):
            raise _refusal(f"the token {text!r} does not fit on a line")
    return {NAME: "".join(f"{texts[n]}\n" for n in range(len(texts))).encode()}


def _loss(tokenizer: Tokenizer, model: WordPiece) -> str | None:
    if model.unknown != ROLES["unk_token"]:
        return f"its unknown token is {model.unknown!r}"
    implied = {AddedToken(t, model.vocab[t]) for t in ROLES.values() if t in model.vocab}
    if others := implied.symmetric_difference(tokenizer.added):
        return f"the token {min(token.content for token in others)!r} is not special as in BERT"
    ends = tuple((model.vocab.get(ROLES[role]),) for role in ("cls_token", "sep_token"))
    if tokenizer.wrapper != (((), ()) if (None,) in ends else ends):
        return "it does not wrap a text in [CLS] and [SEP]"
    return departure(tokenizer, model)


def _refusal(reason: str) -> VocabularyError:
    return VocabularyError(f"{NAME} cannot hold this vocabulary: {reason}. Use tokenizer.json.")
