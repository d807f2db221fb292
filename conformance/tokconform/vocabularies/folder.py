"""What a model's configuration files say of its tokenizer, read as transformers reads them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tokconform.system.cached_files import sha256_of
from tokconform.system.storage import digest
from tokconform.vocabularies.classes import CLASSES, TokenizerClass
from tokref import VocabularyError
from tokref.formats.files import MAX_ID, as_text, read_bytes, read_python_json, shaped
from tokref.formats.table import FORMATS
from tokref.formats.vocab_merges import PAIRS

TOKENIZER_CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS_MAP = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
PROCESSOR_TEMPLATE = "chat_template.json"
TEMPLATE = "chat_template.jinja"
MORE_TEMPLATES = "additional_chat_templates/*.jinja"
JSON_FILES = (
    TOKENIZER_CONFIG, SPECIAL_TOKENS_MAP, ADDED_TOKENS, MODEL_CONFIG, GENERATION_CONFIG,
    SENTENCE_CONFIG, PROCESSOR_TEMPLATE,
)  # fmt: skip
CONFIGURATION_FILES = (*JSON_FILES, TEMPLATE, MORE_TEMPLATES)  # as globs
# Globs for the files of a folder that hold a vocabulary, and no weights.
VOCABULARY_FILES = (
    *(name for pair in PAIRS for name in pair),
    *(n for f in FORMATS.values() if not f.holds_weights for n in (*f.usual_names, *f.other_names)),
)

DECODER = "added_tokens_decoder"  # the key under which tokenizer_config.json lists added tokens
FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")
TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")
TEXT_MODELS = ("text_config", "decoder")  # where config.json keeps a composite model's text part


class Place(NamedTuple):
    file: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.file} ({self.key})" if self.key else self.file


@dataclass(frozen=True)
class Mention:
    """A token as one key of one file gives it."""

    place: Place
    content: str
    flags: Mapping[str, bool]  # only those that are stated
    id: int | None = None
    role: str = ""  # such as "eos_token"


class Template(NamedTuple):
    place: Place
    name: str  # "default" for a model's only one
    text: str


@dataclass(frozen=True)
class Configuration:
    files: Mapping[str, Mapping[str, Any]]  # each JSON file that is there, by name
    mentions: tuple[Mention, ...] = ()
    templates: tuple[Template, ...] = ()  # those that transformers prefers come first

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.files.get(TOKENIZER_CONFIG, {})

    @property
    def is_for_transformers(self) -> bool:
        return TOKENIZER_CONFIG in self.files or self.named_class is not None

    @property
    def named_class(self) -> tuple[Place, str] | None:
        """The key that chooses the tokenizer's class, and its value."""
        places = (
            Place(TOKENIZER_CONFIG, "tokenizer_class"),
            Place(MODEL_CONFIG, "tokenizer_class"),
            Place(MODEL_CONFIG, "model_type"),
        )
        for place in places:
            if value := self.files.get(place.file, {}).get(place.key):
                return place, str(value).removesuffix("Fast")
        return None

    @property
    def known_class(self) -> TokenizerClass | None:
        _, name = self.named_class or (None, "")
        by_type = (row for row in CLASSES.values() if name in row.model_types)
        return CLASSES.get(name) or next(by_type, None)

    @property
    def roles(self) -> dict[str, Mention]:
        """The stated token of each role. The newer layout leaves special_tokens_map.json unread."""
        read = (TOKENIZER_CONFIG, *[SPECIAL_TOKENS_MAP] * (DECODER not in self.settings))
        return {m.role: m for m in self.mentions if m.role and m.place.file in read}

    @property
    def special_tokens(self) -> dict[str, str]:
        """The token of each role, stated or implied by the class, as a chat template is given."""
        implied = self.known_class.tokens if self.known_class else {}
        unstated = {role: token for role, token in implied.items() if role not in self.settings}
        return unstated | {role: mention.content for role, mention in self.roles.items()}

    @property
    def chat_templates(self) -> dict[str, str]:
        """Each template's text by its name. Template files displace the configuration's own."""
        in_files = [t for t in self.templates if not t.place.key]
        return {t.name: t.text for t in reversed(in_files or self.templates)}

    def of_model(self, file: str, key: str) -> tuple[Place, Any] | None:
        """A value in config.json or generation_config.json, perhaps under the text model's key."""
        document = self.files.get(file, {})
        sections = [("", document), *((f"{name}.", document.get(name)) for name in TEXT_MODELS)]
        for prefix, section in sections:
            if isinstance(section, dict) and section.get(key) is not None:
                return Place(file, prefix + key), section[key]
        return None


