"""Choose a few hundred test vectors that catch as many kinds of mistake as they can.

First each catalogued fault gets the shortest built-in case that catches it. Mistakes that nobody
has catalogued mostly concern some kind of character beside some other kind, so the room that is
left goes to the cases that add the most such neighbourhoods for their size.
"""

import heapq
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.core.model import Answer, Case, Level, Status, well_formed
from tokconform.core.operations import Op, Route
from tokconform.corpus_files import case_file
from tokconform.expected import source_for
from tokconform.expected.cache import versions
from tokconform.expected.vectors import USUAL_OPS, vector_cases
from tokconform.faults import bears_on, by_stage, switch_on
from tokconform.system.storage import write_atomically
from tokconform.targets.base import Functions
from tokconform.targets.faulty import faulty_target
from tokconform.vocabularies import Vocabulary

MOST_VECTORS = 300
MOST_BYTES = 100_000
# Of the file's bytes, these are kept for its first line and for marks of known failures.
RESERVED_BYTES = 7_500
LONGEST_LINE = 8_000
# benchmarks/fixtures.py measures these, and says so if it finds others.
CATCH_RATES = (
    "Fixtures are no substitute for `tokconform check`. They caught 69 of 73 faulty ports that "
    "they were not chosen on (95%), and 193 of 193 known faults that need no long "
    "input, in a sample of the 220 such faults."
)


class Fixtures(NamedTuple):
    vectors: list[Case]
    caught: int  # known faults that they catch on this vocabulary
    applicable: int  # those that any of the cases that were tried catches on it


def write(path: Path, vocabulary: Vocabulary, vectors: Sequence[Case]) -> None:
    """Vectors that the old file at this path marks as known to fail keep their marks."""
    marked = {(case.op, case.data) for case in case_file.known_to_fail(path)}
    judge = source_for(vocabulary).name
    version = versions().get(judge) or f"at Unicode {vocabulary.unicode}"
    header = case_file.header(vocabulary.name, about=CATCH_RATES, authority=f"{judge} {version}")
    lines = (case_file.record(v, known_to_fail=(v.op, v.data) in marked) for v in vectors)
    write_atomically(path, b"".join([header, *lines]))


def choose(vocabulary: Vocabulary, ops: Sequence[Op] = ()) -> Fixtures:
    ops = ops or (*USUAL_OPS, Op.DECODE_STREAM)
    cases = list(vector_cases(vocabulary, Level.QUICK, ops))
    room = _Room()
    caught = list(_catch_faults(vocabulary, cases, room))
    _add_variety(vocabulary, cases, room)
    # Each operation's vectors stand together, with the shortest first.
    vectors = sorted(room.vectors, key=lambda case: (list(Op).index(_op(case)), len(case.data)))
    return Fixtures(vectors, sum(caught), len(caught))


class _Room:
    """The vectors so far, and the bytes that are left for more."""

    def __init__(self) -> None:
        self.vectors: list[Case] = []
        self.bytes_left = MOST_BYTES - RESERVED_BYTES

    def add(self, case: Case) -> bool:
        size = len(case_file.record(case))
        if len(self.vectors) == MOST_VECTORS or size > min(self.bytes_left, LONGEST_LINE):
            return False
        self.vectors.append(case)
        self.bytes_left -= size
        return True


def _op(case: Case) -> Op:
    return case.op or Op.ENCODE


def _catch_faults(vocabulary: Vocabulary, cases: list[Case], room: _Room) -> Iterator[bool]:
    """Add vectors for each fault that shows in these cases, and yield whether it is now caught."""
    if not vocabulary.reference:
        return
    # Some ports decode only to bytes, and some only to text, so each decoder gets its own vectors.
    groups: dict[Op, list[Case]] = {}
    for case in sorted(cases, key=lambda case: (_op(case) is not Op.ENCODE, len(case.data))):
        if len(case.data) < LONGEST_LINE:
            groups.setdefault(_group(case), []).append(case)
    for choice in by_stage(derived=True):
        if not (tokenizer := switch_on(vocabulary.reference, [choice])):
            continue
        port, caught = faulty_target(tokenizer), []

        def catches(case: Case, port: Functions = port) -> bool:
            return port.answer(_op(case), case.data) != Answer(Status.OK, case.recorded or b"")

        long = choice.fault.sized or choice.fault.shows_when_long
        for op in (op for op in groups if bears_on(choice.fault, op)):
            likely = (case for case in groups[op] if _worth_trying(case, long))
            if any(catches(case) for case in room.vectors if _group(case) is op):
                caught.append(True)
            elif first := next(filter(catches, likely), None):
                caught.append(room.add(replace(first, hunts=choice.say(choice.fault.title))))
        if caught:
            yield any(caught)


def _worth_trying(case: Case, long: bool) -> bool:
    """Most of the time would go to long inputs, which only some faults need."""
    corpus = case.name.partition("/")[0]
    if long:
        return corpus in ("lengths", "words")
    return corpus not in ("lengths", "multilingual", "everyday")


def _group(case: Case) -> Op:
    return Op.ENCODE if _op(case).route is Route.SPECIAL else _op(case)


def _add_variety(vocabulary: Vocabulary, cases: list[Case], room: _Room) -> None:
    """Greedy cover. A case's worth only falls, so it is worked out again only when it leads."""
    seen = {trait for case in room.vectors for trait in _traits(vocabulary, case)}
    taken = {(case.op, case.data) for case in room.vectors}
    queue = []
    for number, case in enumerate(cases):
        size = len(case_file.record(case))
        if size <= LONGEST_LINE and (case.op, case.data) not in taken:
            # A vector uses up one of the places as well as its bytes.
            cost, traits = size + MOST_BYTES / MOST_VECTORS, _traits(vocabulary, case)
            queue.append((-len(traits) / cost, number, cost, traits))
    heapq.heapify(queue)
    while queue and len(room.vectors) < MOST_VECTORS:
        old_worth, number, cost, traits = heapq.heappop(queue)
        if not (new := traits - seen):
            continue
        if (worth := -len(new) / cost) != old_worth:
            heapq.heappush(queue, (worth, number, cost, new))
        elif room.add(cases[number]):
            seen |= new


def _traits(vocabulary: Vocabulary, case: Case) -> set[Hashable]:
    """What a case tries: its purpose, its size, and which kinds of character meet in it."""
    op = _op(case)
    if op.decodes:
        tokens = (vocabulary.tokens.get(n, b"") for n in chain(*op.takes.arguments(case.data)))
        kinds = [_kind_of_token(token) for token in tokens]
    else:
        text = b" ".join(op.takes.texts(case.data)).decode(errors="replace")
        kinds = list(map(_kind_of_character, text))
    runs = [(kind, len(list(run)).bit_length()) for kind, run in groupby(kinds)]
    row = ["start", *kinds, "end"]
    traits = chain([case.hunts, len(case.data).bit_length()], runs, pairwise(row))
    return {(op, trait) for trait in traits}


@cache
def _kind_of_character(char: str) -> str:
    return char if char in " \t\r\n'" else f"{unicodedata.category(char)}{len(char.encode())}"


def _kind_of_token(token: bytes) -> str:
    return "text" if well_formed(token) else f"{token[0] >> 4} {token[-1] >> 4}"
