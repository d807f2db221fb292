"""Cases for WordPiece and Unigram, which take a word at a time and have an unknown token."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice, product

from tokconform.cases.recipe import Context, Recipe, chunked, text_case
from tokconform.cases.tokens import ENCODE_HUNTS, PART
from tokconform.core.model import Case, Level
from tokref import Tokenizer
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK

SAMPLED_TOKENS = 1000
UNKNOWN_FIRST = 40  # tokens
# Limits on a word's length that ports have built in. The vocabulary's own is added to them.
USUAL_LIMITS = (100, 128, 200, 256, 512)
LONGEST_LIMIT = 2000  # a vocabulary that sets a higher one means none, and `lengths` covers it
# Letters and symbols of each length in UTF-8, which few vocabularies have a token for.
RARE = ("\u07cb\u07d4\u02ae", "\ua66e\u2d3f\u2bd1", "\U00010300\U0001f9ed\U00016a40")
REPEATING = re.compile(r"(.{1,3}?)\1+")
QUICK_TIES, STANDARD_TIES = 120, 1200  # repeated units


def word_model(context: Context) -> Tokenizer | None:
    """The reference, if its model is of one of these families."""
    reference = context.vocabulary.reference
    return reference if reference and isinstance(reference.model, WordPiece | Unigram) else None


def words(context: Context) -> Iterator[Recipe]:
    if not (reference := word_model(context)):
        return
    yield Recipe("unknown", Level.QUICK, partial(_unknown_runs, reference))
    yield Recipe("marks", Level.QUICK, _marks)
    if isinstance(reference.model, WordPiece):
        yield Recipe("limits", Level.QUICK, partial(_limits, reference, reference.model))
    elif isinstance(reference.model, Unigram):
        yield Recipe("unknown-first", Level.QUICK, partial(_unknown_first, reference.model))
        yield Recipe("ties-0", Level.QUICK, partial(_near_ties, context, 0, QUICK_TIES))
        more = partial(_near_ties, context, QUICK_TIES, STANDARD_TIES)
        yield Recipe("ties-1", Level.STANDARD, more)


def continuations(context: Context) -> Iterator[Recipe]:
    """A token that continues a word is not what its own text gives, so it is put inside one."""
    if not (reference := word_model(context)):
        return

    def cases(*places: int | None) -> Iterator[Case]:
        ids = islice(context.surfaces, *places)
        texts = ((f"inside/{n}", inside_word(reference, n)) for n in ids)
        return context.packed(((name, f"{text} ") for name, text in texts if text), ENCODE_HUNTS)

    size = context.vocabulary.size
    yield Recipe(
        "inside-sample", Level.QUICK, partial(cases, 0, None, size // SAMPLED_TOKENS + 1), edition=2
    )
    for start in range(0, size, 4 * PART):
        yield Recipe(
            f"inside-{start}", Level.STANDARD, partial(cases, start, start + 4 * PART), edition=2
        )


def inside_word(reference: Tokenizer, token_id: int) -> str:
    """A word that ends in this token, or "" if the token is one that begins a word."""
    model, spelling = reference.model, reference.spellings[token_id]
    if isinstance(model, WordPiece):
        rest = spelling.removeprefix(model.prefix)
        return _opening(reference) + rest if rest and rest != spelling else ""
    return "" if spelling.startswith(SPACE_MARK) else _opening(reference) + spelling


@lru_cache(maxsize=4)
def _opening(reference: Tokenizer) -> str:
    """A letter that begins a word and that no token continues, so that a new token must follow."""
    model = reference.model
    if isinstance(model, WordPiece):
        taken = {token[0] for token in model.vocab if len(token) > 1}
    else:
        taken = set("".join(token[:-1] for token in model.vocab))
    singles = (token for token in model.vocab if len(token) == 1 and token not in taken)
    # Unigram can do without one: an unknown character ends a token just as well.
    letters = chain(filter(str.isalpha, singles), *RARE if isinstance(model, Unigram) else "")
    return next((char for char in letters if _stays_in_word(reference, char)), "a")


def _stays_in_word(reference: Tokenizer, char: str) -> bool:
    word = f"{char}a"
    return reference.normalize(word).endswith(word) and len(reference.split(word, True)) == 1


def _named(family: str, texts: Iterable[str], hunts: str) -> Iterator[Case]:
    return (text_case(text, f"{family}/{text.encode().hex()}", hunts) for text in texts)


def _marks() -> Iterator[Case]:
    hunts = "text that is taken for the mark of a word's start, or of its continuation"
    frames = ("@", "@@", "@a", "a@", "a@b", "a@@b", "a @b", "a@ b", "the@ing", "@ing")
    return _named("mark", (f.replace("@", m) for m in (SPACE_MARK, "##") for f in frames), hunts)


def _unknown_runs(reference: Tokenizer) -> Iterator[Case]:
    hunts = "unknown characters that are dropped, or give too many or too few unknown tokens"
    vocab = reference.model.vocab
    unknown = [next((char for char in chars if char not in vocab), chars[0]) for chars in RARE]
    parts = ("a", "ing", " ", ".", *unknown)
    arranged = ("".join(some) for n in (1, 2, 3) for some in product(parts, repeat=n))
    yield from _named("unknown", (text for text in arranged if not text.isascii()), hunts)
    frames = ("un@ing", "the@@ing", "@the@", "@ @ @", "@.@", "a@b@c", "@\n@", "@\u0301", "@\0@")
    yield from _named("unknown", (f.replace("@", c) for f in frames for c in unknown), hunts)
    for count in (5, 17, 33):
        yield text_case("".join(unknown) * count, f"unknown/run/{count}", hunts)
    # The unknown token's own spelling, beside text that is unknown.
    spelled = getattr(reference.model, "unknown", None) or ""
    beside = (spelled + unknown[1], unknown[1] + spelled, spelled * 2, f"{spelled} {unknown[1]}")
    yield from _named("unknown", beside, hunts)


def _unknown_first(model: Unigram) -> Iterator[Case]:
    """A token that begins with an unknown character competes with the unknown token."""
    hunts = "an unknown character that is not tried where a token begins, or has the wrong score"
    opening = [*islice((t for t in model.scores if t[0] not in model.scores), UNKNOWN_FIRST)]
    overlapping = (a[0] + b for a in opening for b in opening if a[1:2] == b[0])
    texts = (text for token in opening for text in (token, token[:-1], token[0] + token))
    return _named("unknown-first", [*texts, *overlapping], hunts)


def _limits(reference: Tokenizer, model: WordPiece) -> Iterator[Case]:
    """Words around the limit, which counts neither bytes, nor UTF-16 units, nor the raw text."""
    hunts = "a limit on a word's length that is missing, misplaced or counted in another unit"
    limit = min(model.max_chars, LONGEST_LIMIT)
    singles = (t for t in model.vocab if len(t) == 1 and model.prefix + t in model.vocab)
    by_width = {len(char.encode()): char for char in singles if _stays_in_word(reference, char)}
    # The last four shrink or grow as they are normalized.
    units = dict.fromkeys(["a", *by_width.values(), "e\u0301", "a\xad", "\xe9", "\ud55c"])
    edges = {*USUAL_LIMITS, *(limit // parts for parts in (1, 2, 3, 4))}
    counts = sorted({edge + step for edge in edges for step in (-1, 0, 1) if edge + step > 0})
    for unit, count in product(units, counts):
        yield text_case(unit * count, f"limit/{unit.encode().hex()}/{count}", hunts)
    for count, frame in product((limit, limit + 1), ("to @, or", "@.@", "@ @", "@\u4e2d@")):
        text = frame.replace("@", ("tokenizing" * count)[:count])
        yield text_case(text, f"limit/{frame.encode().hex()}/{count}", hunts)


def _near_ties(context: Context, start: int, stop: int) -> Iterator[Case]:
    """The same tokens in another order have the same sum, but for its rounding."""
    hunts = "equal or nearly equal sums that are rounded or compared otherwise"
    repeated = filter(None, (REPEATING.fullmatch(word.lstrip(" ")) for word in context.words))
    units = [*dict.fromkeys(found[1] for found in repeated)][start:stop]
    for unit in units:
        runs = (f"{head}{unit * count}" for count in range(2, 14) for head in ("", "1", "the"))
        # Some libraries sum over the whole text, so a few words come at a time.
        for index, some in enumerate(chunked([*runs], 6)):
            yield text_case(" ".join(some), f"tie/{unit.encode().hex()}/{index}", hunts)
