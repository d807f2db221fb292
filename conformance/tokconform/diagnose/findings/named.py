"""Make one bug of the causes that belong together, and put it in words."""

from collections.abc import Mapping, Sequence
from functools import reduce

from tokconform.chat.dialect import PYTHON_SPACES
from tokconform.core.model import Stage
from tokconform.core.operations import Op, Route
from tokconform.diagnose.certify import Certificate
from tokconform.diagnose.diagnosis import Bug
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.findings.attribute import Theories
from tokconform.diagnose.findings.describe import describe
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.set_aside import SHORT
from tokconform.diagnose.theory import edited, without
from tokconform.diagnose.variations import for_operation
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import FAULTS, Choice, dialect_of
from tokconform.faults.edits import moved
from tokconform.report.model import Cause
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, unicode
from tokref.split import Split
from tokref.unicode import CharSet

UNICODE_VERSION = "unicode-table-version"


class Named:
    """The bugs that have certified causes."""

    def __init__(
        self,
        evidence: Mapping[Op, Evidence],
        theories: Theories,
        certificates: Mapping[Choice, Certificate],
    ) -> None:
        self.evidence, self.theories = evidence, theories
        self.certificates = certificates
        groups: list[list[Choice]] = []
        for edit in certificates:
            same_bug = (g for g in groups if any(self._are_one_bug(old, edit) for old in g))
            if group := next(same_bug, None):
                group.append(edit)
            else:
                groups.append([edit])
        for group in groups:  # The first edit of a group gives the bug its title.
            group.sort(key=lambda edit: not self._acts(edit, certificates[edit].example.seen))
        self.causes: dict[Choice, Choice] = {}  # how each edit is reported
        for group in groups:
            for edit in group:
                parts = sorted((certificates[other].cause for other in group), key=str)
                rows = [part for part in parts if part.joined(certificates[edit].cause)]
                self.causes[edit] = reduce(_joined, rows) if rows else certificates[edit].cause
        self.keys = {edit: str(self.causes[group[0]]) for group in groups for edit in group}

    def _are_one_bug(self, one: Choice, other: Choice) -> bool:
        first, second = self.certificates[one], self.certificates[other]
        if first.cause.joined(second.cause):  # They are rows of one table.
            return True
        differences = first.example.difference, second.example.difference
        if differences[0].kind is Kind.ERROR and differences[0].is_related_to(differences[1]):
            return bool(differences[0].condition)
        if self._only_adjusts(one, other) or self._only_adjusts(other, one):
            return True
        # A learned set that looks just like another one only fills in what that one lacks.
        traits = first.example.traits, second.example.traits
        look_alike = differences[0] == differences[1] and traits[0] == traits[1] != frozenset()
        stage_of = self.evidence[first.example.seen.op].basis.stage_of
        has_set = any(edit.inferred and edit.members for edit in (one, other))
        if look_alike and has_set and stage_of(one) is stage_of(other):
            return True
        same_side = first.example.seen.op.takes is second.example.seen.op.takes
        if one.inferred and other.inferred and one.fault is other.fault and same_side:
            alike = differences[0].is_related_to(differences[1])
            alike &= first.example.is_related_to(second.example)
            return alike or self._acts(one, second.example.seen)
        # One damaged table spoils the same tokens in encoding and in decoding.
        of_tokens = one.is_of_tokens or other.is_of_tokens
        # An edit of another stage, such as a missing wrapper token, is no part of that table.
        stages = {edit.fault.stage for edit in (one, other) if not edit.fault.over}
        if not of_tokens or same_side or not stages <= {Stage.LOAD, Stage.MERGE}:
            return False
        both_ways = self._acts(one, second.example.seen) and self._acts(other, first.example.seen)
        return both_ways or one.members == other.members

    def _only_adjusts(self, edit: Choice, other: Choice) -> bool:
        """Whether an edit shows only on top of another, so that mending that one mends both."""
        seen = self.certificates[edit].example.seen
        evidence = self.evidence[seen.op]
        if seen.op.route is not Route.SPECIAL or self._acts(edit, seen):
            return False
        if other not in evidence.acting(self.theories[seen.op], seen):
            return False
        if edit.inferred and evidence.basis.stage_of(edit) is evidence.basis.stage_of(other):
            return True
        theory = without(self.theories[seen.op], other)
        judge = evidence.judging(without(theory, edit), theory)
        short = (known for known in evidence if len(known.data) <= SHORT)
        return evidence.applies(theory) and all(judge(s) is Outcome.NO_EFFECT for s in short)

    def _acts(self, edit: Choice, seen: Observation) -> bool:
        """Whether the edit changes its own operation's answer for this text or these tokens."""
        evidence = self.evidence[self.certificates[edit].example.seen.op]
        plain, mistaken = evidence.answering(()), evidence.answering((edit,))
        return any(plain(data) != mistaken(data) for data in for_operation(evidence.op, seen))

    def bug(self, key: str) -> Bug:
        edits = [edit for edit in self.keys if self.keys[edit] == key]
        cause, (_, example, tried, exact, alike) = (
            self.causes[edits[0]],
            self.certificates[edits[0]],
        )
        evidence, theory = self.evidence[example.seen.op], self.theories[example.seen.op]
        vocabulary = evidence.port.vocabulary
        reference = vocabulary.require_reference("Naming a cause")
        lookalikes = [lookalike._replace(scope=cause.scope) for lookalike in alike]
        others = (self.causes[edit] for edit in (*edits, *evidence.acting(theory, example.seen)))
        # Two edits of a template engine may set one option, so they cannot be replayed together.
        listed = lookalikes if example.seen.op.route is not Route.CHAT else []
        words = {named: named.words(reference) for named in (cause, *listed, *others)}
        said = words[cause]
        title = said.title
        # No input told these values apart, so the title must not choose one.
        values = [named.value for named in (cause, *listed) if named.fault is cause.fault]
        if cause.name == UNICODE_VERSION:
            title = _versions(vocabulary, reference, values) + cause.scope.say("bytes")
        elif len(values) > 1:
            title = _with_any_of(values, cause, reference)
        rule = describe(evidence, without(theory, *edits), example, said.stage)
        # The title of an inferred cause tells the whole mistake, so that is not said twice.
        mistake = said.mistake if said.more is None else said.more
        first = Cause(
            str(cause),
            f"{mistake} {_how_checked(tried, exact)}".strip(),
            said.fix,
            [*map(str, lookalikes)],
        )
        return Bug(
            key=key,
            stage=said.stage,
            title=title,
            seen=example.seen,
            detail=f"What was measured: {rule.title}. {rule.measured}".strip(),
            causes=[first, *(Cause(str(c), w.mistake, w.fix) for c, w in [*words.items()][1:])],
            ranges=[(start, stop - 1) for start, stop in _affected(reference, edits[0]).spans()],
            threshold=evidence.op.takes.size(example.seen.data) if cause.sized else None,
        )


