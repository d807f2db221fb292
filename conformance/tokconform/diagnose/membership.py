"""Ask a port whether a mistake that it makes on one character or token holds for others too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from tokconform.cases.sweep import choose_probes
from tokconform.cases.tokens import lengthened, showing
from tokconform.core.model import Answer
from tokconform.core.operations import parse_ids, spell_ids
from tokconform.diagnose.observations import Observations
from tokconform.diagnose.theory import Theory, same
from tokconform.diagnose.widening import Membership
from tokconform.faults import Clue
from tokconform.faults.sets import CHARACTERS, Term
from tokconform.faults.token_sets import Tokens
from tokref import unicode
from tokref.formats import convert
from tokref.models.bpe import BPE
from tokref.unicode import SCALARS

PER_CATEGORY = 2  # characters of each category that are always asked about, beside its ends
SURVEYED_TOKENS = 60
MOST_SUSPECTS = 120  # members of other failures that are asked about
# The theory in which the mistake holds for just these members, or for none.
Template = Callable[[Sequence[int]], Theory]


def _by_answers(
    known: Observations,
    template: Template,
    groups: Iterable[Sequence[int]],
    inputs: Callable[[int], Iterable[bytes]],
) -> dict[int, bool | None]:
    """Each member's inputs are answered as with the mistake, as without it, or neither (None).

    No input of a member may hold another member of its group, which shares one theory with it.
    """
    without = known.answering(template([]))
    trials: dict[bytes, list[tuple[int, Answer]]] = {}
    for group in (group for group in groups if group and known.applies(template(group))):
        mistaken = known.answering(template(group))
        for member in group:
            for data in inputs(member):
                if (answer := mistaken(data)) != without(data):
                    trials.setdefault(data, []).append((member, answer))
    results: dict[int, set[bool | None]] = {}
    for seen in known.ask(trials):
        for member, answer in trials[seen.data]:
            as_without = False if same(without(seen.data), seen.got) else None
            results.setdefault(member, set()).add(same(answer, seen.got) or as_without)
    return {n: False if False in r else True if r == {True} else None for n, r in results.items()}


def of_characters(
    known: Observations, clue: Clue, template: Template, seeds: list[int], classes: bool
) -> Membership:
    """Each character takes the place of the seeds in the failure. For `classes`, in a probe too."""
    probes = choose_probes(known.experiments.vocabulary)

    def in_failure(char: str) -> str:
        return clue.text.translate(dict.fromkeys(seeds, char))

    def asking(
        frames: Sequence[Callable[[str], str]], members: list[int]
    ) -> dict[int, bool | None]:
        def inputs(member: int) -> Iterator[bytes]:
            for text in (frame(chr(member)) for frame in frames):
                yield (
                    text.encode() if clue.op.takes_text else spell_ids(clue.reference.encode(text))
                )

        framing = {*range(128), *map(ord, clue.text + probes.template)}
        members = [n for n in members if n < CHARACTERS.end and chr(n) in SCALARS]
        alone = ([n] for n in members if n in framing)
        return _by_answers(
            known, template, [*alone, [n for n in members if n not in framing]], inputs
        )

    frames: list[Callable[[str], str]] = [in_failure]
    # Another bug may spoil the probe, and then it shows nothing.
    if classes and None not in asking([probes.around], seeds).values():
        frames.append(probes.around)
    return lambda members: {n: bool(inside) for n, inside in asking(frames, members).items()}


def surveyed_characters(failures: Iterable[str]) -> list[int]:
    """Those that tables often get wrong, some of each category, and those of other failures."""
    rng = Random(0)
    kinds = (Term((name,)) for name in unicode.categories())
    usual = (
        "\xad\u180e\u200b\u200c\u200d\u2060\ufeff\ufffd\u2018\u2019\u201c\u201d\u2013\u2014\u2026"
    )
    suspects = [*dict.fromkeys(ord(c) for text in failures for c in text if not c.isascii())]
    return [
        *map(ord, (*unicode.white_space(), *usual)),
        *range(0x100),
        *(member for kind in kinds for member in CHARACTERS.some(kind, PER_CATEGORY, rng)),
        *suspects[:: len(suspects) // MOST_SUSPECTS + 1],
    ]


def surveyed_tokens(tokens: Tokens, suspects: Iterable[int]) -> list[int]:
    rng, others = Random(0), [*dict.fromkeys(suspects)]
    kinds = (Term((name,)) for name in ("any", "added", "length-1", "ill-formed"))
    some = (member for kind in kinds for member in tokens.some(kind, SURVEYED_TOKENS // 4, rng))
    return [*some, *others[:: len(others) // MOST_SUSPECTS + 1]]


def of_decoded_tokens(
    known: Observations, clue: Clue, template: Template, seeds: list[int]
) -> Membership:
    """Each token takes the place of the seeds in the failure."""
    ids = parse_ids(clue.data)

    def inputs(member: int) -> list[bytes]:
        return [spell_ids(member if n in seeds else n for n in ids)]

    def membership(members: list[int]) -> dict[int, bool]:
        members = [n for n in members if n in clue.reference.spellings]
        groups = [*([n] for n in members if n in ids), [n for n in members if n not in ids]]
        return {n: bool(v) for n, v in _by_answers(known, template, groups, inputs).items()}

    return membership


def _text_for(clue: Clue, tokens: Tokens, member: int) -> bytes:
    """An input whose right IDs hold the token, if one can be found."""
    return showing(clue.reference, member, tokens.bytes_of(member)).encode()


def of_encoded_tokens(
    known: Observations, clue: Clue, template: Template, tokens: Tokens
) -> Membership:
    def inputs(member: int) -> list[bytes]:
        return [_text_for(clue, tokens, member) + b"\nthe" * followed]

    def membership(members: list[int]) -> dict[int, bool]:
        members = [n for n in members if n in clue.reference.spellings]
        labels = _by_answers(known, template, ([n] for n in members), inputs)
        # A part of a character comes with other tokens, which may be in the set as well.
        unclear = [n for n, inside in labels.items() if inside is None]
        for member, seen in ((n, seen) for n in unclear for seen in known.ask(inputs(n))):
            labels[member] = seen.got.ok and member not in seen.got.ids
        return {n: bool(inside) for n, inside in labels.items()}

    followed = clue.expected.ok and len(clue.expected.ids) > 1 and clue.got.ok
    return membership


def of_merges(
    known: Observations, clue: Clue, template: Template, tokens: Tokens, inside_pieces: bool
) -> Membership:
    """A token is lost if it never comes, though its halves do. Otherwise a half may be to blame."""
    reference = clue.reference
    without = known.answering(template([]))
    comes: dict[int, bool | None] = {}

    def halves(member: int) -> list[int]:
        model, spelling = reference.model, reference.spellings[member]
        pair = convert.last_merge(model, spelling) if isinstance(model, BPE) else None
        return [model.vocab[half] for half in pair or () if half in model.vocab]

    def find_out(members: list[int]) -> None:
        inputs = {n: _text_for(clue, tokens, n) for n in members if n not in comes}
        if inside_pieces:
            inputs = {n: lengthened(data.decode()).encode() for n, data in inputs.items() if data}
        comes.update(dict.fromkeys(n for n in members if n not in comes))
        shown = {n: d for n, d in inputs.items() if without(d).ok and n in without(d).ids}
        answers = {seen.data: seen.got for seen in known.ask(shown.values())}
        for member, data in shown.items():
            if (got := answers.get(data)) and (got.ok or len(without(data).ids) == 1):
                comes[member] = got.ok and member in got.ids
        if absent := [n for n in inputs if comes[n] is False]:
            find_out([half for member in absent for half in halves(member)])

    def membership(members: list[int]) -> dict[int, bool]:
        find_out([n for n in members if n in reference.spellings])
        return {
            n: not came
            for n, came in comes.items()
            if came or (came is False and all(comes.get(half) is not False for half in halves(n)))
        }

    return membership