def chat_templates(folder: Path | None) -> dict[str, str]:
    """A model's chat templates by name. The one that is used unless another is asked: "default"."""
    return read_configuration(folder).chat_templates


def special_tokens(folder: Path | None) -> dict[str, str]:
    """A model's named special tokens, such as {"eos_token": "</s>"}."""
    return read_configuration(folder).special_tokens


def configuration_files(folder: Path) -> list[Path]:
    found = (path for name in CONFIGURATION_FILES for path in sorted(folder.glob(name)))
    return [path for path in found if path.is_file()]


def tokenizer_files(folder: Path) -> list[Path]:
    """A folder's configuration and vocabularies, less the files that hold weights."""
    found = {path for name in VOCABULARY_FILES for path in folder.glob(name) if path.is_file()}
    return [*configuration_files(folder), *sorted(found)]


def folder_digest(folder: Path) -> str:
    """Changes with the name or content of any of those files."""
    return digest(
        *((p.relative_to(folder).as_posix(), sha256_of(p)) for p in tokenizer_files(folder))
    )


def read_configuration(folder: Path | None) -> Configuration:
    if folder is None:
        return Configuration({})
    files: dict[str, dict[str, Any]] = {}
    mentions: list[Mention] = []
    in_files: list[Template] = []
    in_json: list[Template] = []
    for path in configuration_files(folder):
        name = path.relative_to(folder).as_posix()
        with naming(path):
            if name in JSON_FILES:
                files[name] = read_python_json(path)
                mentions += _mentions(name, files[name])
                in_json += _templates(name, files[name].get("chat_template"))
            else:
                # transformers reads it as Python reads text, with every line ending as "\n".
                text = as_text(read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n")
                in_files.append(
                    Template(Place(name), "default" if name == TEMPLATE else path.stem, text)
                )
    return Configuration(files, tuple(mentions), (*in_files, *in_json))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Readers say what is wrong with "it"; this says which file that is."""
    try:
        yield
    except VocabularyError as error:
        raise VocabularyError(f"{path}: {error}") from None


def _mentions(file: str, document: dict[str, Any]) -> Iterator[Mention]:
    if file == ADDED_TOKENS:
        for content, token_id in shaped(document, dict[str, int], "it").items():
            yield Mention(Place(file, content), content, {}, token_id)
    if file not in (TOKENIZER_CONFIG, SPECIAL_TOKENS_MAP):
        return
    for number, token in shaped(document.get(DECODER) or {}, dict[str, Any], DECODER).items():
        if not number.isdecimal() or len(number) > len(str(MAX_ID)):
            raise VocabularyError(f"{DECODER} has the key {number[:40]!r}, where an ID belongs.")
        yield _mention(Place(file, f"{DECODER}.{number}"), token, token_id=int(number))
    for key, value in document.items():
        if key.endswith("_token") and isinstance(value, str | dict):
            yield _mention(Place(file, key), value, role=key)
        elif key in TOKEN_LISTS and isinstance(value, dict):
            yield from (_mention(Place(file, f"{key}.{k}"), v, role=k) for k, v in value.items())
        elif key in TOKEN_LISTS and value:
            yield from (_mention(Place(file, key), v) for v in shaped(value, list[Any], key))


def _mention(place: Place, token: Any, token_id: int | None = None, role: str = "") -> Mention:
    fields = token if isinstance(token, dict) else {"content": token}
    content = shaped(fields.get("content"), str, place.key)
    flags = {flag: shaped(fields[flag], bool, place.key) for flag in FLAGS if flag in fields}
    return Mention(place, content, flags, token_id, role)


def _templates(file: str, value: Any) -> Iterator[Template]:
    if not value or file not in (TOKENIZER_CONFIG, PROCESSOR_TEMPLATE):
        return
    place = Place(file, "chat_template")
    if isinstance(value, list):
        listed = shaped(value, list[dict[str, str]], place.key)
        value = {entry.get("name"): entry.get("template") for entry in listed}
    named = {"default": value} if isinstance(value, str) else value
    for name, text in shaped(named, dict[str, str], place.key).items():
        yield Template(place, name, text)


def check_line_ends(merges: Path) -> None:
    """tokenizers takes lines that end in CR alone for one long header, and loads no merge."""
    data = read_bytes(merges)
    if data.count(b"\r") > 1 and b"\n" not in data.rstrip():
        raise VocabularyError(
            f"the lines of {merges.name} end in CR alone, and tokenizers reads them only with LF."
        )
