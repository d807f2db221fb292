"""Which of a model's files says what is right, and which library reads it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tokconform.core.model import CheckError
from tokconform.vocabularies import derived
from tokconform.vocabularies.folder import TOKENIZER_CONFIG, naming, read_configuration
from tokref import Unsupported, formats
from tokref.formats import Source, vocab_txt
from tokref.formats.files import read_bytes, shaped

AUTHORITIES = ("tokenizers", "transformers", "sentencepiece")
# These hold a model's tokens, and leave the rest of its pipeline to its configuration.
PARTIAL_FORMATS = ("vocab-merges", "sentencepiece")


class Reading(NamedTuple):
    """The file that the reference follows, and what a summary must say of that choice."""

    source: Source
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


def check_authority(name: str | None) -> None:
    if name not in (None, *AUTHORITIES):
        raise CheckError(f"There is no authority {name!r}. Use {', '.join(AUTHORITIES)}.")


def in_folder(folder: Path | None, format_name: str) -> Path | None:
    """The folder's file of this format, if it has one."""
    row = formats.FORMATS[format_name]
    for name in (*row.usual_names, *row.other_names):
        for path in sorted(folder.glob(name)) if folder else ():
            if formats.locate(path).format == format_name:
                return path
    return None


def usual_reading(published: Source, folder: Path | None, model: str) -> Reading:
    """A file is read as it stands, unless it is only a part of what the folder describes."""
    if published.format == vocab_txt.NAME:
        return _with_casing(published, folder, model)
    if (
        folder
        and published.format in PARTIAL_FORMATS
        and read_configuration(folder).is_for_transformers
    ):
        return _as_transformers_builds(published, folder, model)
    return Reading(published)


def _with_casing(published: Source, folder: Path | None, model: str) -> Reading:
    """A vocab.txt does not say whether text is lowered, so it always needs the configuration."""
    path = published.paths[0]
    configuration = read_configuration(path.parent)
    with naming(path.parent / TOKENIZER_CONFIG):
        keys = vocab_txt.Casing(True).settings
        stated = {key: configuration.settings.get(key) for key in keys}
        lowers, strips, splits = shaped(stated, dict[str, bool | None], "the casing").values()
    if folder and configuration.named_class:
        reading = _as_transformers_builds(published, folder, model)
        if reading.source != published:
            return (
                reading if lowers is not None else _assuming(reading, True, "as transformers does")
            )
    with naming(path):
        data = read_bytes(path)
        assumed = vocab_txt.assumed_casing(vocab_txt.lines(data)).lowercase
        casing = vocab_txt.Casing(
            assumed if lowers is None else lowers, strips, splits is not False
        )
        roles = {role: mention.content for role, mention in configuration.roles.items()}
        (document,) = formats.write(vocab_txt.read(data, casing, roles), "tokenizer.json").values()
    reading = Reading(Source("tokenizer.json", (derived.saved("tokenizer.json", document),)))
    why = f"since {path.name} has {'no ' * assumed}capital letters"
    return reading if lowers is not None else _assuming(reading, assumed, why)


def _assuming(reading: Reading, lowers: bool, why: str) -> Reading:
    done = "lowercased and stripped of accents" if lowers else "not lowercased"
    note = (
        f"Text is assumed to be {done}, {why}. To change that, put "
        f'{{"do_lower_case": {str(not lowers).lower()}}} in a {TOKENIZER_CONFIG} beside it.'
    )
    return reading._replace(notes=(note, *reading.notes))


def _as_transformers_builds(published: Source, folder: Path, model: str) -> Reading:
    name = published.paths[0].name
    with suppress(Unsupported):
        formats.read(published)  # it refuses a file that is cut short, which transformers does not
    try:
        built = derived.built_by_transformers(folder, model)
    except derived.NotBuilt as error:
        caution = f"The configuration is ignored, and {name} alone is followed, because {error}"
        return Reading(published, cautions=(f"{caution} To accept that, name the file itself.",))
    note = (
        "The folder has no tokenizer.json, so the one that transformers builds from it is "
        f"followed. For {name} alone, name that file."
    )
    return Reading(Source("tokenizer.json", (built,)), notes=(note,))


def chosen_reading(
    authority: str, name: str, folder: Path | None, ids: Callable[[], Mapping[str, int]]
) -> Reading:
    """The reading of a library that is not the usual one. `ids` gives the model's numbering."""
    if authority == "transformers" and folder and read_configuration(folder).is_for_transformers:
        built = derived.built_by_transformers(folder, name, with_its_decoding=True)
        return Reading(Source("tokenizer.json", (built,)))
    if authority == "sentencepiece" and (path := in_folder(folder, "sentencepiece")):
        return Reading(Source("sentencepiece", (derived.renumbered(path, ids()),)))
    needs = {
        "tokenizers": "a tokenizer.json",
        "transformers": "a tokenizer_config.json or config.json",
        "sentencepiece": "a SentencePiece .model",
    }
    remedy = "Leave out --authority" + ("." if folder else ", or name the model's whole folder.")
    raise CheckError(
        f"--authority {authority} needs {needs[authority]}, and {name} has none. {remedy}"
    )
