"""What a derived operation owes to the operations that it builds on.

A port cuts, pairs and locates the IDs that it has, right or wrong. So it is asked for those too,
and the derived operation is blamed only for what does not follow from them.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from tokconform.core.model import Verdict
from tokconform.core.operations import SPANS, Op, parse_ids, spell_ids
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.theory import Observation
from tokconform.faults.edits import override
from tokref import Tokenizer
from tokref.postprocess import Slot

PLAIN_TEXT = b"a"  # shows a port's wrapper
AROUND = b"a%bb"  # a frame for one character, to see whether the port encodes that rightly
# These are in most texts, so a bug in their IDs must not excuse all spans beside them.
PLAIN_CHARACTER = re.compile(rb"[ -~]")
LONGEST_LOOKED_INTO = 2000  # bytes of a text whose characters are tried one by one

Wrapper = tuple[tuple[int, ...], tuple[int, ...]]


class Inherited(NamedTuple):
    """A failure of an underlying operation."""

    op: Op
    seen: Observation
    # Whether `Inheritance.tokenizer` answers as the port does in spite of it. If not, nothing
    # more can be asked of the derived operation on this input.
    allowed_for: bool


class Inheritance:
    def __init__(self, experiments: Experiments) -> None:
        self.experiments, self.vocabulary = experiments, experiments.vocabulary
        self._offered = offered = experiments.session.offered[0]
        encoders = (Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.ENCODE)
        self.encoder = next((op for op in encoders if op in offered), None)
        self.decoder = next((op for op in (Op.DECODE_TEXT, Op.DECODE) if op in offered), None)
        self._seen: dict[tuple[Op, bytes], Observation] = {}
        self._deaths: dict[tuple[Op, Verdict], Observation] = {}
        self._wrapper: Wrapper = ((), ())
        self._wraps_pairs_wrongly = False
        reference = self.vocabulary.reference
        # The reference, but with the port's own wrapper, and its own IDs and text where known.
        self.tokenizer = reference and override(
            self._with_own_wrapper(reference),
            encode_special=lambda right, text: _own(self._ids(text.encode()), right, text),
            decode_text=lambda right, ids: self._decode(right, list(ids)),
        )

    def look_into(self, op: Op, observations: Iterable[Observation]) -> None:
        """Ask the port all that `inherited` needs to know."""
        requests = [request for seen in observations for request in self._requests(op, seen)]
        for base in dict.fromkeys(base for base, _ in requests):
            self._ask(base, [data for of, data in requests if of is base])

    def inherited(self, op: Op, seen: Observation) -> Inherited | None:
        # A port that keeps dying is asked no more. Then an earlier death stands for this one.
        asked = (
            (base, self._seen.get((base, data)) or self._deaths.get((base, seen.verdict)))
            for base, data in self._requests(op, seen)
        )
        failures = [(base, found) for base, found in asked if found and found.verdict.fails]
        if op is Op.ENCODE_OFFSETS and same_ids(seen):
            # The port may mishandle a character, and an unknown token hide that from the IDs.
            frame = self._seen.get((self.encoder or op, AROUND % b""))
            failures = failures if frame and not frame.verdict.fails else []
            return Inherited(*failures[0], False) if failures else None
        if op is Op.ENCODE_PAIR and self._wraps_pairs_wrongly:
            failures.append((Op.ENCODE_WRAPPED, self._seen[Op.ENCODE_WRAPPED, PLAIN_TEXT]))
        found = [Inherited(*failure, self._allowed_for(*failure)) for failure in failures]
        return min(found, key=lambda one: one.allowed_for, default=None)

    def _requests(self, op: Op, seen: Observation) -> list[tuple[Op, bytes]]:
        if op is Op.DECODE_PLAIN:
            kept = spell_ids(self.vocabulary.without_special(parse_ids(seen.data)))
            return [(self.decoder, kept)] if self.decoder else []
        texts = op.takes.texts(seen.data)
        if op is Op.ENCODE_OFFSETS and same_ids(seen):
            looked_into = seen.verdict.fails and len(seen.data) <= LONGEST_LOOKED_INTO
            chars = dict.fromkeys(op.takes.atoms(seen.data) if looked_into else ())
            texts = [AROUND % char for char in (b"", *chars) if not PLAIN_CHARACTER.fullmatch(char)]
        requests = [(self.encoder, text) for text in texts] if self.encoder else []
        if op is Op.ENCODE_TRUNCATED and Op.ENCODE_WRAPPED in self._offered:
            requests.append((Op.ENCODE_WRAPPED, texts[0]))
        return requests

    def _ask(self, op: Op, inputs: Sequence[bytes]) -> None:
        if new := [data for data in dict.fromkeys(inputs) if (op, data) not in self._seen]:
            found = self.experiments.observe_all(op, new)
            self._seen.update({(op, seen.data): seen for seen in found if not seen.got.gap})
            for seen in found:
                if seen.verdict in (Verdict.CRASH, Verdict.TIMEOUT):
                    self._deaths.setdefault((op, seen.verdict), seen)

    def _allowed_for(self, op: Op, seen: Observation) -> bool:
        if not (seen.got.ok and self.vocabulary.reference):
            return False
        if op.takes_ids:
            return op is Op.DECODE_TEXT
        ids = self._ids(seen.data)
        if op is Op.ENCODE_WRAPPED:
            ids = ids if ids is not None else self._unwrapped(seen.expected.ids, right=True)
            return ids is not None and ids == self._unwrapped(seen.got.ids)
        return ids is not None

    def _ids(self, text: bytes) -> list[int] | None:
        """What the port makes of a text before it wraps it, if that is known and wrong."""
        seen = self._seen.get((self.encoder, text)) if self.encoder else None
        if not (seen and seen.got.ok and seen.verdict.fails):
            return None
        if self.encoder is Op.ENCODE_WRAPPED:
            return self._unwrapped(seen.got.ids)
        spelled = any(token.content.encode() in text for token in self.vocabulary.added)
        return None if self.encoder is Op.ENCODE and spelled else seen.got.ids

    def _decode(self, right: Callable[[list[int]], str], ids: list[int]) -> str:
        seen = self._seen.get((Op.DECODE_TEXT, spell_ids(ids)))
        return seen.got.data.decode(errors="replace") if seen and seen.got.ok else right(ids)

    def _unwrapped(self, ids: list[int], right: bool = False) -> list[int] | None:
        """The IDs within the port's wrapper, or within the right one. None if it is not there."""
        assert self.vocabulary.reference
        before, after = self.vocabulary.reference.wrapper if right else self._wrapper
        inner = ids[len(before) : len(ids) - len(after)]
        return inner if [*before, *inner, *after] == ids else None

    def _with_own_wrapper(self, reference: Tokenizer) -> Tokenizer:
        self._wrapper = reference.wrapper
        if not (self.encoder and Op.ENCODE_WRAPPED in self._offered):
            return reference
        for op in (self.encoder, Op.ENCODE_WRAPPED):
            self._ask(op, [PLAIN_TEXT])
        wrapped = self._seen.get((Op.ENCODE_WRAPPED, PLAIN_TEXT))
        inner = self._ids(PLAIN_TEXT) or reference.encode_special(PLAIN_TEXT.decode())
        ids = wrapped.got.ids if wrapped and wrapped.got.ok else []
        at = next((n for n in range(len(ids)) if ids[n : n + len(inner)] == inner), None)
        if at is not None:
            self._wrapper = tuple(ids[:at]), tuple(ids[at + len(inner) :])
        if self._wrapper == reference.wrapper:
            return reference
        own = replace(reference, wrapper=self._wrapper, post_processor=reference.pairing)
        return self._with_own_template(own, reference.wrapper)

    def _with_own_template(self, own: Tokenizer, right: Wrapper) -> Tokenizer:
        """If the port's pairs begin and end as its single texts do, that is the same mistake."""
        template = own.pairing.pair
        if not (template and Op.ENCODE_PAIR in self._offered):
            return own
        middle = template[len(right[0]) : len(template) - len(right[1])]
        if not middle:
            return own
        opening = (Slot(n, middle[0].type_id) for n in own.wrapper[0])
        closing = (Slot(n, middle[-1].type_id) for n in own.wrapper[1])
        pairing = replace(own.pairing, pair=(*opening, *middle, *closing))
        inner = self._ids(PLAIN_TEXT) or own.encode_special(PLAIN_TEXT.decode())
        data = Op.ENCODE_PAIR.takes.spell(PLAIN_TEXT.decode(), PLAIN_TEXT.decode(), 0)
        got = self.experiments.observe(Op.ENCODE_PAIR, data).got
        joined = list(chain.from_iterable(pairing.join(inner, inner)))
        self._wraps_pairs_wrongly = got.ok and got.ids[::2] == joined[::2]
        return replace(own, post_processor=pairing) if self._wraps_pairs_wrongly else own


def _own(ids: list[int] | None, right: Callable[[str], Any], text: str) -> Any:
    return right(text) if ids is None else ids


def same_ids(seen: Observation) -> bool:
    step = len(SPANS.columns)
    return seen.got.ok and seen.expected.ok and seen.got.ids[::step] == seen.expected.ids[::step]
