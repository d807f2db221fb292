r"""The inputs that have no right answer, each with the reason that a report gives.

A case is `undefined` if an ID has no token, if the authority fails or answers at random, or if the
libraries share no answer. It then fails only if the port hangs, or dies on ill-formed text. For
example:

| Input | tiktoken | tokenizers | sentencepiece |
|---|---|---|---|
| The lone surrogate `"\ud800"` | encodes U+FFFD | `TypeError` | `RuntimeError` |
| The surrogates `"\ud83d\ude00"` | joins them | `TypeError` | `RuntimeError` |
| Ill-formed UTF-8 | takes text only | takes text only | encodes U+FFFD |
| An ID that has no token | `KeyError` | skips it | `IndexError` |

These are `undefined` too:

- `encode` of a text that spells a Unigram model's special token, such as T5's `</s>`, because
  tokenizers cannot be told to treat it as text.
- Decoding an added token such as `café` at byte level, and for Qwen's rank file, text that NFC
  would change.
- A limit that leaves no room for BOS and EOS, or is 0 in `encode_truncated`.
- An answer of the authority's that is over the limit, or has a span that ends before it starts.
- Offsets for a SentencePiece model, and a pair where the file says how to wrap one text but not
  two.
- `decode_after`, if the text of both lists is ill-formed, if the prompt's text ends in a real
  U+FFFD, or if the further IDs change the prompt's text.
- Any operation that builds on another which is undefined for that input.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby

from tokconform.core.model import Answer, Status, well_formed
from tokconform.core.operations import SPANS, Op, parse_ids
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, Unsupported, bytelevel, unicode
from tokref.decode import BYTE_TOKEN
from tokref.formats import FORMATS
from tokref.formats.sentencepiece import character_map_of
from tokref.models.bpe import BPE, MergeListBPE
from tokref.models.unigram import Unigram, single
from tokref.offsets import check_defined
from tokref.unicode import forms

NO_ROOM = "the limit is 0, or leaves no room for the wrapper"
ILL_FORMED = Answer.failure(Status.ILL_FORMED, "the text is not well-formed UTF-8")


def undefined(reason: str) -> Answer:
    return Answer.failure(Status.UNDEFINED, reason)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _EarlierUnigram(Unigram):
    """sentencepiece 0.2.1 keeps sums in 32 bits, but compares a new sum before it rounds it."""

    def add(self, total: float, score: float) -> float:
        return single(total) + score

    def beats(self, total: float, best_so_far: float) -> bool:
        return total > single(best_so_far)


class UndefinedInputs:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def answer(self, op: Op, data: bytes) -> Answer | None:
        """What stands for the right answer where there is none."""
        if op.takes_text and not data.isascii() and not well_formed(data):
            return ILL_FORMED
        return undefined(reason) if (reason := self._why(op, data)) else None

    def against_protocol(
        self, op: Op, inputs: Sequence[bytes], answers: list[Answer]
    ) -> list[Answer]:
        """The answers, less those that the protocol rules out.

        `encode` must read a special token as text. But in tokenizer.json a Unigram's special
        tokens are pieces like any other, which text matches.
        """
        if op.gives is SPANS or op.takes_limit:
            return [_consistent(op, *case) for case in zip(inputs, answers, strict=True)]
        if op is not Op.ENCODE or not self._special_pieces:
            return answers
        unknown = self.vocabulary.unknown_tokens
        ids = self._special_pieces - {b"%d" % token.id for token in unknown}
        spellings = [token.content.encode() for token in unknown]
        matched = undefined(
            "tokenizers matches special tokens in ordinary text; the protocol does not"
        )
        return [
            matched
            if a.ok and (not ids.isdisjoint(a.payload.split()) or any(s in data for s in spellings))
            else a
            for data, a in zip(inputs, answers, strict=True)
        ]

    def also_right(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Answer | None:
        """`got`, if another release of the authority gives it, so that either answer passes.

        tokenizers trims spans by bytes in Rust and by characters in Python, and sentencepiece
        0.2.1 and 0.2.3 round near ties in different ways.
        """
        if (
            op is Op.ENCODE_OFFSETS
            and expected.ok
            and self._trimmed_by_bytes(data) == got != expected
        ):
            return got
        earlier = self._earlier_sentencepiece
        if not (earlier and op.takes_text and op.gives_ids and expected.ok and got.ok):
            return None
        tokens = self.vocabulary.tokens
        texts = {b"".join(tokens.get(n, b"\xff") for n in answer.ids) for answer in (expected, got)}
        if len(texts) == 1 and getattr(earlier, op)(data.decode()) == got.ids:
            return got
        return None

    def _trimmed_by_bytes(self, data: bytes) -> Answer | None:
        reference = self.vocabulary.reference
        if data.isascii() or not (reference and reference.post_processor.trims):
            return None
        tokens = reference.tokens(data.decode(), special=True)
        # In a text of ASCII as long as this one, each byte is a character.
        tokens = reference.post_processor.trimmed(" " * len(data), tokens)
        return Answer(Status.OK, SPANS.from_python([(t.id, *t.span) for t in tokens], True))

    @cached_property
    def _special_pieces(self) -> set[bytes]:
        reference = self.vocabulary.reference
        if not (
            reference
            and reference.authority == "tokenizers"
            and isinstance(reference.model, Unigram)
        ):
            return set()
        scores = reference.model.scores
        return {b"%d" % t.id for t in reference.added if t.special and t.content in scores}

    @cached_property
    def _earlier_sentencepiece(self) -> Tokenizer | None:
        reference = self.vocabulary.reference
        if not (
            reference
            and reference.authority == "sentencepiece"
            and isinstance(reference.model, Unigram)
        ):
            return None
        values = {field.name: getattr(reference.model, field.name) for field in fields(Unigram)}
        return replace(reference, model=replace(_EarlierUnigram(**values), rebase_beyond=None))

    def _why(self, op: Op, data: bytes) -> str:
        if op is Op.ENCODE:  # most cases, so it comes first
            return self._not_nfc(data) or self._ambiguous(data, with_specials=False)
        if op is Op.DECODE_PLAIN:
            return self._no_plain_text(parse_ids(data))
        if op.takes_ids:
            return self._no_decoding(op, parse_ids(data))
        if op is Op.DECODE_AFTER:
            return self._no_continuation(*op.takes.arguments(data))
        if op.takes_limit or op is Op.ENCODE_BATCH:
            reasons = (self._why(Op.ENCODE_WRAPPED, text) for text in op.takes.texts(data))
            return next(filter(None, reasons), "") or self._no_room(op, op.takes.limit(data))
        if op is Op.ENCODE_OFFSETS and (reason := self._no_offsets(data)):
            return reason
        if reason := self._not_nfc(data):
            return reason
        if op is Op.ENCODE_WRAPPED and self._wrapper_is_unknown:
            return "the file does not say which tokens wrap the text"
        return self._ambiguous(data, with_specials=True)

    def _not_nfc(self, data: bytes) -> str:
        if self.vocabulary.nfc_first and not data.isascii():
            text = data.decode()
            if forms.normalize("NFC", text, unicode.VERSIONS[-1]) != text:
                return "this vocabulary's makers apply NFC first, and tiktoken does not"
        return ""

    def _ambiguous(self, data: bytes, with_specials: bool) -> str:
        reason, spellings = self._ambiguous_text[with_specials]
        if spellings and self.vocabulary.reference and self.vocabulary.authority == "tokenizers":
            data = self.vocabulary.reference.normalize(data.decode()).encode()
        return reason if spellings and any(spelling in data for spelling in spellings) else ""

    def _no_room(self, op: Op, limit: int) -> str:
        reference = self.vocabulary.reference
        if op is not Op.ENCODE_TRUNCATED and not limit:
            return ""
        if limit < max(1, reference.wrapper_size(pair=op is Op.ENCODE_PAIR) if reference else 0):
            return NO_ROOM
        return ""

    def _no_offsets(self, data: bytes) -> str:
        reference = self.vocabulary.reference
        if self.vocabulary.authority == "sentencepiece":
            return "SentencePiece has offsets of another kind; use the model's tokenizer.json"
        try:
            if reference:
                check_defined(reference)
        except Unsupported:
            return "tokenizers loses count of offsets where word marks fall back to bytes"
        if not self._dropped_bytes.isdisjoint(data):
            return "tokenizers loses count of offsets after a byte that has no token"
        return ""

    @cached_property
    def _dropped_bytes(self) -> frozenset[int]:
        model = self.vocabulary.reference and self.vocabulary.reference.model
        if not (isinstance(model, MergeListBPE) and model.byte_level and model.unknown is None):
            return frozenset()
        return frozenset(n for n, char in enumerate(bytelevel.ALPHABET) if char not in model.vocab)

    def _no_plain_text(self, ids: list[int]) -> str:
        vocabulary = self.vocabulary
        if vocabulary.authority == "sentencepiece" and not vocabulary.special_ids.isdisjoint(ids):
            if any(token.id in ids for token in vocabulary.unknown_tokens):
                return "SentencePiece leaves a mark for the unknown token, and tokenizers skips it"
            if not all(well_formed(vocabulary.tokens.get(n, b"")) for n in ids):
                return "the libraries differ on a control token among the bytes of a character"
        return self._no_decoding(Op.DECODE_TEXT, vocabulary.without_special(ids))

    def _no_continuation(self, prompt: list[int], ids: list[int]) -> str:
        if reason := self._no_decoding(Op.DECODE_TEXT, prompt + ids):
            return reason
        reference, tokens = self.vocabulary.reference, self.vocabulary.tokens
        if not well_formed(b"".join(tokens[n] for n in prompt + ids)):
            return "streams differ on ill-formed text around the end of a prompt"
        if reference and not reference.decode(prompt + ids).startswith(reference.decode(prompt)):
            return "the further IDs change the prompt's own text"
        if reference and reference.finished_text(prompt).endswith("\ufffd"):
            return "streams differ on whether a U+FFFD that ends the prompt is held back"
        return ""

    def _no_decoding(self, op: Op, ids: list[int]) -> str:
        if not all(map(self.vocabulary.tokens.__contains__, ids)):
            return "an ID has no token"
        reason, ambiguous = self._ambiguous_ids
        if not ambiguous.isdisjoint(ids):
            return reason
        opens_with_byte = ids and self.vocabulary.tokens[ids[0]] == b" "
        if opens_with_byte and self.vocabulary.authority == "sentencepiece":
            return "the libraries differ on whether a leading <0x20> is the dummy prefix"
        reference = self.vocabulary.reference
        by_character = reference and not reference.model.byte_level and op is not Op.DECODE
        if reference and by_character and not _replaced_alike(reference, ids):
            return "the libraries replace ill-formed byte tokens in different ways"
        return ""

    @cached_property
    def _wrapper_is_unknown(self) -> bool:
        """A rank file has no post-processor, but the makers of some add BOS themselves."""
        has_bos = any(t.content in ("<|begin_of_text|>", "<s>") for t in self.vocabulary.added)
        authority = self.vocabulary.authority
        if authority != "sentencepiece":
            return authority == "tiktoken" and has_bos
        source = self.vocabulary.source
        stated = source and FORMATS[source.format].states_wrapper
        if stated or self.vocabulary.wrapped_as_folder_says:
            return False
        # Only Llama's kind of model, BPE with no character map, is always wrapped alike.
        reference = self.vocabulary.reference
        return not (
            reference and isinstance(reference.model, BPE) and not character_map_of(reference)
        )

    @cached_property
    def _ambiguous_text(self) -> list[tuple[str, list[bytes]]]:
        """Without and with special tokens: a reason, and the spellings for which it holds."""
        vocabulary = self.vocabulary
        contents = sorted(token.content.encode() for token in vocabulary.added)
        if vocabulary.authority == "sentencepiece":
            return [("", []), ("SentencePiece never recognises control tokens in text", contents)]
        if vocabulary.authority == "tiktoken":
            known = set(contents)
            longer = [b for b in contents if any(b[:n] in known for n in range(1, len(b)))]
            return [("", []), ("tiktoken picks at random among nested special tokens", longer)]
        reference = vocabulary.reference
        sought = (
            Counter(reference.sought(t) for t in vocabulary.added if t.normalized)
            if reference
            else {}
        )
        twice = [text.encode() for text, count in sought.items() if count > 1]
        return [("tokenizers picks at random among added tokens that normalize alike", twice)] * 2

    @cached_property
    def _ambiguous_ids(self) -> tuple[str, set[int]]:
        vocabulary = self.vocabulary
        if vocabulary.authority == "sentencepiece":
            return "SentencePiece cannot spell out control tokens", {t.id for t in vocabulary.added}
        if vocabulary.authority == "tiktoken":
            uses = Counter(token.id for token in vocabulary.added)
            return "two special tokens share an ID", {n for n, count in uses.items() if count > 1}
        byte_level = vocabulary.reference and vocabulary.reference.model.byte_level
        garbled = {
            token.id
            for token in vocabulary.added
            if byte_level and vocabulary.tokens[token.id] != token.content.encode()
        }
        return "tokenizers decodes this added token to other text than its own", garbled


def _consistent(op: Op, data: bytes, answer: Answer) -> Answer:
    """The authority's answer, unless it is over its limit or has a span that cannot be."""
    if not answer.ok:
        return answer
    if op.gives is SPANS:
        sound = all(start <= end <= len(data) for _, start, end in SPANS.rows(answer.payload))
        return answer if sound else undefined("tokenizers gives a span that ends before it starts")
    tokens, limit = len(answer.ids) // len(op.gives.columns), op.takes.limit(data)
    return undefined(NO_ROOM) if 0 < limit < tokens else answer


def _replaced_alike(reference: Tokenizer, ids: list[int]) -> bool:
    """Whether U+FFFD for each bad byte, each bad sequence, or each byte of a run is all one."""
    for are_bytes, run in groupby(ids, lambda n: bool(BYTE_TOKEN.fullmatch(reference.spelling(n)))):
        data = b"".join(map(reference.token_bytes, run)) if are_bytes else b""
        if not well_formed(data) and data.decode(errors="replace") != "\ufffd" * len(data):
            return False
    return True