def _joined(one: Choice, other: Choice) -> Choice:
    return one.joined(other) or one


def _how_checked(tried: int, exact: int) -> str:
    if not tried:
        return "No new input was found on which this cause acts, so it rests on the known ones."
    checked = f"Checked on {tried} new input{'s' * (tried > 1)}: this cause predicted the port's"
    if exact == tried:
        return f"{checked} answer every time."
    return f"{checked} whole answer on {exact}, in a port that has other bugs too."


def _affected(reference: Tokenizer, edit: Choice) -> CharSet:
    """The characters that an edit puts in another class."""
    if edit.fault is FAULTS["chat-trim-set"]:
        return CharSet.of(set(dialect_of([edit]).spaces) ^ set(PYTHON_SPACES))
    alone = edit.fault.stage is Stage.SPLIT and edited(reference, [edit])
    chars = moved(reference, alone) if alone else CharSet()
    # A character that is deleted before the text is split has no class to be wrong.
    controls = unicode.category("Cc", unicode.VERSIONS[-1]) & chars
    return chars - CharSet.of(char for char in controls if not reference.normalize(char))


def _either(values: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(values[:-1]), values[-1]]))


def _with_any_of(values: Sequence[str], cause: Choice, reference: Tokenizer) -> str:
    """The title with these values. Of a value in two parts, each part is said only once."""
    parts = zip(*(value.split(":", 1) for value in values), strict=False)
    joined = ":".join(_either([*dict.fromkeys(part)]) for part in parts)
    return cause._replace(value=joined).words(reference).title


def _versions(vocabulary: Vocabulary, reference: Tokenizer, versions: Sequence[str]) -> str:
    # White space is the same in every version, and a step that has the port's version is right.
    splits = (s for s in reference.splitters if isinstance(s, Split) and s.pattern.source != r"\s")
    used = {stage.pattern.unicode for stage in splits}
    right = " and ".join(sorted(used.difference(versions) or used))
    chooser = "--unicode asks for" if vocabulary.unicode else f"{vocabulary.judge} uses"
    return f"uses Unicode {_either(versions)}, {chooser} {right}"
