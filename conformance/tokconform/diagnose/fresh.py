"""Inputs that no corpus holds, made to test a theory: around one failure, and around a limit."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from random import Random

from tokconform.cases.decoding import EDGE_BYTES, byte_ids
from tokconform.cases.lengths import around, document
from tokconform.cases.recipe import Context
from tokconform.cases.sweep import choose_probes
from tokconform.core.model import well_formed
from tokconform.core.operations import Op, spell_ids

POOL = 1500  # inputs around one failure, of which only the telling ones are asked
LONG = 100  # bytes: around a longer failure, only a few inputs are made
LONG_WORDS = 8
VERY_LONG = 20_000  # bytes: around a longer one, fewer still
# A member of each class of character, and strings that common vocabularies have tokens for.
CHARACTERS = "aAs1 \n\r\t'./,-_(\"éÉ中²\u0663\u0301\xa0\u3000’\U0001f600\x00\x0b\ufffd"
STRINGS = (
    "the", "The", "THE", " the", "ing", "'s", "'ll", "'T", "don", "12", "000", "2024", "  ", "   ",
    "\n\n", "\r\n", " \n", "...", "),", ";\n", "://", "中文", " de", "aa", "==", "नी", "ǅ", "ʰ",
)  # fmt: skip


def fillers(context: Context, op: Op) -> list[bytes]:
    """What is put into a failing input, and around it."""
    added = context.vocabulary.added
    some_added = [*added[:2], *added[-2:]]
    if op.takes_text:
        return [text.encode() for text in (*CHARACTERS, *STRINGS, *(a.content for a in some_added))]
    singles = byte_ids(context)
    texts = ("a", " the", " ", "  ", "\n", ".", " .", "é", "中", "\U0001f9ed", "\ufffd")
    lists = [*map(context.encode, texts), *([token.id] for token in some_added)]
    lists += [[singles[byte]] for byte in (*EDGE_BYTES, 0x20, 0xB8, 0xE4) if byte in singles]
    return [spell_ids(ids) for ids in lists if ids]


def near(context: Context, op: Op, data: bytes) -> list[bytes]:
    """Inputs like a failing one, in an order in which any first few are a fair sample."""
    if len(data) > LONG:
        return [*_stretched(context, op, data)]
    rng = Random(data)
    atoms, join, some = op.takes.atoms(data), op.takes.join, fillers(context, op)
    tokens = (
        [word.encode() for word in rng.choices(context.words, k=POOL // 10)]
        if op.takes_text
        else [b"%d" % n for n in rng.choices([*context.surfaces], k=POOL // 10)]
    )

    def filler() -> bytes:
        return rng.choice(rng.choice([some, some, tokens, atoms or some]))

    def mutated() -> bytes:
        parts = [*atoms]
        for _ in range(rng.choice([1, 1, 2, 2, 3, 5])):
            at = rng.choice([0, len(parts), rng.randint(0, len(parts))])
            replaced = rng.random() < 0.25
            parts[at : at + replaced] = [filler()] * rng.choice([1, 1, 1, 2, 3])
        return join(parts)

    def embedded() -> bytes:
        """The failing input, once or twice, among other things."""
        parts = [data] * rng.randint(1, 2) + [filler() for _ in range(rng.randint(1, 4))]
        return join(filter(None, rng.sample(parts, len(parts))))

    def unrelated() -> bytes:
        return join(filler() for _ in range(rng.randint(2, 6)))

    first = [
        join([*atoms, *atoms]),
        *(join([*atoms[:n], *atoms[n + 1 :]]) for n in range(len(atoms))),
    ]
    if op.takes_text and well_formed(data):
        probes = choose_probes(context.vocabulary)
        first += [probes.around(char).encode() for char in sorted(set(data.decode()))[-4:]]
    makers = cycle([mutated, embedded, mutated, unrelated])
    pool = dict.fromkeys([*first, *(make() for make in islice(makers, POOL))])
    return [made for made in pool if not op.takes_text or well_formed(made)]


def _stretched(context: Context, op: Op, data: bytes) -> Iterator[bytes]:
    """A long input, a little shorter and longer, and with characters of other sizes in it."""
    atoms, join = op.takes.atoms(data), op.takes.join
    yield from (join(atoms[:-1]), join(atoms[1:]), join([*atoms, *atoms[: len(atoms) // 2]]))
    wide = [text.encode() for text in ("é", "\U0001f600", "a ")]
    for filler in wide if op.takes_text else fillers(context, op)[:3]:
        yield from (join([filler, *atoms[2:]]), join([*atoms[:-1], filler, filler]))


def long_words(context: Context, size: int) -> list[bytes]:
    """Words of the vocabulary that are run together into one piece, a little over this size."""
    rng = Random(size)
    words = [word for word in map(str.strip, context.words) if word.isascii() and word.islower()]
    letters = [*filter(str.isalpha, words)] or ["a"]
    count = LONG_WORDS if size < VERY_LONG else 1
    return ["".join(rng.choices(letters, k=size + 1))[: size + 9].encode() for _ in range(count)]


def across_limit(context: Context, op: Op, size: int) -> list[bytes]:
    """Unlike inputs on both sides of a limit, which tell what it counts, and in what unit."""
    if not op.takes_text:
        wide = context.encode("a\ua66e \U0001f9ed中")
        shifted = (spell_ids(islice(cycle(wide), n, n + size + 9)) for n in range(4))
        return [*around(context, size, False), *shifted]
    # Each of these is cut inside a character by a limit in bytes, or in UTF-16 units.
    texts: Sequence[str] = [
        *(
            "a" * shift + document(size)[: size // 2] + "\U0001f600é" * (size // 6 + 2)
            for shift in (0, 1)
        ),
        *("a." * (size // 2 - 1) + "b" * shift + " \U0001f600 more" for shift in (0, 1)),
        document(3 * size)[: size + 1],
    ]
    if size > VERY_LONG:
        return [text.encode() for text in texts]
    runs = (
        "a" * shift + char * (size + 1) for char in "é中\U00020000\U0001f600" for shift in (0, 1)
    )
    return [*around(context, size, True), *(text.encode() for text in (*texts, *runs))]
