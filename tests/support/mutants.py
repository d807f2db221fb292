"""Faults made by machine: seeded mutants of the reference, which no catalogue lists."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from support.harness import Restartable, bench_for, check, first_catch, home, named, replay_differs
from tokconform.cases.builtin import CORPORA
from tokconform.cases.lengths import PIECES, document
from tokconform.cases.sweep import CANDIDATES
from tokconform.core.model import Level
from tokconform.faults.edits import in_model, on_ids, on_input, override, reclassing
from tokconform.faults.fault import fail
from tokconform.faults.models.bpe import greedy_longest_match, ties_rightmost
from tokconform.vocabularies import open_vocabulary
from tokref import Tokenizer, VocabularyError
from tokref.formats import convert
from tokref.models.bpe import NEVER
from tokref.patterns import families
from tokref.patterns.pattern import partition
from tokref.unicode import SCALARS, CharSet
from tokref.unicode.charset import END

VOCABULARIES = ("gpt2", "cl100k_base", "o200k_base", "pythia")
# Every class that a pattern knows, with each ASCII character that it names.
ALPHABET = "astrevmldAS1 \n\r\t'./中\u0301\u017f"


class Mutant(NamedTuple):
    about: str
    tokenizer: object
    first: tuple[str, ...]  # corpora to try first, which saves time and changes no result
    harmless: Callable[[], bool] = lambda: False
    telling: Sequence[str] = ()  # texts at the edges of its mistake, on which a name is tested


def reclassed(t: Tokenizer, rng: random.Random) -> Mutant:
    """A range of one class, a part of one, or one of its edges, moved to another class."""
    kinds = [kind & SCALARS for kind in t.splitters[0].pattern.kinds if len(kind) > 10]
    right, wrong = rng.sample(kinds, 2)
    start, stop = rng.choice(right.spans())
    inner = sorted(rng.randrange(start, stop) for _ in range(2))
    first, last = rng.choice([(start, stop - 1), (start, start), (stop - 1, stop - 1), inner])
    chars, like = CharSet.between(first, last), chr(wrong.edges[-1] - 1)
    mutant = reclassing(t, chars, like)

    def harmless() -> bool:
        # Letter against number: a boundary moves only at the character's own edges, so an answer
        # can change only if some token holds a part of it together with a neighbour's part.
        only_edges = all(
            t.encode(text) == mutant.encode(text)
            for char in chars
            for text in (f"\n\n{char}'s", f"  {char}  1", f"\n{char}1000")
        )
        others = right | wrong
        return only_edges and not _joins(t, chars, others) and not _joins(t, others, chars)

    about = f"U+{first:04X}..U+{last:04X} like U+{ord(like):04X}"
    points = {first - 1, first, last, last + 1, *(rng.randint(first, last) for _ in range(20))}
    near = [chr(point) for point in sorted(points) if 0 <= point < END and chr(point) in SCALARS]
    telling = [frame.replace("@", char) for char in near for frame in ("@", *CANDIDATES)]
    return Mutant(about, mutant, ("sweep",), harmless, telling)


@cache
def _edges(t: Tokenizer) -> set[tuple[bytes, bytes]]:
    """What tokens hold of the two characters at each edge between characters."""
    found = set()
    for token_id in t.model.vocab.values():
        token = t.token_bytes(token_id)
        starts = {0, len(token), *(n for n, byte in enumerate(token) if not 0x80 <= byte < 0xC0)}
        found |= set(pairwise(token[a:b] for a, b in pairwise(sorted(starts))))
    return found


@cache
def _fragments(chars: CharSet) -> set[bytes]:
    encoded = (char.encode() for char in chars & SCALARS)
    return {
        part for data in encoded for n in range(len(data)) for part in (data[n:], data[: n + 1])
    }


def _joins(t: Tokenizer, left: CharSet, right: CharSet) -> bool:
    """Whether any token could span an edge between these classes."""
    before, after = _fragments(left), _fragments(right)
    return any(a in before and b in after for a, b in _edges(t))


ELEMENT = re.compile(r"\\p\{\w+\}|\\.|\{\d,\d\}|\(\?[i]?[:!=]|.", re.DOTALL)
SWAPS = {
    "+": ("", "*", "{1,2}", "+?"), "*": ("", "+", "?"), "?": ("", "*"), "^": ("",),
    "{1,3}": ("{1,2}", "{1,4}", "{2,3}", "+", ""), "(?!": ("(?=",), "(?i:": ("(?:",),
    r"\s": (r"\S", " ", r"\n"), r"\S": (r"\s", r"\p{L}"), " ": ("", r"\s"),
}  # fmt: skip


def repatterned(t: Tokenizer, rng: random.Random) -> Mutant:
    """One element of the split pattern dropped or swapped."""
    split = t.splitters[0]
    elements = ELEMENT.findall(families.PORTABLE.get(split.pattern.source, split.pattern.source))
    while True:
        at = rng.randrange(len(elements))
        old = elements[at]
        classes = ("", r"\p{L}", r"\p{N}", r"\p{Ll}", r"\p{Nd}", r"\p{M}")
        new = rng.choice(SWAPS.get(old) or (classes if old.startswith(r"\p") else ("", "x")))
        try:
            source = "".join([*elements[:at], new, *elements[at + 1 :]])
            pattern = replace(split.pattern, source=source)
        except VocabularyError:
            continue
        if new != old:
            break
    mutant = replace(t, splitters=(replace(split, pattern=pattern),))

    def harmless() -> bool:
        # In every string of up to four classes, and in longer runs: no text is lost, and a boundary
        # moves only between classes that no token joins.
        classes = sorted({*ALPHABET, "\u01c5", "\u02b0", "\xb2", "\xa0", "x"})
        texts = [*product(classes, repeat=2), *product(classes, repeat=4)]
        moved = set()
        for chars in (*texts, *product(" \n\rA.a1", repeat=6)):
            for text in (s.text for s in t.segments("".join(chars), False) if not s.token):
                right, wrong = t.split(text, True), mutant.split(text, True)
                if "".join(right) != "".join(wrong):
                    return False
                cuts = {*accumulate(map(len, right))} ^ {*accumulate(map(len, wrong))}
                moved |= {text[cut - 1 : cut + 1] for cut in cuts}
        kinds = partition([*split.pattern.kinds, *pattern.kinds])
        pairs = {tuple(next(k for k in kinds if char in k) for char in pair) for pair in moved}
        return not any(_joins(t, *pair) for pair in pairs)

    near = "".join(elements[max(0, at - 3) : at])
    return Mutant(f"{old!r} -> {new!r} after {near!r} ({at})", mutant, ("short",), harmless)


def lost(t: Tokenizer, rng: random.Random) -> Mutant:
    """One token, or only the merge that forms it."""
    token = rng.choice([token for token in t.model.vocab if len(token) > 1])
    halves = convert.last_merge(t.model, token)
    mutant = in_model(t, rank=lambda rank, a, b: NEVER if a + b == token else rank(a, b))
    if whole := rng.random() < 0.5:
        mutant = in_model(mutant, vocab={k: n for k, n in t.model.vocab.items() if k != token})
        mutant = override(mutant, spelling=lambda _, n: t.spelling(n))
    about = f"{'token' if whole else 'merge for'} {t.model.vocab[token]} {token!r}"
    text = t.token_bytes(t.model.vocab[token]).decode(errors="ignore")
    return Mutant(
        about, mutant, ("vocabulary",), lambda: not halves and not t.model.whole_piece, [text]
    )


def limited(t: Tokenizer, rng: random.Random) -> Mutant:
    """A cap, or a second code path, from a length between 16 bytes and 100 kB."""
    size = round(math.exp(rng.uniform(math.log(16), math.log(100_000))))

    def long_pieces(other: Tokenizer) -> Tokenizer:
        return in_model(
            t,
            encode=lambda encode, p: (other.model.encode if len(p.encode()) > size else encode)(p),
        )

    def chunked(ids: Callable, text: str, special: bool) -> list[int]:
        cuts = pairwise([*range(0, len(text), size), len(text)])
        return [n for start, stop in cuts for n in ids(text[start:stop], special)]

    about, build = rng.choice(
        [
            ("characters kept", lambda: on_input(t, lambda text: text[:size])),
            ("IDs kept", lambda: on_ids(t, lambda ids: ids[:size])),
            ("fails above", lambda: on_input(t, lambda s: fail() if len(s) > size else s)),
            ("chunks of", lambda: override(t, ids=chunked)),
            ("greedy above", lambda: long_pieces(greedy_longest_match(t))),
            ("rightmost above", lambda: long_pieces(ties_rightmost(t))),
            ("IDs decoded", lambda: override(t, chunks=lambda c, ids, exact: c(ids[:size], exact))),
        ]
    )
    makers = (document, PIECES["one-letter"], PIECES["han"])
    telling = [make(4 * size)[3 : 3 + n] for make in makers for n in (size, size + 1, size + 6)]
    return Mutant(f"{about} {size}", build(), ("lengths",), telling=telling)


def stateful(t: Tokenizer, rng: random.Random) -> Mutant:
    """Something kept from one call to the next."""
    kind, size = rng.randrange(5), rng.randint(2, 40)
    memory: dict[object, list[int]] = {}
    calls = Counter[str]()

    def ids(inherited: Callable, text: str, special: bool) -> list[int]:
        right, before = inherited(text, special), memory.get("last", [])
        memory["last"] = right
        calls["all"] += 1
        if kind == 0:  # a cache keyed by the start of the text
            return memory.setdefault((text[:size], special), right)
        if kind == 1:  # a cache that forgets which operation was asked
            return memory.setdefault((text,), right)
        if kind == 2:  # a buffer that is not cleared after a long answer
            return right + before[len(right) :] if len(before) > size else right
        if kind == 3:  # a counter that wraps
            return right[:-1] if calls["all"] % (size * 500) == 0 else right
        return right[1:] if right == before and len(right) > size // 8 else right  # a shared list

    return Mutant(f"state {kind}/{size}", override(t, ids=ids), ())


KINDS = (reclassed, reclassed, repatterned, repatterned, lost, lost, limited, limited, stateful)


def mutant(seed: int, number: int) -> tuple[str, str, Mutant]:
    rng = random.Random(f"{seed}/{number}")
    name, make = VOCABULARIES[number % len(VOCABULARIES)], rng.choice(KINDS)
    return name, make.__name__, make(open_vocabulary(home(name)).reference, rng)


def trial(seed: int, number: int) -> tuple[str, str, str]:
    name, kind, made = mutant(seed, number)
    bench = bench_for(home(name), made.tokenizer, Level.STANDARD)
    rest = [corpus for corpus in CORPORA if corpus not in made.first]
    caught = (made.first and first_catch(bench, list(made.first))) or first_catch(bench, rest)
    result = "caught" if caught else "harmless" if made.harmless() else "SURVIVED"
    return kind, result, f"#{number} {name}: {made.about}"


def naming(seed: int, number: int) -> tuple[str, str, int, str]:
    """The mutant's kind, how it was named, its number of findings, and a line about it.

    It is `exact` if every finding has a cause and the causes, replayed, answer fresh requests as
    the mutant does. It is `REFUTED` if every finding has a cause and they do not.
    """
    name, kind, made = mutant(seed, number)
    spec = home(name)
    stateless = kind != stateful.__name__
    port = made.tokenizer if stateless else Restartable(lambda: mutant(seed, number)[2].tokenizer)
    run = check(spec, port, Level.QUICK)
    if not run.findings:
        run = check(spec, port, Level.STANDARD, made.first)
    found = ["; ".join(finding.causes) or finding.title for finding in run.findings]
    if not named(run):
        result = "unnamed" if run.findings else "uncaught"
    elif not all(finding.causes for finding in run.findings):
        result = "partly"
    else:
        differs = replay_differs(spec, port, run, made.telling)
        result, found = "REFUTED" if differs else "exact", [*found, *filter(None, [differs])]
    return kind, result, len(run.findings), f"#{number} {name}: {made.about} => {found}"
