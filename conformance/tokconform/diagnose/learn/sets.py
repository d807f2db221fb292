"""From one character or token that the port treats wrongly to the whole set of them.

The port is asked about single members. The shortest description that fits the answers is then put
to the test, inside it, at its edges and just outside it, until a round of tests changes nothing.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import reduce
from itertools import combinations, islice
from operator import and_, or_
from random import Random

from tokconform.faults.sets import Term, Terms, Universe

MOST_ROUNDS = 14  # enough to find both ends of a range among a million members
MOST_TERMS = 10  # a set that needs more is no table with a slip, but a sign of some other mistake
# A table that was typed in by hand has no short description. Its members are found by a census,
# and it may have many terms.
MOST_TERMS_OF_A_TABLE, MOST_CENSUSES = 200, 3
PER_FEATURE = 6  # members that are asked about for each feature of the first one
INSIDE, OUTSIDE = 40, 12  # members that test a term, and each of its surroundings
# A range may be only the known part of a set that two features describe.
FEW_RANGES = 2  # ranges of each round for which such pairs of features are sought
MOST_RIVALS = 4  # pairs that are tried for one range
MOST_COMPARED = 600  # members known to be outside the set, none of which a pair may describe
NEIGHBOURS = (1, 2, 3, 8, 32, 256, 4096)  # distances at which a range's ends are first sought
# The length of a description. A single member is the shortest, and a range the least likely.
FEATURE_COST, MEMBER_COST, RANGE_COST = 10, 9, 15

# Whether each member is in the set, as far as the port's answers show. Others are left out.
Membership = Callable[[list[int]], Mapping[int, bool]]
# All the members on which the port does not behave as it would with this set, if they can be found.
Census = Callable[[Terms], Collection[int] | None]


def widen(
    universe: Universe,
    membership: Membership,
    labels: dict[int, bool],
    seeds: list[int],
    survey: Iterable[int],
    census: Census | None,
) -> Terms | None:
    """The set that holds the seeds, or None if it has no short description. `labels` grows.

    With a `census`, a long description will do.
    """
    rng = Random(seeds[0])
    asked = set(labels)

    def ask(members: Iterable[int]) -> None:
        new = [member for member in dict.fromkeys(members) if member >= 0 and member not in asked]
        asked.update(new)
        labels.update(membership(new))

    ask(seeds)
    labels.update({seed: True for seed in seeds if seed not in labels})
    if not any(labels[seed] for seed in seeds):
        return None
    surveyed: set[str] = set()

    def kin(member: int) -> Iterator[int]:
        yield from (member + sign * step for step in NEIGHBOURS for sign in (1, -1))
        for feature in universe.features_of(member):
            if feature not in surveyed:
                surveyed.add(feature)
                yield from universe.some(Term((feature,)), PER_FEATURE, rng)

    tested: set[Term] = set()

    def described(most_terms: int) -> Terms | None:
        terms = describe(universe, labels, first, most_terms)
        return terms if len(terms) <= most_terms else None

    first = next(seed for seed in seeds if labels[seed])
    ask([*kin(first), *survey])
    new: list[Term] = []
    for _ in range(MOST_ROUNDS):
        terms = described(MOST_TERMS)
        if not (new := [term for term in terms or () if term not in tested]):
            break
        tested.update(new)
        lone = (t.span[0] for t in new if t.span and not t.features and t.span[0] == t.span[1])
        ask([member for alone in lone for member in kin(alone)])
        ranges = [term.span[0] for term in new if term.span][:FEW_RANGES]
        rivals = (rival for start in ranges for rival in _rivals(universe, labels, start))
        ask([member for rival in rivals for member in universe.some(rival, PER_FEATURE, rng)])
        ask([member for term in new for member in _tests(universe, labels, term, rng)])
    if not census:
        return None if new else terms
    terms = described(MOST_TERMS_OF_A_TABLE)
    for _ in range(MOST_CENSUSES):
        if not (terms and (missed := census(terms))) or asked.issuperset(missed):
            break
        ask(missed)
        terms = described(MOST_TERMS_OF_A_TABLE)
    return terms


def _tests(
    universe: Universe, labels: Mapping[int, bool], term: Term, rng: Random
) -> Iterator[int]:
    yield from universe.some(term, INSIDE, rng)
    for wider in universe.wider(term):
        yield from universe.some(wider, OUTSIDE, rng)
    if term.span:
        low, high = term.span
        holds = universe.holds((Term(term.features),))
        outside = [member for member, inside in labels.items() if not inside and holds(member)]
        below = max((member for member in outside if member < low), default=-1)
        above = min((member for member in outside if member > high), default=universe.end)
        for gap in ((below + 1, low - 1), (high + 1, above - 1)):
            yield from (
                universe.some(Term(term.features, gap), OUTSIDE, rng) if gap[0] <= gap[1] else ()
            )


def _rivals(universe: Universe, labels: Mapping[int, bool], member: int) -> Iterator[Term]:
    """Two features may describe the members of a range, and others far from it as well."""
    outside = [other for other, inside in labels.items() if not inside][:MOST_COMPARED]
    having = {f: {*filter(universe.test(f), outside)} for f in universe.features_of(member)}
    pairs = (pair for pair in combinations(having, 2) if not having[pair[0]] & having[pair[1]])
    return map(Term, islice((pair for pair in pairs if all(map(having.get, pair))), MOST_RIVALS))


def describe(universe: Universe, labels: Mapping[int, bool], first: int, most_terms: int) -> Terms:
    """Few terms that hold all that is known to be in the set, and nothing known not to be.

    If that takes more than `most_terms`, it stops after one more.
    """
    members = sorted(labels)  # a set of them is an integer, with one bit for each
    masks: dict[str, int] = {}

    def mask(test: Callable[[int], bool]) -> int:
        return int("".join("01"[test(member)] for member in reversed(members)), 2)

    left = mask(labels.__getitem__)
    everything = (1 << len(members)) - 1
    outside = everything & ~left

    def options(place: int) -> Iterator[tuple[int, int, Term]]:
        """Each term that holds this member: what else it holds, and its cost."""
        features = universe.features_of(members[place])
        masks.update({f: mask(universe.test(f)) for f in features if f not in masks})
        for count in range(3):
            for some in combinations(features, count):
                held = reduce(and_, map(masks.__getitem__, some), everything)
                if not (wrong := held & outside) and some:
                    yield held, FEATURE_COST * count, Term(some)
                elif count < 2 and all(map(universe.goes_with_a_range, some)):
                    # The range runs from the first to the last member between two that are outside.
                    below = (wrong & ((1 << place) - 1)).bit_length()
                    above = wrong >> place << place
                    held &= ((above & -above) - 1 if above else everything) >> below << below
                    span = members[(held & -held).bit_length() - 1], members[held.bit_length() - 1]
                    cost = RANGE_COST if span[0] != span[1] else MEMBER_COST
                    yield held, FEATURE_COST * count + cost, Term(some, span)

    found: list[tuple[Term, int]] = []
    place = members.index(first)
    while left and len(found) <= most_terms:
        held, _, term = max(options(place), key=lambda o: ((o[0] & left).bit_count(), -o[1]))
        found.append((term, held))
        left &= ~held
        place = (left & -left).bit_length() - 1
    if left:
        return tuple(term for term, _ in found)
    # A range is cut down to what no other term holds.
    for at, (term, held) in enumerate(found):
        others = reduce(or_, (other for n, (_, other) in enumerate(found) if n != at), 0)
        if not (own := held & ~others):
            found[at] = Term(), 0
        elif term.span:
            low, high = (own & -own).bit_length() - 1, own.bit_length()
            span = members[low], members[high - 1]
            features = term.features if span[0] != span[1] else ()
            found[at] = Term(features, span), (held & ((1 << high) - 1)) >> low << low
    return tuple(term for term, held in found if held)
