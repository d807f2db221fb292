"""Ask a port whether a mistake that it makes on one character or token holds for others too."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from random import Random

from tokconform.cases.sweep import choose_probes
from tokconform.cases.tokens import lengthened, showing
from tokconform.core.model import Stage, well_formed
from tokconform.core.operations import parse_ids, spell_ids
from tokconform.diagnose.census import failing_characters, is_of_each_character
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.learn.sets import Membership, widen
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import Traits
from tokconform.faults import Choice, Clue, Over
from tokconform.faults.sets import CHARACTERS, Term, Terms
from tokconform.faults.text.rewrites import text_rewritten
from tokconform.faults.token_sets import Tokens, tokens_of
from tokref import unicode
from tokref.formats import convert
from tokref.models.bpe import BPE
from tokref.unicode import SCALARS

PER_CATEGORY = 2  # characters of each category that are always asked about, beside its ends
SURVEYED_TOKENS = 60
MOST_SUSPECTS = 120  # members of other failures that are asked about
# The theory in which the mistake holds for just these members, or for none.
Template = Callable[[Sequence[int]], Theory]
# For each mistake and kind of example, whether it holds for each member that has been asked about.
Labels = dict[tuple[Choice, Traits], dict[int, bool]]


def widened(
    inquiry: Inquiry,
    clue: Clue,
    alike: Sequence[Choice],
    known_labels: Labels,
    thorough: bool,
) -> Iterator[Proposal]:
    """Each of these mistakes, for the whole set for which the first one holds.

    With `thorough`, a set of characters may be one that has no short description.
    """
    seed, evidence = alike[0], inquiry.evidence
    universe = seed.universe(clue.reference)

    def rest(edit: Choice) -> Theory:
        """The theory without what it says of this mistake for other members."""
        if _is_of_classes(edit):
            olds = {old: old for old in inquiry.related}
        else:
            olds = {old: old.in_its_space for old in inquiry.theory}
        same_rule = (old for old, e in olds.items() if e.members and _rule(e) == _rule(edit))
        return without(inquiry.theory, *same_rule)

    def template(members: Sequence[int]) -> Theory:
        return (*rest(seed), seed.listing(members)) if members else rest(seed)

    labels = known_labels.setdefault((_rule(seed), inquiry.example.traits), {})
    listed = [t.span[0] for t in seed.members or () if t.span and t.span[0] == t.span[1]]
    seeds = [member for member in listed if member not in labels] or listed
    is_text = well_formed(clue.text.encode(errors="surrogateescape"))
    if not seeds or (seed.fault.over is Over.CHARACTERS and not is_text):
        return
    evidence.port.begin_step()
    membership, survey = _membership(inquiry, clue, seed, template, seeds)

    def census(terms: Terms) -> Collection[int] | None:
        return failing_characters(evidence, (*rest(seed), seed.with_members(terms)))

    thorough &= is_of_each_character(seed) and evidence.op.takes_text
    if not (
        terms := widen(universe, membership, labels, seeds, survey, census if thorough else None)
    ):
        return
    in_every_step = _is_of_classes(seed) and not seed.edit[-1].stage
    has_tables = evidence.basis.spelling.prefix or clue.reference.model.byte_level
    akin = _akin(evidence, terms, labels) if in_every_step and has_tables else terms
    for edit in (edit.with_members(akin) for edit in alike):
        yield Proposal((*rest(edit), edit), edit, 1 + (len(akin) > 1 and not _is_of_classes(seed)))
    # In WordPiece, characters of unlike traits are in unlike tables, and so in unlike bugs.
    if akin != terms and not evidence.basis.spelling.prefix:
        yield Proposal((*rest(seed), seed.with_members(terms)), seed.with_members(terms), 2)


def _rule(edit: Choice) -> Choice:
    """Edits that differ only in their sets have the same rule."""
    return edit.listing([0])


def _is_of_classes(edit: Choice) -> bool:
    return edit.fault.over is Over.CHARACTERS and edit.fault.stage is Stage.SPLIT


def _akin(evidence: Evidence, terms: Terms, labels: dict[int, bool]) -> Terms:
    """The terms that have characters of the same trait as the first: slips in one table."""

    def traits(term: Term) -> set[str]:
        holds, trait = CHARACTERS.holds((term,)), evidence.basis.traits.of_character
        return {trait(chr(n)) for n, inside in labels.items() if inside and holds(n)}

    first = traits(terms[0])
    return tuple(term for term in terms if traits(term) & first)


def _membership(
    inquiry: Inquiry, clue: Clue, seed: Choice, template: Template, seeds: list[int]
) -> tuple[Membership, list[int]]:
    """How to ask about members, and those that are asked about in any case."""
    known, explains = inquiry.evidence, inquiry.evidence.explaining(inquiry.theory)
    failures = [seen for seen in inquiry.observations if seen.expected.ok and not explains(seen)]
    if seed.fault.over is Over.CHARACTERS:
        texts = (seen.data if clue.op.takes_text else seen.expected.data for seen in failures)
        survey = surveyed_characters(text.decode(errors="ignore") for text in texts)
        return of_characters(known, clue, template, seed, seeds), survey
    tokens = tokens_of(clue.reference)
    if not clue.op.takes_text:
        survey = surveyed_tokens(tokens, (n for seen in failures for n in parse_ids(seen.data)))
        return of_decoded_tokens(known, clue, template, seeds), survey
    missing = ({*s.expected.ids} - {*(s.got.ids if s.got.ok else ())} for s in failures)
    survey = surveyed_tokens(tokens, (n for ids in missing for n in sorted(ids)))
    if seed.fault.over is Over.TOKENS:
        return of_encoded_tokens(known, clue, template, tokens), survey
    found_whole = getattr(clue.reference.model, "whole_piece", False)
    inside_pieces = found_whole and seed.edit.effect == "unmerged"
    return of_merges(known, clue, template, tokens, inside_pieces), survey


def _by_answers(
    known: Evidence,
    template: Template,
    groups: Iterable[Sequence[int]],
    inputs: Callable[[int], Iterable[bytes]],
) -> dict[int, bool | None]:
    """Each member's inputs are answered as with the mistake, as without it, or neither (None).

    No input of a member may hold another member of its group, which shares one theory with it.
    """
    rest = template([])
    right = known.answering(rest)
    trials: dict[bytes, list[tuple[int, Callable[[Observation], Outcome]]]] = {}
    for group in (group for group in groups if group and known.applies(template(group))):
        mistaken, judge = known.answering(template(group)), known.judging(rest, template(group))
        for member in group:
            for data in (data for data in inputs(member) if mistaken(data) != right(data)):
                trials.setdefault(data, []).append((member, judge))
    outcomes: dict[int, list[Outcome]] = {}
    for seen in known.ask(trials):
        for member, judge in trials[seen.data]:
            outcomes.setdefault(member, []).append(judge(seen))
    return {
        member: False if Outcome.CONTRADICTED in found else all(o.holds for o in found) or None
        for member, found in outcomes.items()
    }


def of_characters(
    known: Evidence, clue: Clue, template: Template, seed: Choice, seeds: list[int]
) -> Membership:
    """Each character takes the place of the seeds in the failure. For a class, in a probe too."""
    probes = choose_probes(known.port.vocabulary)

    def in_failure(char: str) -> str:
        return clue.text.translate(dict.fromkeys(seeds, char))

    def between_letters(char: str) -> str:
        return (BETWEEN_LETTERS % char.encode()).decode()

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
    # Another bug may spoil a probe, and then it shows nothing.
    usable = (
        p for p in (probes.around, between_letters) if None not in asking([p], seeds).values()
    )
    frames += islice(usable, int(_is_of_classes(seed)))
    # If the port does a third thing with a character, that is mostly another bug on top, so it says
    # nothing of the set. But where text is replaced, it is another row of the same table.
    replaces = seed.fault is text_rewritten and not seed.edit[-1].action

    def membership(members: list[int]) -> dict[int, bool]:
        labels = asking(frames, members).items()
        return {n: bool(inside) for n, inside in labels if inside is not None or replaces}

    return membership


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
    known: Evidence, clue: Clue, template: Template, seeds: list[int]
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
    known: Evidence, clue: Clue, template: Template, tokens: Tokens
) -> Membership:
    def inputs(member: int) -> list[bytes]:
        return [_text_for(clue, tokens, member) + b"\nthe" * followed]

    def membership(members: list[int]) -> dict[int, bool]:
        members = [n for n in members if n in clue.reference.spellings]
        labels = _by_answers(known, template, ([n] for n in members), inputs)
        # A token may come only with others, which can be in the set too, and can even get its ID.
        unclear = [n for n, inside in labels.items() if not inside]
        for member, seen in ((n, seen) for n in unclear for seen in known.ask(inputs(n))):
            answers = seen.expected, known.answering(template([member]))(seen.data), seen.got
            rows = [answer.ids for answer in answers if answer.ok]
            if len(rows) == len(answers) and len({*map(len, rows)}) == 1:
                places = (row for row in zip(*rows, strict=True) if row[0] == member)
                labels[member] = any(mistaken == got != member for _, mistaken, got in places)
            elif labels[member] is None:
                labels[member] = seen.got.ok and member not in seen.got.ids
        return {n: bool(inside) for n, inside in labels.items()}

    followed = clue.expected.ok and len(clue.expected.ids) > 1 and clue.got.ok
    return membership


def of_merges(
    known: Evidence, clue: Clue, template: Template, tokens: Tokens, inside_pieces: bool
) -> Membership:
    """A token is lost if it never comes, though its halves do. Otherwise a half may be to blame."""
    reference = clue.reference
    right = known.answering(template([]))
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
        shown = {n: d for n, d in inputs.items() if right(d).ok and n in right(d).ids}
        answers = {seen.data: seen.got for seen in known.ask(shown.values())}
        for member, data in shown.items():
            if (got := answers.get(data)) and (got.ok or len(right(data).ids) == 1):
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
