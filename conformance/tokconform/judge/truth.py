"""What the right answer is, and when there is none."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from tokconform.model import Answer, Status, well_formed
from tokconform.operations import Op, parse_ids
from tokconform.targets import Patience
from tokconform.targets.base import Functions, as_target
from tokconform.targets.oracles import open_oracle
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, unicode
from tokref.decode import BYTE_TOKEN
from tokref.unicode import forms

ILL_FORMED = "the text is not well-formed UTF-8"
REPLACEMENT = b"efbfbd"
NO_LIMIT = Patience(0)  # in this process nothing can be timed out


def undefined(reason: str) -> Answer:
    return Answer.failure(Status.UNDEFINED, reason)


def _replaced_alike(reference: Tokenizer, ids: list[int]) -> bool:
    """Whether U+FFFD for each bad byte, each bad sequence, or each byte of a run is all one."""
    for are_bytes, run in groupby(ids, lambda n: bool(BYTE_TOKEN.fullmatch(reference.spelling(n)))):
        data = b"".join(map(reference.token_bytes, run)) if are_bytes else b""
        if not well_formed(data) and data.decode(errors="replace") != "\ufffd" * len(data):
            return False
    return True


class Truth:
    """A port is judged by the authority itself. The oracles are compared with the reference.

    So a slip in the reference can neither pass a wrong port nor blame a right one.
    """

    def __init__(self, vocabulary: Vocabulary, by_reference: bool) -> None:
        self.vocabulary = vocabulary
        self.reference = vocabulary.reference and as_target(vocabulary.reference)
        self.by_reference = bool(self.reference and (by_reference or vocabulary.unicode))

    def expect(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        reasons = [self._no_answer(op, data) for data in inputs]
        defined = [data for data, reason in zip(inputs, reasons, strict=True) if not reason]
        if self.reference and self.by_reference:
            answers = self.reference.ask(op, defined, NO_LIMIT)
            # Where the reference has no answer, the authority decides whether there is one.
            answers = [
                answer if answer.ok else self._authority(op, [data])[0]
                for data, answer in zip(defined, answers, strict=True)
            ]
        else:
            answers = self._authority(op, defined)
        found = iter(answers)
        return [undefined(reason) if reason else next(found) for reason in reasons]

    def confirm(self, op: Op, data: bytes, expected: Answer, got: Answer) -> tuple[Answer, bool]:
        """For a divergence: the answer to judge by, and whether the reference is the one wrong."""
        if self.vocabulary.outline and op.takes_text and self._tied(expected, got):
            return undefined("rounding decides among equally likely Unigram answers"), False
        if not self.by_reference or not expected.ok:
            return expected, False
        if self.vocabulary.unicode:
            # Another version of the classes need not come with another normalizer.
            return (got if self._classes_only.answer(op, data) == got else expected), False
        (official,) = self._authority(op, [data])
        return (expected, True) if official == got else (official, False)

    def _tied(self, one: Answer, other: Answer) -> bool:
        """The same text in tokens of the same likelihood. The libraries differ on these too."""
        scores = self.vocabulary.outline.scores if self.vocabulary.outline else ()
        if not (scores and one.ok and other.ok):
            return False
        tokens, sides = self.vocabulary.tokens, (one.ids, other.ids)
        texts = {b"".join(tokens.get(n, b"\xff") for n in ids) for ids in sides}
        sums = [math.fsum(scores[n] for n in ids if 0 <= n < len(scores)) for ids in sides]
        return len(texts) == 1 and abs(sums[0] - sums[1]) < 1e-9

    def encode(self, text: str) -> list[int]:
        (answer,) = self.expect(Op.ENCODE, [text.encode()])
        return answer.ids if answer.ok else []

    @cached_property
    def _classes_only(self) -> Functions:
        reference, native = self.vocabulary.reference, self.vocabulary.native
        assert reference and native
        return as_target(replace(reference, normalizers=native.normalizers))

    def _authority(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        """Each library lacks some operations; these follow from those that it has."""
        if not inputs:
            return []
        name = self.vocabulary.authority
        oracle = open_oracle(name, self.vocabulary)
        asked = op
        if op not in oracle.ops:
            asked = (
                Op.DECODE_TEXT if not op.takes_text else [o for o in oracle.ops if o.takes_text][-1]
            )
        answers = oracle.ask(asked, inputs, NO_LIMIT)
        if op is Op.ENCODE_WRAPPED and asked is not op and self.vocabulary.reference:
            bos, eos = self.vocabulary.reference.wrapper
            answers = [Answer.of_ids([*bos, *a.ids, *eos]) if a.ok else a for a in answers]
        if op is Op.DECODE and asked is not op:
            answers = [self._exact(d, a) for d, a in zip(inputs, answers, strict=True)]
        return [a if a.ok else undefined(f"{name} itself fails on it") for a in answers]

    def _exact(self, ids: bytes, text: Answer) -> Answer:
        """U+FFFD in the authority's text may hide bytes, which only the reference can give."""
        if not text.ok or REPLACEMENT not in text.payload:
            return text
        return self.reference.answer(Op.DECODE, ids) if self.reference else Answer(Status.ERROR)

    def _no_answer(self, op: Op, data: bytes) -> str:
        if not op.takes_text:
            return self._no_decoding(op, parse_ids(data))
        if not data.isascii():
            if not well_formed(data):
                return ILL_FORMED
            text = data.decode() if self.vocabulary.nfc_first else ""
            if forms.normalize("NFC", text, unicode.VERSIONS[-1]) != text:
                return "this vocabulary's makers apply NFC first, and tiktoken does not"
        if op is Op.ENCODE_WRAPPED and self._wrapper_is_unknown:
            return "the file does not say which tokens wrap the text"
        reason, spellings = self._ambiguous_text[op is not Op.ENCODE]
        if spellings and self.vocabulary.reference and self.vocabulary.authority == "tokenizers":
            data = self.vocabulary.reference.normalize(data.decode()).encode()
        return reason if spellings and any(spelling in data for spelling in spellings) else ""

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
        alone = authority == "sentencepiece" and not self.vocabulary.reference
        return alone or (authority == "tiktoken" and has_bos)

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
