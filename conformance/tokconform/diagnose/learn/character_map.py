"""Learn what a port does in place of SentencePiece's character map.

Many ports apply NFKC and two lists of their own: characters to delete, and characters that are
spaces. Those parts make up for each other, so no one of them can be found without the rest.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice, pairwise

from tokconform.core.model import Stage
from tokconform.diagnose.census import failing_characters
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.learn.membership import surveyed_characters
from tokconform.diagnose.learn.sets import widen
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.variations import SPACINGS
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.faults import Choice, Clue, candidates
from tokconform.faults.sets import CHARACTERS, Terms
from tokconform.faults.text.character_map import WIDE_TILDE
from tokconform.faults.text.own_normalizer import WHEN, Listed, OwnNormalizer, own_normalizer
from tokconform.faults.text.space_marks import space_marks
from tokref import unicode
from tokref.normalize import SPACE_MARK
from tokref.unicode import SCALARS, forms

NFKC = Choice.of(own_normalizer, OwnNormalizer(unicode.VERSIONS[-1]))
FATES = {"deleted": b"", "spaces": b" "}  # what stands in the place of each list's characters
MOST_MISSED = 3  # surveyed characters that neither NFKC nor a list accounts for


def proposals(inquiry: Inquiry) -> Iterator[Proposal]:
    evidence = inquiry.evidence
    if not evidence.applies((NFKC,)):
        return
    members = [*surveyed_characters([]), *_new_in_each_version(), ord(WIDE_TILDE)]
    survey = _between_letters(evidence, members)
    rest = without(inquiry.theory, *_about_characters(evidence, inquiry.theory, survey.values()))

    def theory(own: OwnNormalizer) -> Theory:
        return (*rest, Choice.of(own_normalizer, own))

    def missed(own: OwnNormalizer) -> list[int]:
        answer = evidence.answering(theory(own))
        listed = [answer(BETWEEN_LETTERS % fate) for fate in FATES.values()]
        return [n for n, seen in survey.items() if seen.got not in (answer(seen.data), *listed)]

    own = min(map(OwnNormalizer, unicode.VERSIONS), key=lambda own: len(missed(own)))
    if len(missed(own)) > MOST_MISSED:
        return
    own = _with_lists(evidence, own, theory, [*survey])
    if _takes_a_mark_for_a_space(evidence):
        own = replace(own, spaces=own.spaces | Listed.of(SPACE_MARK))
    marks = _other_marks(evidence, theory(own))
    kept = [old for old in rest if not (marks and old.fault is space_marks)]
    for edit in (Choice.of(own_normalizer, replace(own, when=when)) for when in WHEN):
        yield Proposal((*kept, *marks, edit), edit)


def _other_marks(evidence: Evidence, theory: Theory) -> Theory:
    """The port's own rule for spaces, if it has one. Without the map, that decides on ▁ too."""
    reference = evidence.port.vocabulary.require_reference("Naming a cause")
    asked, varied = evidence.ask(map(str.encode, SPACINGS)), evidence.tokenizer(theory) or reference
    predict, others = evidence.predicting(theory), [e for e in theory if e.fault is not space_marks]
    cases = tuple(Clue(reference, varied, s.op, s.data, predict(s), s.got) for s in asked)
    wrong = [replace(case, others=cases) for case in cases if case.expected != case.got]
    edits = candidates(wrong[0], [space_marks]) if wrong else ()
    fitting = (edit for edit in edits if all(map(evidence.explaining((*others, edit)), asked)))
    return tuple(islice(fitting, 1))


def _takes_a_mark_for_a_space(evidence: Evidence) -> bool:
    """Between two letters a ▁ is like a space in any case, so it is tried in other places."""
    texts = [text for text in SPACINGS if SPACE_MARK in text]
    marked, spaced = (
        evidence.port.observe_all(
            evidence.op, (t.replace(SPACE_MARK, char).encode() for t in texts)
        )
        for char in (SPACE_MARK, " ")
    )
    return all(one.got == other.got for one, other in zip(marked, spaced, strict=True))


def _with_lists(
    evidence: Evidence,
    plain: OwnNormalizer,
    theory: Callable[[OwnNormalizer], Theory],
    survey: list[int],
) -> OwnNormalizer:
    answer, own = evidence.answering(theory(plain)), plain

    def membership(fate: bytes, members: list[int]) -> dict[int, bool]:
        """A character is left out if NFKC alone gives it that fate."""
        listed, asked = answer(BETWEEN_LETTERS % fate), _between_letters(evidence, members)
        return {n: seen.got == listed for n, seen in asked.items() if answer(seen.data) != listed}

    def census(name: str, terms: Terms) -> Collection[int] | None:
        return failing_characters(evidence, theory(own.with_list(name, terms)))

    for name, fate in FATES.items():
        evidence.port.begin_step()
        holds = partial(membership, fate)
        seeds = [member for member, inside in holds(survey).items() if inside]
        terms = seeds and widen(CHARACTERS, holds, {}, seeds, survey, partial(census, name))
        own = own.with_list(name, terms or ())
    return own


def _between_letters(evidence: Evidence, members: list[int]) -> dict[int, Observation]:
    chars = (chr(n) for n in members if n < CHARACTERS.end and chr(n) in SCALARS)
    inputs = {BETWEEN_LETTERS % c.encode(): ord(c) for c in chars if c != SPACE_MARK}
    return {inputs[seen.data]: seen for seen in evidence.ask(inputs) if seen.got.ok}


def _about_characters(
    evidence: Evidence, theory: Theory, survey: Collection[Observation]
) -> Iterator[Choice]:
    """The earlier edits that may be parts of this mistake, since they change some characters."""
    for edit in theory:
        if not evidence.applies((edit, NFKC)):  # It has taken the map away already.
            yield edit
        elif evidence.basis.stage_of(edit) in (Stage.NORMALIZE, Stage.SPLIT):
            right, varied = evidence.answering(()), evidence.answering((edit,))
            acts = any(right(seen.data) != varied(seen.data) for seen in survey)
            if acts and all(right(text) == varied(text) for text in (b"a b", b" a  b ")):
                yield edit


@cache
def _new_in_each_version() -> list[int]:
    """For each version of Unicode, a few characters that its NFKC is the first to change."""
    added = (
        unicode.category("Cn", older) - unicode.category("Cn", version)
        for older, version in pairwise(unicode.VERSIONS)
    )
    changed = ([c for c in chars if forms.normalize_plainly("NFKC", c) != c] for chars in added)
    return [ord(char) for chars in changed for char in chars[:: len(chars) // 4 + 1]]
