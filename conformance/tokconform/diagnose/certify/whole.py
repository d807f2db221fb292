"""Test that an edit is a whole bug: it leaves no failure wrong that has its example's bug."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Route
from tokconform.diagnose.census import failing_characters, is_of_each_character
from tokconform.diagnose.certify.trial import LEAST_MADE, Trial
from tokconform.diagnose.evidence import Example
from tokconform.diagnose.other_bugs import has_failing_character
from tokconform.diagnose.port import Observation
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.difference import HIDING, Difference, Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import CHARACTER_MAPS, Traits, only_character, steps_among
from tokconform.faults.stage_edits import named_stages
from tokconform.faults.text.own_normalizer import own_normalizer
from tokconform.faults.text.replacements import characters_replaced

NEIGHBOURS = 400
LONGEST_KNOWN = 60  # bytes of a known failure that is compared with the example
MUCH_LEFT = 5  # Much stays wrong if one in this many of the edit's new inputs does.
LEFT_SHRUNK = 9  # So many of those are shrunk.
OF_TABLES = (own_normalizer, characters_replaced)


def is_whole(trial: Trial) -> bool:
    """No failure that the edit leaves, near its example or among those known, has its bug."""
    evidence, example = trial.evidence, trial.example
    if example.is_long:
        made = [*islice(trial.variations.of_length(example.seen.data), LEAST_MADE)]
    else:
        made = trial.variations.neighbours(example.seen.data, NEIGHBOURS)
    evidence.port.begin_step()
    near = sorted(evidence.try_out(made), key=lambda seen: seen.size)
    rest = RestOfBug(trial)
    suspects = trial.some(rest.suspects(near))
    is_part = rest.lies_outside_its_path(near) or any(map(rest.includes, suspects))
    return not (is_part or rest.is_in_a_table())


def _tables(traits: Traits) -> Traits:
    """The steps that should act on a text's characters, with white space counted as a step."""
    return steps_among(traits) | (traits & {"W"})


