"""What an operation is predicted from: the port's own answers to those that it builds on.

A port cuts, pairs and renders with the IDs that it has, right or wrong. So it is asked for those
too, and the operation that builds on them is blamed only for what does not follow from them.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

from tokconform.core.model import Answer, Stage, Verdict
from tokconform.core.operations import DERIVED_OPS, SPANS, Op, Route, parse_ids, spell_ids
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.theory import Theory, imitation_of
from tokconform.diagnose.views.tokens import Spelling
from tokconform.diagnose.views.traits import TraitReader, steps_among, unusual_characters
from tokconform.faults import Choice, Failure, dialect_of
from tokconform.faults.edits import override, unwrapped
from tokconform.targets.base import Functions
from tokconform.targets.chat import ChatEngine
from tokconform.targets.sandbox import Sandbox
from tokref import Tokenizer
from tokref.postprocess import Slot

Request = tuple[Op, bytes]

PLAIN_TEXT = "a"  # The port's answer for this shows its wrapper.
BETWEEN_LETTERS = b"a%bb"  # This shows whether the port encodes one character rightly.
WITH_UNKNOWN = "a \ua66e b".encode()  # Few vocabularies have a token for this letter.
# These are in most texts, so a bug in their IDs must not excuse all the spans beside them.
PLAIN_CHARACTER = re.compile(rb"[ -~]")
LONGEST_LOOKED_INTO = 2000  # bytes of a text whose characters are tried one by one
# Wrong IDs have no right spans, and a wrongly decoded text has no right place for a prompt to end.
NEED_RIGHT_BASIS = (Op.ENCODE_OFFSETS, Op.DECODE_AFTER)


class Basis:
    def __init__(self, port: Port) -> None:
        self.port, self.vocabulary = port, port.vocabulary
        encoders = (Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.ENCODE)
        self.encoder = next((op for op in encoders if op in port.ops), None)
        self.decoder = next((op for op in (Op.DECODE_TEXT, Op.DECODE) if op in port.ops), None)
        self.streamer = Op.DECODE_STREAM if Op.DECODE_STREAM in port.ops else self.decoder
        self._wraps_pairs_alike = False
        self._stages: dict[Choice, Stage] = {}
        self._inherited: dict[Observation, list[Observation]] = {}

    @cached_property
    def spelling(self) -> Spelling:
        """What IDs spell in this port's answers.

        Some ports give an added token, such as padding, for unknown text. The port is asked which
        one it gives, so that this token is not read as a part of the wrapper.
        """
        right = Spelling(self.vocabulary)
        for seen in self.port.observe_all(self.encoder, [WITH_UNKNOWN]) if self.encoder else ():
            if seen.verdict is Verdict.WRONG and right.unknown in seen.expected.ids:
                # The ends are left out, since they may hold a wrong wrapper.
                extra = right.added.intersection(seen.got.ids[1:-1]).difference(seen.expected.ids)
                if len(extra) == 1 and right.unknown not in seen.got.ids:
                    return Spelling(self.vocabulary, *extra)
        return right

    @cached_property
    def traits(self) -> TraitReader:
        return TraitReader(self.vocabulary)

    def stage_of(self, edit: Choice) -> Stage:
        """The stage of an inferred edit depends on its value and on the vocabulary."""
        if edit not in self._stages:
            reference = self.vocabulary.require_reference("Naming a cause")
            self._stages[edit] = edit.words(reference).stage
        return self._stages[edit]

    def tokenizer(self, op: Op) -> Tokenizer | None:
        """The tokenizer that edits are applied to."""
        builds_on_answers = op in DERIVED_OPS and op not in NEED_RIGHT_BASIS
        return self._own_tokenizer if builds_on_answers else self.vocabulary.reference

    def imitate(self, op: Op, theory: Theory) -> Functions | None:
        """What answers as the theory says. None if one of its edits does not apply."""
        if op.route is not Route.CHAT:
            return imitation_of(self.tokenizer(op), theory)
        return ChatEngine(self._sandbox, dialect_of(theory), self._encode_prompt).as_target()

    def inherited(self, seen: Observation) -> list[Observation]:
        """The failures of other operations that this answer builds on."""
        if seen.op.route in (Route.SPECIAL, Route.IDS):
            return []
        if seen not in self._inherited:
            asked = (self.port.observe(*request) for request in self._requests(seen))
            failures = [found for found in asked if found.verdict.fails]
            # If letters alone are encoded wrongly, nothing is known of the characters between them.
            in_vain = (
                _has_right_ids(seen) and failures and failures[0].data == BETWEEN_LETTERS % b""
            )
            self._inherited[seen] = [] if in_vain else failures
        return self._inherited[seen]

    def is_telling(self, seen: Observation) -> bool:
        """Whether an answer is evidence about its own operation."""
        if not (seen.verdict.judges and self.inherited(seen)):
            return seen.verdict.judges
        can_be_allowed_for = seen.op not in NEED_RIGHT_BASIS and self.imitate(seen.op, ())
        # After an error there are no IDs to build on, and the operation may or may not share it.
        has_ids = all(basis.got.ok for basis in self.inherited(seen))
        return seen.verdict.fails and has_ids and bool(can_be_allowed_for)

    def hides_its_text(self, seen: Observation) -> bool:
        """Whether spans may follow a wrongly normalized text that the unknown token hides."""
        reference = self.vocabulary.reference
        if not (reference and _has_right_ids(seen)):
            return False
        rows = SPANS.rows(seen.expected.payload)
        hidden = (seen.data[start:stop] for n, start, stop in rows if n == self.spelling.unknown)
        chars = {char for data in hidden for char in unusual_characters(data)}
        return bool(steps_among(frozenset(map(self.traits.of_character, chars))))

    def prepare(self, observations: Iterable[Observation]) -> None:
        """Ask in one go what would otherwise be asked for one input at a time."""
        building = (s for s in observations if s.op in DERIVED_OPS and s not in self._inherited)
        requests = [request for seen in building for request in self._requests(seen)]
        for op in dict.fromkeys(op for op, _ in requests):
            self.port.observe_all(op, [data for of, data in requests if of is op])

    def _requests(self, seen: Observation) -> list[Request]:
        op = seen.op
        if op is Op.DECODE_PLAIN:
            kept = spell_ids(self.vocabulary.without_special(parse_ids(seen.data)))
            return [(self.decoder, kept)] if self.decoder else []
        if op is Op.DECODE_AFTER:
            prompt, ids = op.takes.arguments(seen.data)
            both = (spell_ids(prompt), spell_ids(prompt + ids))
            return [(self.streamer, data) for data in both] if self.streamer else []
        if op.route is Route.CHAT:
            if op is not Op.CHAT or self.encoder is not Op.ENCODE_SPECIAL:
                return []
            (text,) = self.port.session.source.expect(Op.CHAT_TEXT, [seen.data])
            return [(self.encoder, text.data)] if text.ok else []
        texts = op.takes.texts(seen.data)
        if _has_right_ids(seen):
            # The port may mishandle a character, and the unknown token hide that from the IDs.
            chars = op.takes.atoms(seen.data) if len(seen.data) <= LONGEST_LOOKED_INTO else []
            unusual = (char for char in dict.fromkeys(chars) if not PLAIN_CHARACTER.fullmatch(char))
            texts = [BETWEEN_LETTERS % char for char in (b"", *unusual)]
        requests = [(self.encoder, text) for text in texts] if self.encoder else []
        wraps = op.takes_limit or op is Op.ENCODE_BATCH
        if wraps and Op.ENCODE_WRAPPED in self.port.ops and self._own_tokenizer:
            shares_wrapper = op is not Op.ENCODE_PAIR or self._wraps_pairs_alike
            requests += [(Op.ENCODE_WRAPPED, PLAIN_TEXT.encode())] * shares_wrapper
        return requests

    @cached_property
    def _sandbox(self) -> Sandbox:
        assert self.vocabulary.chat
        return Sandbox(self.vocabulary.chat)

    def _encode_prompt(self, op: Op, text: str) -> list[int]:
        own = self._own_answer(op, text.encode()) if op in self.port.ops else None
        answer = own or self.port.session.source.expect(op, [text.encode()])[0]
        if not answer.ok:
            raise Failure("the text cannot be encoded")
        return answer.ids

    def _own_answer(self, op: Op | None, data: bytes) -> Answer | None:
        """The port's answer if it is wrong, or else None. If it fails, so does this request."""
        seen = op and self.port.observe(op, data)
        if seen and seen.verdict in (Verdict.ERROR, Verdict.CRASH):
            raise Failure("the operation that this one builds on fails")
        return seen.got if seen and seen.verdict is Verdict.WRONG else None

    def _own_ids(self, right: Callable[[str], list[int]], text: str) -> list[int]:
        if self.encoder is Op.ENCODE and any(t.content in text for t in self.vocabulary.added):
            return right(text)
        if not (answer := self._own_answer(self.encoder, text.encode())):
            return right(text)
        assert self.vocabulary.reference
        return unwrapped(self.vocabulary.reference, self.encoder, answer.ids)

    def _own_text(self, right: Callable[[list[int]], str], ids: Iterable[int]) -> str:
        answer = self._own_answer(self.decoder, spell_ids(ids := list(ids)))
        return answer.data.decode(errors="replace") if answer else right(ids)

    @cached_property
    def _own_tokenizer(self) -> Tokenizer | None:
        """The reference, but with the port's own IDs, decoded text and wrapper."""
        if not (own := self.vocabulary.reference):
            return None
        with suppress(Failure):
            own = self._with_own_wrapper(own)
        return override(own, encode_special=self._own_ids, decode_text=self._own_text)

    def _with_own_wrapper(self, reference: Tokenizer) -> Tokenizer:
        if Op.ENCODE_WRAPPED not in self.port.ops or self.encoder is Op.ENCODE_WRAPPED:
            return reference
        wrapped = self._own_answer(Op.ENCODE_WRAPPED, PLAIN_TEXT.encode())
        ids = wrapped.ids if wrapped else []
        inner = self._own_ids(reference.encode_special, PLAIN_TEXT)
        at = next((n for n in range(len(ids)) if ids[n : n + len(inner)] == inner), None)
        if at is None:
            return reference
        wrapper = tuple(ids[:at]), tuple(ids[at + len(inner) :])
        own = replace(reference, wrapper=wrapper, post_processor=reference.pairing)
        # If the port's pairs begin and end as its single texts do, that is the same mistake.
        template = own.pairing.pair or ()
        middle = template[len(reference.wrapper[0]) : len(template) - len(reference.wrapper[1])]
        if not (middle and Op.ENCODE_PAIR in self.port.ops):
            return own
        opening = (Slot(n, middle[0].type_id) for n in wrapper[0])
        closing = (Slot(n, middle[-1].type_id) for n in wrapper[1])
        pairing = replace(own.pairing, pair=(*opening, *middle, *closing))
        data = Op.ENCODE_PAIR.takes.spell(PLAIN_TEXT, PLAIN_TEXT, 0)
        got = self.port.observe(Op.ENCODE_PAIR, data).got
        joined = list(chain.from_iterable(pairing.join(inner, inner)))
        self._wraps_pairs_alike = got.ok and got.ids[::2] == joined[::2]
        return replace(own, post_processor=pairing) if self._wraps_pairs_alike else own


def _has_right_ids(seen: Observation) -> bool:
    """Whether this is an answer with spans, in which only the spans can be wrong."""
    step = len(SPANS.columns)
    answered = seen.op.gives is SPANS and seen.got.ok and seen.expected.ok
    return answered and seen.got.ids[::step] == seen.expected.ids[::step]
