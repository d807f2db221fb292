"""Bring the theories of all operations together, so that one bug has one name, and an exact one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from tokconform.cases.tokens import showing
from tokconform.core.model import well_formed
from tokconform.core.operations import DERIVED_OPS, ID_LIST, Op, parse_ids
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.observations import spread
from tokconform.diagnose.search import TheorySearch
from tokconform.diagnose.theory import Observation, imitation_of, same, without
from tokconform.faults import Choice
from tokconform.faults.fault import Over
from tokconform.faults.sets import WRITTEN_SET
from tokconform.faults.token_sets import tokens_of

WITNESSES, WITNESS_BYTES = 12, 3000  # failures of one operation that are put to its siblings
LEAST_HELD = 0.7  # of those, which a sibling must share to have the same cause
OVERLAP = 0.75  # of the tokens that each of two causes spoils, which the other must spoil too


def withdraw_corners(searches: Iterable[TheorySearch]) -> bool:
    """Take back each corner beside which failures of its own kind stay unexplained."""
    corners = [
        choice
        for search in searches
        for choice, origin in search.origins.items()
        if choice in search.corners and choice in search.theory and choice not in search.settled
        and any(lead.kind == origin.kind for lead in search.leads)
    ]  # fmt: skip
    for search in searches:
        for choice in filter(search.theory.__contains__, corners):
            search.withdraw(choice)
    return bool(corners)


def unify(searches: Sequence[TheorySearch]) -> bool:
    """Where the cause found for one operation does as well for an earlier one, it serves both."""
    before = [search.theory for search in searches]
    for later in reversed(searches):
        for choice in later.theory:
            for name in (choice, *later.twins.get(choice, [])):
                earlier = (s for s in searches if s is not later and name not in s.theory)
                if [s for s in earlier if _replace_by(s, name, later)] and name != choice:
                    later.theory = tuple(name if c == choice else c for c in later.theory)
                    del later.twins[choice]
                    break
    return before != [search.theory for search in searches]


def _replace_by(search: TheorySearch, new: Choice, source: TheorySearch) -> bool:
    known = search.known
    for old in search.theory:
        if old in source.theory or old in search.settled:
            continue
        theory = tuple(new if choice == old else choice for choice in search.theory)
        if known.applies(theory) and known.agree(search.theory, theory):
            search.theory = theory
            search.twins.pop(old, None)
            return True
    return False


def twins_of(searches: Iterable[TheorySearch], choice: Choice) -> list[Choice]:
    """The faults that no operation tells from this one."""
    holding = [search for search in searches if choice in search.theory]
    twins = dict.fromkeys(twin for search in holding for twin in search.twins.get(choice, []))
    return [
        twin
        for twin in twins
        if all(s.known.agree(s.theory, (*without(s.theory, choice), twin)) for s in holding)
    ]


def scoped(experiments: Experiments, searches: Mapping[Op, TheorySearch], choice: Choice) -> Choice:
    """The cause, held to the operations that have it if the port offers others that do not."""
    holding = [search for search in searches.values() if choice in search.theory]
    if any(choice in search.settled for search in holding) or choice.scope.ops:
        return choice
    reference, offered = experiments.vocabulary.reference, experiments.session.target.ops
    witnesses = [
        (search.op, seen) for search in holding for seen in _witnesses(search, choice)
    ]  # fmt: skip
    having, lacking = [search.op for search in holding], False
    for op in (op for op in offered if op not in (*having, *DERIVED_OPS)):
        # An operation that no case has failed may not have met the other causes either.
        rest = searches[op].theory if op in searches else without(holding[0].theory, choice)
        mistaken, right = imitation_of(reference, (*rest, choice)), imitation_of(reference, rest)
        if not (mistaken and right):
            continue
        inputs = dict.fromkeys(data for of, seen in witnesses for data in _as_input(of, seen, op))
        telling = [data for data in inputs if mistaken.answer(op, data) != right.answer(op, data)]
        experiments.renew()
        answers = [seen for seen in experiments.observe_all(op, telling) if seen.verdict.judges]
        refuted = op in searches and choice in searches[op].refuted
        # Another bug may spoil a few of the answers.
        held = sum(same(mistaken.answer(op, seen.data), seen.got) for seen in answers)
        if refuted or held < LEAST_HELD * len(answers):
            lacking = True
        elif answers:
            having.append(op)
    ops = tuple(op for op in Op if op in having)
    return choice._replace(scope=choice.scope._replace(ops=ops)) if lacking else choice


def _witnesses(search: TheorySearch, choice: Choice) -> list[Observation]:
    failures = [*search.known.borne_out(search.theory, without(search.theory, choice))]
    shortest = min((len(seen.data) for seen in failures), default=0)
    return spread(failures, WITNESSES, WITNESS_BYTES + 2 * shortest)


def _as_input(of: Op, seen: Observation, op: Op) -> Iterator[bytes]:
    """What puts the same text or tokens through another operation."""
    if of.takes is op.takes:
        yield seen.data
    elif of.gives_ids and op.takes is ID_LIST:
        yield seen.expected.payload
    elif of.takes is ID_LIST and op.takes_text and well_formed(seen.expected.data):
        yield seen.expected.data


def one_finding_each(searches: Sequence[TheorySearch]) -> dict[Choice, Choice]:
    """For each cause, the one whose finding tells of it: the first of those that are one bug."""
    told: dict[Choice, Choice] = {}
    for search in searches:
        for choice in (choice for choice in search.theory if choice not in told):
            same_bug = (
                other
                for other in told
                if _only_beside(search, choice, other)
                or any(_same_tokens(s, other, search, choice) for s in searches)
            )
            told[choice] = next((told[other] for other in same_bug), choice)
    return told


def _only_beside(search: TheorySearch, choice: Choice, other: Choice) -> bool:
    """Whether it is an edit of the same kind, and is needed only where the other is needed too."""
    if choice.fault is not other.fault or other not in search.theory:
        return False
    fits_alone = search.known.fitting(without(search.theory, other))
    return not any(map(fits_alone, _witnesses(search, choice)))


def _same_tokens(
    encoder: TheorySearch, first: Choice, decoder: TheorySearch, second: Choice
) -> bool:
    """Whether a cause in encoding and one in decoding spoil the same tokens: one bad table."""
    if not (encoder.op.gives_ids and decoder.op.takes is ID_LIST and first in encoder.theory):
        return False
    reference = decoder.known.reference
    if not reference or not {first.fault.over, second.fault.over} & {Over.TOKENS, Over.MERGES}:
        return False
    if (sets := WRITTEN_SET.findall(first.value)) and sets == WRITTEN_SET.findall(second.value):
        return True
    if not (encoder.known.applies((first,)) and decoder.known.applies((second,))):
        return False
    encoded, misencoded = encoder.known.answering(()), encoder.known.answering((first,))
    decoded, misdecoded = decoder.known.answering(()), decoder.known.answering((second,))
    texts = [s.data for s in _witnesses(encoder, first)]
    lists = [encoded(text).payload for text in texts if misencoded(text) != encoded(text)]
    ids = {n for s in _witnesses(decoder, second) for n in parse_ids(s.data)[:WITNESSES]}
    spoiled = [n for n in sorted(ids) if misdecoded(b"%d" % n) != decoded(b"%d" % n)]
    shown = (showing(reference, n, tokens_of(reference).bytes_of(n)).encode() for n in spoiled)
    both_ways = [
        [misdecoded(data) != decoded(data) for data in lists],
        [misencoded(text) != encoded(text) for text in shown if text],
    ]
    return all(way and sum(way) >= OVERLAP * len(way) for way in both_ways)
