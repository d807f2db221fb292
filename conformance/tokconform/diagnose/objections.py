"""A wrong name is worse than none: the evidence against keeping a fault in a theory."""

from collections.abc import Mapping, Sequence

from tokconform.diagnose.explain import SHORT
from tokconform.diagnose.observations import Observations
from tokconform.diagnose.theory import Theory, resized, size_of, without
from tokconform.faults import Choice

FAILING_SHARE = 4  # a port that fails on one request in so many bears out any fault that fails
LIMIT_MARGIN = 8  # a limit is pinned if one that is this much lower would answer otherwise
LEAST_LIMIT = 4
# Where a fault changes the prediction and the port is wrong in some third way, that may be another
# bug. But the fault must be borne out this many times as often, or else the third way is the rule.
SUPPORT, SUPPORT_IF_INFERRED = 2, 4
SUPPORT_FOR_A_LIMIT = 5
# In a port with several causes and more still unexplained, one of those may cancel a fault now and
# then. To drop it for that would leave its failures to refute the other causes, one after another.
MANY_OTHERS, SUPPORT_IF_CANCELLED = 2, 100


def objections(
    known: Observations,
    theory: Theory,
    choice: Choice,
    tests_of_limits: Mapping[int, Sequence[bytes]],
    settled: bool,
    suspected: bool,
) -> int:
    """How many observations speak against it. Only a contradiction drops a settled fault."""
    rest = without(theory, choice)
    misfits = known.misfits(theory)
    with_it, without_it, fits_rest = (
        known.predicting(theory),
        known.predicting(rest),
        known.fitting(rest),
    )
    bearing = [seen for seen in misfits if with_it(seen) != without_it(seen)]
    contradicting = sum(seen.got == seen.expected or fits_rest(seen) for seen in bearing)
    borne_out = [*known.borne_out(theory, rest)] if misfits else []
    among_many = len(rest) >= MANY_OTHERS and len(misfits) - len(bearing) > contradicting
    if among_many and len(borne_out) >= SUPPORT_IF_CANCELLED * contradicting:
        contradicting = 0
    if contradicting or settled:
        return contradicting
    errors = sum(not seen.got.ok for seen in misfits)
    if FAILING_SHARE * errors > len(known) and not any(seen.got.ok for seen in borne_out):
        return errors
    if choice.fault.sized:  # it must account for the whole of what happens at that length
        size = size_of(choice)
        lower = resized(choice, max(size - LIMIT_MARGIN, LEAST_LIMIT))
        if not suspected and size > LEAST_LIMIT and known.agree(theory, (*rest, lower)):
            return 1
        tests = set(tests_of_limits.get(size, ()))
        against = len({*bearing, *(seen for seen in misfits if seen.data in tests)})
        return against if len(borne_out) < SUPPORT_FOR_A_LIMIT * against else 0
    # A long input meets many bugs, so only those about as short as the fault's own count.
    limit = max(SHORT, 4 * min((len(seen.data) for seen in borne_out), default=0))
    against, borne = (sum(len(s.data) <= limit for s in side) for side in (bearing, borne_out))
    return against if borne < (SUPPORT_IF_INFERRED if choice.inferred else SUPPORT) * against else 0