class RestOfBug:
    """Finds the failures that an edit leaves of its own bug."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.evidence = trial, trial.evidence
        self.theory, self.edit, self.example = trial.theory, trial.edit, trial.example

    def suspects(self, near: Sequence[Observation]) -> Iterator[Example]:
        """Failures that look like the example, each shrunk. The likeliest come first."""
        evidence, judge, traits = self.evidence, self.trial.judge, self.evidence.basis.traits.of
        failures = (seen for seen in (*near, *self._known()) if seen.verdict.fails)
        failures = (seen for seen in failures if not evidence.basis.hides_its_text(seen))
        alike = [
            (seen, found)
            for seen in failures
            for found in evidence.differences(self.theory, seen)
            if self._looks_alike(seen, found) and judge(seen) in (Outcome.NO_EFFECT, Outcome.LOCAL)
        ]

        def distance(seen: Observation) -> int:
            return 0 if self._is_for_its_step(seen) else len(traits(seen) ^ self.example.traits)

        # A bug that shows on most inputs must not be all that is looked at, so none is met twice.
        met: list[Example] = []
        for seen, found in sorted(alike, key=lambda pair: distance(pair[0])):
            if not any(old.difference == found and old.seen.data in seen.data for old in met):
                met.append(evidence.example(self.theory, seen, found))
                yield met[-1]

    def shows_where_the_edit_acts(self, new: Sequence[Observation]) -> bool:
        """Whether much stays wrong in the edit's inputs, and needs just what the edit needs.

        Another bug would still show once an input is shrunk to where the edit is idle.
        """
        evidence, judge = self.evidence, self.trial.judge
        if evidence.op.route is not Route.SPECIAL or self.example.is_long:
            return False
        left = [seen for seen in new if seen.verdict.fails and judge(seen) is not Outcome.EXACT]
        if MUCH_LEFT * len(left) <= len(new):
            return False
        if any(judge(seen) is not Outcome.NO_EFFECT for seen in evidence.try_out([b"a"])):
            return False  # It acts on any input, and so on those of other bugs too.
        explains = evidence.explaining(self.theory)
        shrunk = (
            evidence.shrunk(seen, lambda other: other.verdict.fails and not explains(other))
            for seen in left[:LEFT_SHRUNK]
        )
        return 2 * sum(judge(seen) is not Outcome.NO_EFFECT for seen in shrunk) > LEFT_SHRUNK

    def lies_outside_its_path(self, near: Sequence[Observation]) -> bool:
        """Whether the edit is held to some inputs, such as short ones, and others have it too."""
        evidence, edit, theory = self.evidence, self.edit, self.theory
        wider = (*self.trial.rest, edit._replace(scope=edit.scope._replace(path=None)))
        if not (edit.scope.path and evidence.applies(wider)):
            return False
        judge = evidence.judging(theory, wider)
        return any(judge(seen) is Outcome.EXACT for seen in near if seen.verdict.fails)

    def is_in_a_table(self) -> bool:
        """Whether the edit is about a few characters or one token, and others go wrong unexplained.

        Nothing then says that those are not further rows of the same table.
        """
        evidence, edit, theory = self.evidence, self.edit, self.theory
        if evidence.op.takes_ids:
            is_one_token = edit.inferred and self.example.seen.data.isdigit()
            singles = (seen for seen in evidence.failures() if seen.data.isdigit())
            return is_one_token and not all(map(evidence.explaining(theory), singles))
        is_list = any(term.span for term in edit.members or ())
        is_table = (is_list and is_of_each_character(edit)) or edit.fault in OF_TABLES
        if not (is_table and evidence.op.takes_text):
            return False
        if (failing := failing_characters(evidence, theory)) is None:
            return True
        own, unlike = _tables(self.example.traits), dict[object, Example]()
        is_error = not self.example.seen.got.ok
        for seen in failing.values():
            tables = _tables(traits := evidence.basis.traits.of(seen))
            # An error is a bug of its own, unless the edit is about errors.
            if (own & tables or not (own and tables)) and (seen.got.ok or is_error):
                example = Example(seen, essential(evidence.differences(theory, seen)))
                unlike.setdefault((example.difference, traits), example)
        # A wrong ID for one character looks just like a change of that character.
        stages = self.trial.stage, Stage.LOAD
        return any(locate(evidence, theory, example) in stages for example in unlike.values())

    def includes(self, other: Example) -> bool:
        evidence, own = self.evidence, self.example
        shown, other = other, other._replace(difference=self._as_own_kind(other.difference))
        is_alike = other.difference.kind is own.difference.kind and other.is_related_to(own)
        # A failure that needs a character of another kind as well is where two things meet.
        is_alike &= not (steps_among(own.traits) and other.traits > own.traits)
        # A wrong join of tokens is not the same bug as a wrong token, unless they differ alike.
        if evidence.op.takes_ids and own.seen.data.isdigit() != other.seen.data.isdigit():
            is_alike &= other.difference.is_related_to(own.difference)
        # Behind the unknown token any two bugs look alike. But if this one shows on a character
        # between two letters, so does the rest of it.
        if is_alike and own.difference.kind in HIDING and self._is_of_a_character:
            is_alike = has_failing_character(evidence, self.theory, other.seen)
        if self._is_for_its_step(other.seen):
            is_alike |= has_failing_character(evidence, self.theory, other.seen)
        is_alike |= self._has_its_subject(other.seen)
        return is_alike and locate(evidence, self.theory, shown) is self.trial.stage

    def _as_own_kind(self, found: Difference) -> Difference:
        """A misplaced boundary shows as a join only where some token happens to lie across it."""
        own = self.example.difference.kind
        is_same = self.trial.stage is Stage.SPLIT and {own, found.kind} == {Kind.JOINED, Kind.RECUT}
        return found._replace(kind=own) if is_same else found

    @property
    def _is_of_a_character(self) -> bool:
        seen, rest = self.example.seen, self.trial.rest
        return bool(only_character(seen.data)) and has_failing_character(self.evidence, rest, seen)

    @property
    def _is_of_tokens(self) -> bool:
        return self.edit.is_of_tokens or self.trial.stage is Stage.MERGE

    def _known(self) -> list[Observation]:
        """The failures that count although they are not near the example."""
        failures = self.evidence.failures()
        # Tokens have no neighbours, and an error's message says what it is wherever it comes.
        if self._is_of_tokens or self.example.difference.kind is Kind.ERROR:
            return failures
        short = [seen for seen in failures if len(seen.data) <= LONGEST_KNOWN]
        if self.evidence.op in DERIVED_OPS:
            return short
        return [seen for seen in short if self._has_its_steps(seen) or self._is_for_its_step(seen)]

    def _looks_alike(self, seen: Observation, found: Difference) -> bool:
        own, found = self.example.difference, self._as_own_kind(found)
        if found.is_related_to(own) or self._has_its_subject(seen) or self._is_for_its_step(seen):
            return True
        return found.kind is own.kind and (self._is_of_tokens or self._has_its_steps(seen))

    def _has_its_subject(self, seen: Observation) -> bool:
        """An edit may fit one added token and not the others, or a character in one place only."""
        own, added = self.example.seen.data, self.evidence.port.vocabulary.added_spellings
        if own in added:
            return seen.data in added
        char = only_character(own) if seen.op.takes_text else ""
        return self.edit.inferred and not char.isascii() and char.encode() in seen.data

    def _is_for_its_step(self, seen: Observation) -> bool:
        """An edit that takes a step away says what becomes of all the characters of that step."""
        lost, new = self._changed_steps
        if not (lost and seen.got.ok):
            return False
        if new and not lost.isdisjoint(CHARACTER_MAPS):  # A stand-in may change any character.
            return bool(only_character(seen.data))
        traits = self.evidence.basis.traits.of(seen)
        return bool(traits) and traits <= lost

    @cached_property
    def _changed_steps(self) -> tuple[set[str], set[str]]:
        """The names of the steps that the edit takes away, and of those that it adds."""
        right, varied = (self.evidence.tokenizer(theory) for theory in ((), (self.edit,)))
        if not (right and varied and self.evidence.op.takes_text):
            return set(), set()
        before, after = set(named_stages(right)), set(named_stages(varied))
        return before - after, after - before

    def _has_its_steps(self, seen: Observation) -> bool:
        traits = self.example.traits
        return bool(steps_among(traits)) and self.evidence.basis.traits.of(seen) == traits
