"""Real passages, from the Google Fonts project's `gflanguages` (Apache-2.0).

The passages are from the Google Fonts project's `gflanguages` (Apache-2.0), and most are from the
Universal Declaration of Human Rights. `quick` has only one passage in each script. `standard` has
all the languages, also decomposed and mixed.
"""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.core.model import Case, Level
from tokref.unicode import VERSIONS, forms

PARTS = 8
HUNTS = "any mistake that real text in this language shows"


def multilingual(context: Context) -> Iterator[Recipe]:
    yield Recipe("scripts", Level.QUICK, one_a_script)
    for part in range(PARTS):
        yield Recipe(f"languages-{part}", Level.STANDARD, partial(_languages, part))


@cache
def language_files() -> list[Path]:
    # Loading the package's whole database takes seconds, and each unit needs an eighth of it.
    package = find_spec("gflanguages")
    assert package and package.origin
    files = sorted(Path(package.origin).parent.glob("data/languages/*.textproto"))
    return [path for path in files if b"sample_text" in path.read_bytes()]


def passages_in(path: Path) -> tuple[str, dict[str, str]]:
    from gflanguages import LanguageProto, text_format

    language = text_format.Parse(path.read_text(encoding="utf-8"), LanguageProto())
    fields = sorted((field.name, text) for field, text in language.sample_text.ListFields())
    return language.script, {name: text for name, text in fields if text}


def one_a_script() -> Iterator[Case]:
    by_script = {path.stem.rpartition("_")[2]: path for path in language_files()}
    for path in by_script.values():
        script, passages = passages_in(path)
        text = max(passages.values(), key=len, default="")[:150]
        yield text_case(text, f"{path.stem}/opening", HUNTS, script)


def _languages(part: int) -> Iterator[Case]:
    previous = ""
    for path in language_files()[part::PARTS]:
        script, passages = passages_in(path)
        for field, text in passages.items():
            yield text_case(text, f"{path.stem}/{field}", HUNTS, script)
        opening = max(passages.values(), key=len, default="")[:200]
        if (decomposed := forms.normalize("NFD", opening, VERSIONS[-1])) != opening:
            hunts = "combining marks, and normalizing that should or should not happen"
            yield text_case(decomposed, f"{path.stem}/decomposed", hunts, script)
        words = zip(opening.split(" ")[:8], previous.split(" "), strict=False)
        mixed = "".join(f"{ours[:12]}{theirs[:12]}{n} " for n, (ours, theirs) in enumerate(words))
        yield text_case(mixed, f"{path.stem}/mixed", "a change of script inside a word")
        previous = opening
