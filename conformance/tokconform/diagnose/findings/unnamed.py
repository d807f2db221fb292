"""Make bugs of what no cause explains. Each has a stage and a measured rule."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby

from tokconform.core.model import Stage, Verdict, well_formed
from tokconform.core.operations import Op, Route, parse_ids
from tokconform.diagnose.diagnosis import Bug
from tokconform.diagnose.evidence import LONG, Evidence, Example
from tokconform.diagnose.findings.attribute import Edits, Left
from tokconform.diagnose.findings.describe import Rule, describe, describe_list, where_to_look
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.set_aside import variety
from tokconform.diagnose.shrink import is_plain
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import (
    A_TIE,
    HIDING,
    NO_ANSWER,
    Difference,
    Kind,
    class_of,
)
from tokconform.diagnose.views.locate import is_a_wrong_merge, locate
from tokconform.diagnose.views.tokens import Spelling
from tokconform.diagnose.views.traits import ADDED_TOKEN, steps_among, unusual_characters
from tokconform.faults import Choice
from tokconform.system.storage import digest

# So many failures are shrunk to an example of their own, and so many long ones for each kind of
# difference. The rest join an example of their kind.
MOST_SHRUNK, MOST_LONG_OF_A_KIND = 60, 2
LONG_FAILURE = 1500  # bytes
MOST_OTHERS, LONGEST_OTHER = 5, 200  # unlike inputs that a bug lists, and the bytes of each


class Unnamed:
    def __init__(
        self, evidence: Mapping[Op, Evidence], edits: Edits, left: Mapping[Left, Observation]
    ) -> None:
        """`left` has the shortest failure for each difference that all the edits leave."""
        self.evidence, self.theories = evidence, edits.certified
        self.keys: dict[Left | Choice, str] = {}
        self._examples: dict[str, dict[Example, Stage]] = {}
        self._rules: dict[Example, Rule | None] = {}
        self.bug = cache(self._bug)
        for op, found in edits.found.items():
            for edit in without(found, *self.theories[op]):
                if edit not in self.keys and (example := evidence[op].example_of(found, edit)):
                    example = self._add(edit, example)
                    self._rules[example] = describe_list(evidence[op], found, edit)
        self._add_differences(edits, left)
        # A damaged table also gives wrong merges.
        table, model = Stage.LOAD.value, Stage.MERGE.value
        if table in self._examples and model in self._examples:
            self._join(model, table, Stage.LOAD)
        self._join_those_with_one_rule()

    def _join(self, key: str, kept: str, stage: Stage) -> None:
        self._examples[kept] |= dict.fromkeys(self._examples.pop(key), stage)
        self.keys = {left: kept if own == key else own for left, own in self.keys.items()}
        self.bug.cache_clear()

    def _join_those_with_one_rule(self) -> None:
        """For a wrong text or wrong IDs, the title says which inputs go wrong, and how."""
        first: dict[str, Bug] = {}
        for bug in [*map(self.bug, self._examples)]:
            has_a_rule = bug.seen.got.ok and bug.seen.op.route in (Route.SPECIAL, Route.IDS)
            if has_a_rule and (kept := first.setdefault(bug.title, bug)) is not bug:
                self._join(bug.key, kept.key, kept.stage)

    def _add_differences(self, edits: Edits, left: Mapping[Left, Observation]) -> None:
        shrunk = Counter[tuple[Kind, bool]]()
        for found, seen in sorted(left.items(), key=lambda item: len(item[1].data)):
            kind = found.difference.kind
            is_long = len(seen.data) > LONG_FAILURE and seen.op.route is not Route.CHAT
            enough = shrunk.total() >= MOST_SHRUNK or shrunk[kind, True] >= MOST_LONG_OF_A_KIND
            if key := next(self._known_keys(found, seen, enough), None):
                self.keys[found] = key
                continue
            shrunk[kind, is_long] += 1
            theory = edits.found[seen.op]
            self._add(found, _example(self.evidence[seen.op], theory, seen, found.difference))

    def _add(self, found: Left | Choice, example: Example) -> Example:
        """Return the example as it is kept."""
        op = example.seen.op
        example = _of_one_token(self.evidence[op], self.theories[op], example)
        stage = locate(self.evidence[op], self.theories[op], self._as_shown(example))
        spelling = self.evidence[op].basis.spelling
        # Splitting cannot cause a bug of normalizing, even if the example holds punctuation.
        if stage is Stage.NORMALIZE:
            others = example.traits - self.evidence[op].basis.traits.splitting
            example = example._replace(traits=others or example.traits)
        same_error = (
            key
            for key, examples in self._examples.items()
            if any(other.difference.is_same_error(example.difference) for other in examples)
        )
        key = next(same_error, None) or _key(self._as_shown(example), stage, spelling)
        self.keys[found] = key
        self._examples.setdefault(key, {})[example] = stage
        return example

    def _known_keys(self, found: Left, seen: Observation, loosely: bool) -> Iterator[str]:
        """The bugs that have an example with this difference, of a text like a part of this one."""
        traits = self.evidence[seen.op].basis.traits.of(seen)
        known = [
            (key, example, stage)
            for key, examples in self._examples.items()
            for example, stage in examples.items()
            if example.seen.op.takes is seen.op.takes
        ]
        for key, example, stage in known:
            data = example.seen.data
            is_inside = data in seen.data if data else not seen.data.strip()
            has_its_traits = bool(example.traits) and example.traits <= found.traits
            is_alike = example.difference == found.difference and (is_inside or has_its_traits)
            if is_alike or (stage is Stage.MERGE and found.difference.is_of_merging):
                yield key
        alike = (
            row for row in known if loosely and row[1].difference.kind is found.difference.kind
        )
        yield from (row[0] for row in sorted(alike, key=lambda row: not row[1].traits <= traits))

    def _bug(self, key: str) -> Bug:
        (example, stage), *others = sorted(
            self._examples[key].items(),
            key=lambda item: (item[1] is Stage.UNKNOWN, len(item[0].seen.data)),
        )
        seen = example.seen
        evidence, theory = self.evidence[seen.op], self.theories[seen.op]
        shown = self._as_shown(example)
        rule = self._rules.get(example) or describe(evidence, theory, shown, stage)
        inputs = {other.seen.data: other.seen[:2] for other, _ in others}
        unlike = (
            inputs[data] for data in inputs if seen.data != data and len(data) < LONGEST_OTHER
        )
        title = f"{rule.title}, as for {rule.example}" if rule.example else rule.title
        hint = where_to_look(example) if stage in (Stage.NORMALIZE, Stage.SPLIT) else ""
        detail = f"{rule.measured} {hint}".strip()
        bug = Bug(key=key, stage=stage, title=title, seen=seen, detail=detail)
        threshold = seen.op.takes.size(seen.data) if example.is_long else None
        return replace(bug, threshold=threshold, other_inputs=[*unlike][:MOST_OTHERS])

    def _as_shown(self, example: Example) -> Example:
        """The example was found beside edits that are no causes, which no reader can see."""
        evidence, theory = self.evidence[example.seen.op], self.theories[example.seen.op]
        left = evidence.differences(theory, example.seen)
        if left and not any(map(example.difference.reads_like, left)):
            return example._replace(difference=essential(left))
        return example


def _example(
    evidence: Evidence, theory: Theory, seen: Observation, difference: Difference
) -> Example:
    """A long answer is read only in part, so a bug of short inputs can look like another there."""
    example = evidence.example(theory, seen, difference, plainly=True)
    # If shrinking has led to another difference, the input may hold more than that one needs.
    if example.difference != difference:
        example = evidence.example(theory, example.seen, example.difference, plainly=True)
    example = _unhidden(evidence, theory, example)
    op, data = example.seen[:2]
    if not (example.is_long and example.seen.got.ok and (op.takes_text or op.takes_ids)):
        return example
    plain_ids = evidence.port.session.context.encode("a")[-1:]
    if is_plain(data) if op.takes_text else set(parse_ids(data)) == set(plain_ids):
        return example
    for start in evidence.try_out([op.takes.join(op.takes.atoms(data)[:LONG])]):
        if start.verdict.fails and (left := evidence.differences(theory, start)):
            return evidence.example(theory, start, essential(left), plainly=True)
    return example


def _unhidden(evidence: Evidence, theory: Theory, example: Example) -> Example:
    """Put a letter in place of a character that has no token, if the input then still fails.

    That character was not the bug, and its unknown token kept the real difference from being seen.
    """
    seen, unknown = example.seen, evidence.basis.spelling.unknown
    if example.difference.kind not in HIDING or seen.op.route is not Route.SPECIAL:
        return example
    chars = unusual_characters(seen.data)
    alone = evidence.try_out(BETWEEN_LETTERS % char.encode() for char in chars * (len(chars) > 1))
    hiding = (s.data[1:-1] for s in alone if s.verdict is Verdict.PASS and unknown in s.got.ids)
    for plainer in evidence.try_out(seen.data.replace(char, b"a") for char in hiding):
        left = evidence.differences(theory, plainer) if plainer.verdict.fails else ()
        if left and essential(left).kind is not Kind.FRAME:
            return evidence.example(theory, plainer, essential(left), plainly=True)
    return example


def _of_one_token(evidence: Evidence, theory: Theory, example: Example) -> Example:
    """A join is judged only if each of its tokens is decoded rightly by itself."""
    op, data = example.seen[:2]
    atoms = op.takes.atoms(data) if op.takes_ids and not example.is_long else []
    for alone in evidence.try_out(atoms) if len(atoms) > 1 else ():
        if alone.verdict.fails and (differences := evidence.differences(theory, alone)):
            return Example(alone, essential(differences))
    return example


def _key(example: Example, stage: Stage, spelling: Spelling) -> str:
    """Examples with one key are taken for one bug, in any operation and on any vocabulary."""
    seen, (_, kind, condition) = example.seen, example.difference
    side = "decode" if seen.op.decodes else "encode"
    if stage is Stage.LOAD:
        return stage.value
    if kind is Kind.ERROR:
        return f"error/{digest(condition)[:8]}"
    if kind in NO_ANSWER:
        return f"{seen.verdict}/{side}" + "/long" * example.is_long
    if example.is_long:
        return f"length/{side}/{stage}"
    if seen.op.route is Route.CHAT:
        return f"chat/{digest(variety(seen))[:8]}"
    if stage is Stage.OFFSETS and ADDED_TOKEN in example.traits:
        return f"{stage}/{ADDED_TOKEN}"
    # Each step has its own table and its own bugs. Otherwise a normalizer's go by class.
    if stage in (Stage.NORMALIZE, Stage.SPLIT) and (steps := steps_among(example.traits)):
        return f"{stage}/{min(steps)}"
    if stage is Stage.NORMALIZE and kind is Kind.CHANGED:
        return f"{stage}/changed"
    if stage is Stage.NORMALIZE:
        classes = example.traits if seen.data else {"W"}
        if kind in HIDING and "W" not in classes:
            return f"{stage}/unknown"
        return f"{stage}/{next((name for name in 'CMW' if name in classes), 'L')}"
    if seen.op.takes_ids:
        return f"{stage}/{'ill-formed' if condition == '?' else _sorts_of_token(seen, spelling)}"
    if condition == A_TIE:
        return f"{stage}/tie"
    if stage is Stage.MERGE and not is_a_wrong_merge(example, stage):
        return f"{stage}/unknown"
    if kind in (Kind.TYPES, Kind.CUT):
        return f"{stage}/{kind.name.lower()}"
    return stage.value


def _sorts_of_token(seen: Observation, spelling: Spelling) -> str:
    """The sorts of token that a wrong decoding needs. Shrinking made the others plain letters."""
    ids = parse_ids(seen.data)
    tokens = [spelling.tokens.get(token_id, b"") for token_id in ids]
    if not spelling.added.isdisjoint(ids) or (len(ids) > 1 and spelling.unknown in ids):
        return ADDED_TOKEN
    if not all(map(well_formed, tokens)) or not spelling.byte_tokens.isdisjoint(ids):
        return "bytes"
    if len(ids) == 1:
        return "prefix" if spelling.prefix and tokens[0].startswith(spelling.prefix) else "token"
    texts = (spelling.text([token_id]).strip() or " " for token_id in ids)
    sorts = ("a" if text.isascii() and text.isalpha() else class_of(text[0]) for text in texts)
    return "".join(sort for sort, _ in groupby(sorts))
