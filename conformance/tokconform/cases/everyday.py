"""A fixed sample of everyday text. It hunts no mistake: it measures how much each one matters.

The sample has 2,000 texts at every level. Of those, 1,568 are prose in 276 languages and spellings
from `gflanguages`, the most spoken first. The rest are model-written: 140 of code, 80 of chat with
emoji, 72 of JSON, 50 of English letters, news, recipes and prompts, 50 of numbers and dates, and 40
of Markdown. Code and Markdown come with LF and with CRLF.

Each text goes through every operation that encodes one whole text, offsets included, and its
expected IDs go through every operation that decodes. Truncation and pairs are not measured. A text
that two causes change counts for both, and once in the total. A text that a bug without a cause
changes counts for that finding alone.

Chat is measured on 100 conversations made of these texts. A port that says `chat_options` gets 20
more if the template has keywords.
"""

# Each text is encoded, and its right IDs are decoded. All its cases have the text's name, which
# begins with its kind, such as "Thai prose" or "code with CRLF", and then a slash.

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from tokconform.cases import everyday_chat, frozen
from tokconform.cases.multilingual import language_files, passages_in
from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.cases.script_names import script_name
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids

NAME = "everyday"
SIZE = 2000  # texts
MOST = SIZE * 9 // 10  # of them must be judged before a bug that changes none is called rare
HUNTS = "any mistake that everyday text shows"
PARTS = 2  # units of work for each route
# Truncation and pairs are left out: their figures would only tell which limit was chosen here.
TEXT_ROUTES = {"texts": Route.SPECIAL, "offsets": Route.OFFSETS}
ID_ROUTES = {"ids": Route.IDS, "plain": Route.PLAIN}
ROUTES = (*TEXT_ROUTES.values(), *ID_ROUTES.values())
# Of a language's sample texts, those that run from a phrase to a paragraph.
PASSAGES = ("styles", "tester", "specimen_48", "specimen_36", "specimen_32", "specimen_21")
LAST_USUAL = "\uffff"  # a script above this is historic or newly encoded, however many could use it


def everyday(context: Context) -> Iterator[Recipe]:
    for part in range(PARTS):
        for name, route in TEXT_ROUTES.items():
            yield Recipe(f"{name}-{part}", Level.STANDARD, partial(_texts, part), route)
        for name, route in ID_ROUTES.items():
            yield Recipe(f"{name}-{part}", Level.STANDARD, partial(_ids, context, part), route)
    of_chat = partial(Recipe, level=Level.STANDARD, route=Route.CHAT, edition=3)
    yield of_chat("conversations", make=lambda: everyday_chat.usual(context, sample()))
    if context.chat_options:
        yield of_chat("keywords", make=lambda: everyday_chat.with_keywords(context, sample()))


def kind_of(name: str) -> str:
    return name.partition("/")[0]


def _texts(part: int) -> list[Case]:
    return sample()[part::PARTS]


def _ids(context: Context, part: int) -> list[Case]:
    return [replace(c, data=spell_ids(context.encode(c.data.decode()))) for c in _texts(part)]


@cache
def sample() -> list[Case]:
    """The model-written texts, and then prose until the sample is full. No text comes twice."""
    return list(islice(_distinct(chain(frozen.read(NAME), _prose())), SIZE))


def _distinct(cases: Iterator[Case]) -> Iterator[Case]:
    seen = set()
    for case in cases:
        if case.data not in seen:
            seen.add(case.data)
            yield case


def _prose() -> Iterator[Case]:
    """Published passages, beginning with the languages that most people speak."""
    for path in sorted(language_files(), key=_speakers, reverse=True):
        script, passages = passages_in(path)
        kind = "English" if path.stem == "en_Latn" else script_name(script)
        kind = "Latin-script" if kind == "Latin" else kind  # "Latin prose" would be Cicero's
        for field in PASSAGES:
            if field in passages and max(passages[field]) <= LAST_USUAL:
                yield text_case(passages[field], f"{kind} prose/{path.stem}/{field}", HUNTS)


def _speakers(path: Path) -> int:
    """Read the one field that is needed, since parsing every file takes seconds."""
    content = path.read_bytes()
    population = re.search(rb"(?m)^population: (\d+)", content)
    return int(population[1]) if population and b"\nhistorical: true" not in content else 0
