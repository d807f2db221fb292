"""Tell whether a port's wrong merges are those of BPE with ties broken in another way.

A priority queue that compares ranks alone takes equal pairs in an order that depends on its layout.
No edit can predict that order, but each answer is still one that some order gives.
"""

from functools import cache
from itertools import chain, islice, pairwise, product

from tokconform.core.operations import Op, Route
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views.difference import Kind
from tokconform.faults.scope import by_merge_list
from tokref import Tokenizer
from tokref.models.bpe import BPE, NEVER

LONGEST = 20  # bytes of a failure for which every order is tried
LEAST_TRIED, MOST_TRIED = 5, 40  # failures
LEAST_SHARE = 0.75  # of them, which must fit; the rest may be of another bug

Symbols = tuple[str, ...]


def breaks_ties_otherwise(evidence: Evidence, theory: Theory, example: Observation) -> bool:
    """A lost merge can look like a tie once, so the other short wrong merges must fit as well."""
    tokenizer = evidence.tokenizer(theory)
    if not (tokenizer and isinstance(tokenizer.model, BPE) and evidence.op.route is Route.SPECIAL):
        return False
    short = (s for s in (example, *evidence.failures()) if len(s.data) <= LONGEST)
    kinds = ((s, {found.kind for found in evidence.differences(theory, s)}) for s in short)
    tried = [*islice((seen for seen, found in kinds if found == {Kind.RECUT}), MOST_TRIED)]
    # A port may go by a list of merges, which lacks the pairs that only another order meets.
    ways = [*filter(None, [tokenizer, by_merge_list(tokenizer)])]
    fitting = [seen for seen in tried if any(_is_given_by_some_order(way, seen) for way in ways)]
    return example in fitting and len(fitting) >= max(LEAST_TRIED, LEAST_SHARE * len(tried))


def _is_given_by_some_order(tokenizer: Tokenizer, seen: Observation) -> bool:
    model = tokenizer.model
    assert isinstance(model, BPE)

    @cache
    def merged(symbols: Symbols) -> set[Symbols]:
        ranks = [model.rank(left, right) for left, right in pairwise(symbols)]
        if (best := min(ranks, default=NEVER)) == NEVER:
            return {symbols}
        places = (at for at, rank in enumerate(ranks) if rank == best)
        steps = ((*symbols[:n], model.join(*symbols[n : n + 2]), *symbols[n + 2 :]) for n in places)
        return set().union(*map(merged, steps))

    def answers(piece: str) -> list[list[int]]:
        ends = merged(tuple(model.symbols(model.spell(piece))))
        return [model.encode(piece), *(model.ids(list(end)) for end in ends)]

    pieces = tokenizer.split(tokenizer.normalize(seen.data.decode(errors="replace")), True)
    wrap = tokenizer.wrap if seen.op is Op.ENCODE_WRAPPED else list
    return any(wrap([*chain(*ids)]) == seen.got.ids for ids in product(*map(answers, pieces)))
