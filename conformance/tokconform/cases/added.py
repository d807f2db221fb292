"""Added and special tokens, with their neighbours and near misses.

`quick` takes a sample that has every set of flags. `standard` adds every added token, a typo at
each place, long runs beside a token, and the texts of `quick` between tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, product

from tokconform.cases import frozen
from tokconform.cases.multilingual import multilingual
from tokconform.cases.normalization import normalization
from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.cases.short import short
from tokconform.cases.sweep import sweep
from tokconform.cases.tokens import merges
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route
from tokref.added import AddedToken

HUNTS = "an added token that is missed, invented, misnumbered, or cut out with the wrong spaces"
FRAMES = (
    "@", "@@", "@ @", "a@b", "a @ b", "@a", "a@", " @", "@ ", "a  @  b", "a\n\n@\n\nb", "\t@\t",
    "a\xa0@\u2003b", "\x85@\x85", "\x1c@\x1c", "\ufeff@\ufeff", "\u200b@\u200b", "\x00@\x00",
    "é@é", "中@文", "\U0001f600@\U0001f600a@", "e@\u0301", "@\u0338", "_@_", "1@2", "²@²", "@'s",
    "<@>", "<|@|>", ".@.", "a@b@c", "@ the", "@the",
)  # fmt: skip
PLAIN = ("", " ", "a", "Hello world", " leading", "trailing ", "\n")
# Special in other vocabularies, and ordinary text wherever they are not listed.
FOREIGN = (
    "<|endoftext|>", "<|endofprompt|>", "<|fim_prefix|>", "<|im_start|>", "<|im_end|>",
    "<|im_sep|>", "<|startoftext|>", "<|start|>", "<|eot_id|>", "[CLS]", "<|unknown|>", "<||>",
)  # fmt: skip


def added_tokens(context: Context) -> Iterator[Recipe]:
    tokens = context.vocabulary.added
    yield Recipe("neighbours", Level.QUICK, partial(_neighbours, tokens), Route.SPECIAL)
    yield Recipe("in-text", Level.STANDARD, partial(_in_text, context), Route.SPECIAL)
    yield Recipe("typos", Level.STANDARD, partial(_typos, context), Route.SPECIAL)
    yield Recipe("runs", Level.STANDARD, partial(_beside_runs, tokens), Route.SPECIAL)
    yield Recipe("each", Level.STANDARD, partial(_each, tokens), Route.SPECIAL)


def representatives(tokens: Sequence[AddedToken]) -> list[AddedToken]:
    """All of a few tokens; of many, the ends of the list and one for each set of flags."""
    if len(tokens) <= 24:
        return list(tokens)
    by_flags = {replace(token, content="", id=0): token for token in tokens}
    by_length = sorted(tokens, key=lambda token: len(token.content))
    wide = [token for token in tokens if not token.content.isascii()][:3]
    chosen = [*tokens[:6], *tokens[-2:], *by_flags.values(), by_length[0], by_length[-1], *wide]
    return list(dict.fromkeys(chosen))


def _near_misses(text: str) -> list[str]:
    middle = len(text) // 2
    swapped = "".join(char.swapcase() if char.isascii() else char for char in text)
    return [
        text[:-1], text[1:], swapped, f"{text[:middle]} {text[middle:]}",
        f"{text[:middle]}x{text[middle + 1 :]}", text[:-1] + text, text[:1] + text + text[-1:],
    ]  # fmt: skip


def _neighbours(tokens: Sequence[AddedToken]) -> Iterator[Case]:
    for index, text in enumerate(PLAIN):
        yield text_case(text, f"plain/{index}", "wrapper tokens that are missing or doubled")
    for index, text in enumerate(FOREIGN):
        yield text_case(f"a{text}b", f"foreign/{index}", "another vocabulary's special tokens")
    chosen = representatives(tokens)
    for token in chosen:
        for index, frame in enumerate(FRAMES):
            yield text_case(frame.replace("@", token.content), f"{token.id}/beside/{index}", HUNTS)
        for index, text in enumerate(_near_misses(token.content)):
            yield text_case(text, f"{token.id}/near-miss/{index}", HUNTS)
    for first, second in product(chosen, repeat=2):
        # Overlapping, adjacent, and with white space that either might swallow.
        a, b = first.content, second.content
        yield text_case(f"{a}{b}x{a} \n{b}x{a[:-2]}{b}", f"{first.id}/then/{second.id}", HUNTS)


def _in_text(context: Context) -> Iterator[Case]:
    """A port may split the text between special tokens with other code than ordinary text."""
    hunts = "a mistake that only encode_special or encode_wrapped makes"
    tokens = cycle([token.content for token in context.vocabulary.added[:3]] or ["\n"])
    for corpus in (frozen.adversarial, short, sweep, normalization, merges, multilingual):
        for recipe in corpus(context):
            cases = recipe.make() if recipe.level is Level.QUICK else ()
            texts = ((f"in-text/{case.name}", case.data.decode() + next(tokens)) for case in cases)
            yield from context.packed(texts, hunts)


def _typos(context: Context) -> Iterator[Case]:
    """Each character in turn is wrong, for a port that compares only some, or parses a number."""
    typos = (
        (f"{token.id}/typo/{at}", f"{token.content[:at]}{typo}{token.content[at + 1 :]}\n")
        for token in representatives(context.vocabulary.added)
        for at, char in enumerate(token.content[:64])
        for typo in (["1", "9", f"0{char}", f"{char}99"] if char.isdigit() else ["q"])
    )
    return context.packed(typos, HUNTS)


def _beside_runs(tokens: Sequence[AddedToken]) -> Iterator[Case]:
    by_flags = {replace(token, content="", id=0): token for token in tokens}
    for token, (index, unit) in product(by_flags.values(), enumerate((" ", " \n\xa0", "é"))):
        for length in (*range(3, 70), 127, 128, 129, 255, 256, 257):
            run = (unit * length)[:length]
            name = f"{token.id}/beside-runs/{index}/{length}"
            yield text_case(f"a{run}{token.content}{run}b", name, HUNTS)


def _each(tokens: Sequence[AddedToken]) -> Iterator[Case]:
    for token in tokens:
        text = token.content
        yield text_case(text, f"{token.id}/alone", HUNTS)
        yield text_case(f"a{text}b  {text}  c{text[:-1]}", f"{token.id}/in-text", HUNTS)
