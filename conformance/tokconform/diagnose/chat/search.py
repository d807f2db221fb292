"""Find the chat faults that together answer as the port does.

One failure may take several faults, as JSON that is both sorted and compact does. So the search
climbs: it adds the fault that brings the prediction nearest to the port's answer, until they are
equal. A theory is kept only if it spoils no case that was predicted rightly before.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from tokconform.chat.conversation import parse, traits
from tokconform.chat.dialect import NEAR_SPACES, PYTHON_SPACES
from tokconform.core.model import Answer
from tokconform.core.operations import Op
from tokconform.diagnose.experiments import Experiments
from tokconform.faults import CHAT_FAULTS, Choice, dialect_of
from tokconform.faults.chat import spell_spaces
from tokconform.faults.fault import Failure
from tokconform.targets.chat import ChatEngine
from tokconform.targets.sandbox import Sandbox

Theory = tuple[Choice, ...]  # no fault twice

MOST_STEPS = 6  # faults that are added for one failure
KNOWN_CHOICES = [Choice(fault, value) for fault in CHAT_FAULTS.values() for value in fault.tries]


class Reply(NamedTuple):
    """What the port made of a conversation, rightly or not."""

    op: Op
    data: bytes
    got: Answer


def without(theory: Theory, choice: Choice) -> Theory:
    return tuple(other for other in theory if other.fault is not choice.fault)


def _with(theory: Theory, choice: Choice) -> Theory:
    return (*without(theory, choice), choice)


class ChatSearch:
    def __init__(self, experiments: Experiments, sandbox: Sandbox, replies: list[Reply]) -> None:
        self.experiments, self.sandbox, self.replies = experiments, sandbox, replies
        self.theory: Theory = ()
        self._predictions: dict[tuple[frozenset[Choice], Op, bytes, bool], Answer] = {}
        self._encodings: dict[tuple[Op, str, bool], Answer] = {}

    def predict(self, theory: Theory, op: Op, data: bytes, by_port: bool = False) -> Answer:
        """With `by_port`, the text is encoded by the port's tokenizer, and not the authority's."""
        key = frozenset(theory), op, data, by_port
        if key not in self._predictions:
            engine = ChatEngine(self.sandbox, dialect_of(theory), partial(self._encode, by_port))
            self._predictions[key] = engine.as_target().answer(op, data)
        return self._predictions[key]

    def _encode(self, by_port: bool, op: Op, text: str) -> list[int]:
        key, session = (op, text, by_port), self.experiments.session
        if key not in self._encodings:
            (answer,) = session.source.expect(op, [text.encode()])
            if by_port and op in session.target.ops:
                self.experiments.renew()
                answer = self.experiments.observe_all(op, [text.encode()], [answer])[0].got
            self._encodings[key] = answer
        if not self._encodings[key].ok:
            raise Failure("the text cannot be encoded")
        return self._encodings[key].ids

    def reproduces(self, theory: Theory, reply: Reply) -> bool:
        """A bug in the port's tokenizer must not hide one in its template engine."""
        op, data, got = reply
        if not got.ok:  # an error says too little to bear a theory out, so it counts for none
            return False
        if self.predict(theory, op, data) == got:
            return True
        return op is Op.CHAT and self.predict(theory, op, data, by_port=True) == got

    def explain(self, reply: Reply, choices: Sequence[Choice] = KNOWN_CHOICES) -> bool:
        """Change the theory so that it reproduces this reply too, if that can be done."""
        choices = [*choices, *self._other_trim_sets(reply)]
        if (exact := self._climb(reply, choices)) is None:
            return False
        so_far = [other for other in self.replies if self.reproduces(self.theory, other)]
        rivals = (
            self.needed(rival, [reply, *so_far]) for rival in self._rivals(exact, reply, choices)
        )
        sound = [rival for rival in rivals if all(self.reproduces(rival, r) for r in so_far)]
        if sound:
            self.theory = max(sound, key=lambda rival: (self._agreement(rival), -len(rival)))
        return bool(sound)

    def needed(self, theory: Theory, replies: Sequence[Reply]) -> Theory:
        """The theory, less each fault that none of these replies takes."""
        for choice in reversed(theory):
            if all(self.reproduces(without(theory, choice), reply) for reply in replies):
                theory = without(theory, choice)
        return theory

    def twins(self, choice: Choice) -> list[Choice]:
        """The other faults that explain just as much in its place."""
        rest = without(self.theory, choice)
        explained = [reply for reply in self.replies if self.reproduces(self.theory, reply)]
        explained.sort(key=lambda reply: self.reproduces(rest, reply))  # the telling ones first
        others = (c for c in KNOWN_CHOICES if c != choice and without(rest, c) == rest)
        return [c for c in others if all(self.reproduces((*rest, c), r) for r in explained)]

    def _other_trim_sets(self, reply: Reply) -> Iterator[Choice]:
        """The theory's white space, with one of the conversation's characters more or less."""
        spaces = set(dialect_of(self.theory).spaces)
        for char in sorted(traits(parse(reply.data)) & set(PYTHON_SPACES + NEAR_SPACES)):
            if value := spell_spaces(spaces ^ {char}):
                yield Choice(CHAT_FAULTS["chat-trim-set"], value)

    def _climb(self, reply: Reply, choices: Sequence[Choice]) -> Theory | None:
        goal = _pairs(reply.op, reply.got)

        def distance(theory: Theory) -> float:
            if not (predicted := self.predict(theory, reply.op, reply.data)).ok:
                return float("inf")
            pairs = _pairs(reply.op, predicted)
            return (pairs - goal).total() + (goal - pairs).total() + (predicted != reply.got)

        theory = self.theory
        for _ in range(MOST_STEPS):
            steps = [*(without(theory, c) for c in theory), *(_with(theory, c) for c in choices)]
            nearest = min(steps, key=distance)
            if distance(nearest) >= distance(theory):
                return None
            if self.reproduces(theory := nearest, reply):
                return theory
        return None

    def _rivals(self, exact: Theory, reply: Reply, choices: Sequence[Choice]) -> list[Theory]:
        """`exact`, and each theory one exchange away that predicts the same for this reply."""
        predicted = self.predict(exact, reply.op, reply.data)
        swapped = (_with(without(exact, old), new) for old in exact for new in choices)
        same = (t for t in swapped if self.predict(t, reply.op, reply.data) == predicted)
        return list({frozenset(t): t for t in (exact, *same)}.values())

    def _agreement(self, theory: Theory) -> int:
        return sum(self.reproduces(theory, reply) for reply in self.replies)


def _pairs(op: Op, answer: Answer) -> Counter[tuple[int, int]]:
    """Neighbouring IDs or bytes. Two answers that share most of these are near each other."""
    return Counter(pairwise([-1, *(answer.ids if op.gives_ids else answer.data), -1]))
