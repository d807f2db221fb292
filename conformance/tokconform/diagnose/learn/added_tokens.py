"""Read the port's list of added tokens from its answer for each of them.

One token too few in a list also moves all that follow it. Token by token, that would take a search
for each, and an edit of the text that breaks their spellings would seem simpler than the list.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from tokconform.core.model import Stage, Verdict
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.variations import SPECIAL_ELSEWHERE
from tokconform.diagnose.views.difference import Kind
from tokconform.faults import FAULTS, Choice, Fault
from tokconform.faults.added.table import AddedList, added_list
from tokconform.faults.edits import unwrapped
from tokconform.faults.sets import MOST_TERMS_SAID
from tokconform.faults.values import NamedToken, Renumbering, Several
from tokref.added import AddedToken

# Each of these tells one way in which a list can differ.
OF_ONE_PART = [
    FAULTS[name] for name in ("added-token-missing", "special-id-wrong", "special-invented")
]
NUMBERS_BEYOND = 3  # A port may have so many more of a numbered series of tokens.


def proposals(inquiry: Inquiry, rivals: Sequence[Proposal]) -> Iterator[Proposal]:
    """The port's list, unless one of the rivals already says what becomes of each token."""
    evidence = inquiry.evidence
    is_of_a_token = inquiry.stage is Stage.ADDED_TOKENS
    is_of_a_token |= inquiry.example.difference.kind is Kind.NO_SUCH_ID
    if not (is_of_a_token and evidence.op in (Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED)):
        return
    added = sorted(evidence.port.vocabulary.added, key=lambda token: token.id)
    spellings = [*_known_so_far(inquiry), *SPECIAL_ELSEWHERE, *_continued(added)]
    evidence.port.begin_step()
    asked = evidence.try_out(map(str.encode, [*(token.content for token in added), *spellings]))
    theories = (inquiry.theory, *(rival.theory for rival in rivals))
    if any(all(map(evidence.explaining(theory), asked)) for theory in theories):
        return
    own = _ports_list(evidence, added, inquiry.ask(seen.data for seen in asked))
    for edit, replaced in _edits(own):
        yield Proposal((*(old for old in inquiry.theory if old.fault not in replaced), edit), edit)


def _edits(own: AddedList) -> Iterator[tuple[Choice, list[Fault]]]:
    """Each bug of the list, with the faults whose earlier edits it replaces.

    Tokens that move because another is missing or is put among them are one bug with it. Otherwise
    each part is a bug of its own, so that a user can accept extra tokens and still see a wrong ID.
    """
    fills_a_gap = any(run.wrong in own.missing for run in own.moved)
    makes_room = any(run.first <= new.id <= run.last for run in own.moved for new in own.invented)
    # The words of added-token-missing give every ID, while those of added-list give the first few.
    is_long = len(own.missing) > MOST_TERMS_SAID
    if fills_a_gap or makes_room or is_long:
        yield Choice.of(added_list, own), [*OF_ONE_PART, added_list]
        return
    parts = zip(OF_ONE_PART, (own.missing, own.moved, own.invented), strict=True)
    yield from ((Choice.of(fault, part), [fault]) for fault, part in parts if part)


def _ports_list(evidence: Evidence, added: list[AddedToken], asked: list[Observation]) -> AddedList:
    failures = (seen for seen in asked if seen.verdict is Verdict.WRONG)
    reference = evidence.port.vocabulary.require_reference("Naming a cause")
    wrong = {s.data.decode(): unwrapped(reference, s.op, s.got.ids) for s in failures}
    given = [(token, wrong.pop(token.content)) for token in added if token.content in wrong]
    whole = {text: ids[0] for text, ids in wrong.items() if len(ids) == 1}
    return AddedList(
        Several(token.id for token, ids in given if len(ids) > 1),
        Several(_runs([(token.id, ids[0]) for token, ids in given if len(ids) == 1])),
        Several(
            NamedToken(text, n) for text, n in whole.items() if n != evidence.basis.spelling.unknown
        ),
    )


def _known_so_far(inquiry: Inquiry) -> Iterator[str]:
    """The added tokens under the theory, which has those that earlier edits have made up."""
    varied = inquiry.evidence.tokenizer(inquiry.theory)
    return (token.content for token in (varied.added if varied else ()))


def _continued(added: list[AddedToken]) -> Iterator[str]:
    """The next few spellings of each numbered series, such as the reserved tokens."""
    last: dict[tuple[str, str], int] = {}
    for token in added:
        if found := re.fullmatch(r"(\D+)(\d+)(\D+)", token.content):
            last[found[1], found[3]] = max(last.get((found[1], found[3]), 0), int(found[2]))
    for (start, end), number in last.items():
        yield from (f"{start}{number + 1 + more}{end}" for more in range(NUMBERS_BEYOND))


def _runs(moves: list[tuple[int, int]]) -> Iterator[Renumbering]:
    """`moves` has each right ID with the port's. Neighbours that move equally far are one run."""
    for _, run in groupby(enumerate(moves), lambda row: (row[1][0] - row[0], row[1][1] - row[0])):
        (first, wrong), *rest = (move for _, move in run)
        yield Renumbering(first, first + len(rest), wrong)
