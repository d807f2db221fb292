"""What a failure looks like, told from the two answers alone. Alike failures share a symptom."""

from itertools import accumulate, islice
from typing import NamedTuple

from tokconform.core.model import Answer, Status, verdict_of, well_formed
from tokconform.core.operations import Op, parse_ids
from tokconform.report.align import Difference, common_start, differences, spelled
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError, unicode

MOST_DIFFERENCES = 24
LONGEST_TRACED = 20_000

# Kinds of symptom, besides the status of an answer that is not ok.
OUTSIDE = "outside"
ADDED = "added"
WRAPPER = "wrapper"
TEXT = "text"
JOINED = "joined"  # a token spans a piece boundary
RECUT = "recut"  # the same piece in other tokens: merged otherwise, or split where it is whole
DECODED = "decoded"


class Symptom(NamedTuple):
    kind: str
    shape: str = ""


def class_of(char: str) -> str:
    """One letter: w(hite space), l(etter), n(umber), ', or o(ther)."""
    if char.isascii() and char.isalnum():
        return "l" if char.isalpha() else "n"
    if char in unicode.white_space():
        return "w"
    for name in "LN":
        if char in unicode.category(name, unicode.REGEX_ENGINES):
            return name.lower()
    return char if char == "'" else "o"


def symptoms(
    vocabulary: Vocabulary, op: Op, data: bytes, right: Answer, got: Answer
) -> list[Symptom]:
    if not got.ok or not right.ok:
        shape = "ill-formed" if op.takes_text and not well_formed(data) else ""
        return [Symptom(verdict_of(Answer(Status.OK), got).value if not got.ok else TEXT, shape)]
    if not op.takes_text:
        sizes = len(right.payload), len(got.payload)
        change = "lost" if sizes[0] > sizes[1] else "changed"
        at = common_start(right.data, got.data)
        replaced = "\ufffd".encode() in right.data[max(at - 3, 0) : at + 3]
        flawed = replaced and not well_formed(spelled(parse_ids(data), vocabulary.tokens))
        return [Symptom(DECODED, change + "/ill-formed" * flawed)]
    tokens, expected = vocabulary.tokens, right.ids
    found = islice(differences(expected, got.ids, tokens), MOST_DIFFERENCES)
    text = spelled(expected, tokens)
    edges = _piece_edges(vocabulary.reference, op, data)
    # The unknown token is listed as an added one, but mostly stands for other text.
    unknown = {t.id for t in vocabulary.unknown_tokens if t.content.encode() not in data}
    return list(dict.fromkeys(_symptom(vocabulary, op, d, text, edges, unknown) for d in found))


def _symptom(
    vocabulary: Vocabulary,
    op: Op,
    found: Difference,
    text: bytes,
    edges: set[int],
    unknown: set[int],
) -> Symptom:
    tokens = vocabulary.tokens
    if not all(n in tokens for n in found.got):
        return Symptom(OUTSIDE)
    right, wrong = spelled(found.expected, tokens), spelled(found.got, tokens)
    added = vocabulary.added_ids - unknown if unknown else vocabulary.added_ids
    same_added = [n for n in found.expected if n in added] == [n for n in found.got if n in added]
    if not same_added:
        reference = vocabulary.reference
        wrappers = {n for side in reference.wrapper for n in side} if reference else added
        at_end = found.offset == 0 or found.offset + len(right) == len(text)
        wrapping = op is Op.ENCODE_WRAPPED and not wrappers.isdisjoint(
            [*found.expected, *found.got]
        )
        return Symptom(WRAPPER if wrapping and at_end and right != wrong else ADDED)
    if right != wrong:
        at = common_start(right, wrong)
        change = "lost" if len(wrong) < len(right) else "changed"
        return Symptom(TEXT, f"{change}/{shape_at(text, found.offset + at)[1:]}")
    for end in accumulate(len(tokens[n]) for n in found.expected[:-1]):
        if found.offset + end in edges:
            return Symptom(JOINED, shape_at(text, found.offset + end))
    return Symptom(RECUT, shape_at(text, first_cut(found, vocabulary)))


def first_cut(found: Difference, vocabulary: Vocabulary) -> int:
    """The first boundary that the port has inside the difference, or else the first it lacks."""
    ids = found.got if len(found.got) > 1 else found.expected
    return found.offset + len(vocabulary.tokens[ids[0]])


def shape_at(text: bytes, offset: int) -> str:
    """The classes on each side of a byte offset, and `+` if anything near is outside ASCII."""
    before = text[max(0, offset - 8) : offset].decode(errors="ignore")[-1:]
    after = text[offset : offset + 8].decode(errors="ignore")[:1]
    inside = 0x80 <= text[offset : offset + 1].ljust(1)[0] < 0xC0
    wide = not text[max(0, offset - 3) : offset + 3].isascii()
    classes = "".join(class_of(char) if char else "-" for char in (before, after))
    return ("--" if inside else classes) + "+" * wide


def _piece_edges(reference: Tokenizer | None, op: Op, data: bytes) -> set[int]:
    if not reference or len(data) > LONGEST_TRACED:
        return set()
    try:
        sizes = [
            len(piece.encode())
            for segment in reference.segments(data.decode(), special=op is not Op.ENCODE)
            for piece in (
                [reference.sought(segment.token)]
                if segment.token
                else reference.split(segment.text, segment.start == 0)
            )
        ]
    except VocabularyError:
        return set()
    opening = reference.wrapper[0] if op is Op.ENCODE_WRAPPED else ()
    return set(accumulate(sizes, initial=sum(len(reference.token_bytes(n)) for n in opening)))
