"""Cases made from the vocabulary's own tokens.

`quick` has a sample of tokens, with the longest. `standard` has every token, and puts a token that
continues a word inside a word too.
"""

import random
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

from tokconform.cases.recipe import Context, Recipe, chunked, text_case
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids
from tokref import Tokenizer, VocabularyError, unicode
from tokref.errors import TooSlow
from tokref.models.bpe import BPE

PART = 8000
ENCODE_HUNTS = "a token or merge that was lost, misread or given the wrong ID"
DECODE_HUNTS = "a token that is decoded to the wrong bytes"
# Some tokens appear only beside something else, because alone the pattern would split them.
CONTEXTS = ("@", "@a", "\x01@", "@\u017f", "a@", "@\n", "@ ")
CONTINUATIONS = bytes(range(0x80, 0xC0))
LEADS = {2: range(0xC2, 0xE0), 3: range(0xE0, 0xF0), 4: range(0xF0, 0xF5)}


def vocabulary(context: Context) -> Iterator[Recipe]:
    def sample() -> list[int]:
        ids = list(context.surfaces)
        longest = sorted(ids, key=lambda n: len(context.surfaces[n]))[-60:]
        return sorted({*ids[:300], *ids[:: len(ids) // 1000 + 1], *longest, *ids[-30:]})

    def part(start: int) -> list[int]:
        return list(islice(context.surfaces, start, start + PART))

    def add(name: str, level: Level, ids: partial[list[int]]) -> Iterator[Recipe]:
        yield Recipe(f"encode-{name}", level, lambda: _encoded(context, ids()))
        yield Recipe(f"decode-{name}", level, lambda: _decoded(ids()), Route.IDS)

    yield from add("sample", Level.QUICK, partial(sample))
    for start in range(0, context.vocabulary.size, PART):
        yield from add(str(start), Level.STANDARD, partial(part, start))


def _encoded(context: Context, ids: Sequence[int]) -> Iterator[Case]:
    reference = context.vocabulary.reference
    texts = {n: showing(reference, n, context.surfaces[n]) for n in ids}
    for token_id, text in texts.items():
        if text:
            yield text_case(text, f"token/{token_id}", ENCODE_HUNTS)
    if reference and isinstance(reference.model, BPE) and reference.model.whole_piece:
        # Alone, a token is looked up whole. Only inside a longer piece must merging form it.
        inside = ((f"merged/{n}", lengthened(text)) for n, text in texts.items() if text)
        yield from context.packed(inside, ENCODE_HUNTS)


def lengthened(text: str) -> str:
    if text[-1] in unicode.category("L", unicode.REGEX_ENGINES):
        return f"{text}\u02ac\n"
    return f"{text}\v\n" if text[-1] in unicode.white_space() else f"{text}\x01\n"


def showing(reference: Tokenizer | None, token_id: int, data: bytes) -> str:
    """Text in whose encoding the token appears; failing that, any text that holds its bytes."""
    fallback = ""
    for text in _completions(data):
        fallback = fallback or text
        if not reference or not reference.model.byte_level:
            break
        try:
            if token_id in reference.encode(text):
                return text
        except TooSlow:
            raise
        except VocabularyError:
            break
    return fallback


def _completions(data: bytes) -> Iterator[str]:
    """Well-formed texts that contain `data`, which may begin or end inside a character."""
    try:
        yield from (frame.replace("@", data.decode()) for frame in CONTEXTS)
        return
    except UnicodeDecodeError:
        pass
    rng = random.Random(data)
    loose = len(data) - len(data.lstrip(CONTINUATIONS))
    for _ in range(150):
        head = b""
        if loose:
            length = rng.randint(min(loose + 1, 4), 4)
            filler = rng.choices(CONTINUATIONS, k=length - loose - 1)
            head = bytes([rng.choice(LEADS[length]), *filler])
        tail = bytes(rng.choices(CONTINUATIONS, k=3))
        for size in range(4):
            try:
                yield (head + data + tail[:size]).decode()
                break
            except UnicodeDecodeError:
                continue


def _decoded(ids: Sequence[int]) -> Iterator[Case]:
    for some in chunked(ids, 50):
        yield Case(spell_ids(some), f"tokens/{some[0]}..{some[-1]}", DECODE_HUNTS)


def merges(context: Context) -> Iterator[Recipe]:
    yield Recipe("ties", Level.QUICK, partial(_ties, context))
    yield Recipe("rivals-0", Level.QUICK, partial(_rivals, context, 0, 400))
    yield Recipe("rivals-1", Level.STANDARD, partial(_rivals, context, 1, 4000))
    for seed in range(2, 12):
        yield Recipe(f"rivals-{seed}", Level.FULL, partial(_rivals, context, seed, 8000))


def _ties(context: Context) -> Iterator[Case]:
    """Where one pair occurs twice and overlaps itself, the leftmost must merge first."""
    hunts = "equal pairs merged from the right, or all at once"
    repeating = re.compile(r"(.{1,2}?)\1+", re.DOTALL)
    units = dict.fromkeys(found[1] for found in map(repeating.fullmatch, context.words) if found)
    for unit in islice(units, 200):
        for counts in ((3,), (5,), (4, 6, 7, 9, 11, 13, 17)):
            text = "\n".join(f"{unit * count}\n {unit * count}" for count in counts)
            yield text_case(text, f"ties/{unit.encode().hex()}/{counts[0]}", hunts)
    for length in range(2, 7):
        for text in map("".join, product("abc", repeat=length)):
            yield text_case(text, f"abc/{text}", "merges applied in the wrong order")


def _rivals(context: Context, seed: int, count: int) -> Iterator[Case]:
    """Tokens run together, so that merges compete for the symbols where they meet."""
    rng = random.Random(seed)
    words = context.words
    for index in range(min(count, 3 * len(words))):
        # Neighbours in ID order tend to share a script, and tie where scores do.
        near = rng.randrange(len(words))
        pool = words if index % 2 else words[max(0, near - 30) : near + 30]
        first, *rest = (rng.choice(pool) for _ in range(rng.randint(2, 5)))
        text = first + "".join(word.lstrip(" ") or word for word in rest)
        yield text_case(text, f"rivals/{seed}/{index}", "merges applied in the wrong order")
