"""Turn what the user typed into a Vocabulary.

A folder is read with its configuration: `tokenizer_config.json`, `special_tokens_map.json`,
`added_tokens.json`, `config.json`, `generation_config.json` and its chat templates. What counts as
right depends on what else it holds:

- With a `tokenizer.json`, that file counts, without any truncation and padding saved in it.
- With a `vocab.json`, `vocab.txt` or `.model` and a configuration, tokenizers runs the
  `tokenizer.json` that transformers builds from the folder. So RoBERTa gets its BOS and EOS,
  XLM-R's IDs are shifted, and CLIP keeps its `</w>`.
- With a rank file, that file counts, with the special tokens whose IDs the configuration gives, as
  in Kimi's layout. Tokens that only the model's code names are unknown.
- With anything else, the vocabulary file counts alone.

transformers takes seconds to import. So what it builds is cached, and it is not asked about a
folder whose files plainly agree.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from pathlib import Path

from tokconform.core.model import CheckError
from tokconform.system.storage import digest
from tokconform.vocabularies import chat, chat_probes, download, hub, json_formats, probes
from tokconform.vocabularies.authority import (
    Reading,
    check_authority,
    chosen_reading,
    usual_reading,
)
from tokconform.vocabularies.derived import hub_name
from tokconform.vocabularies.folder import (
    folder_digest,
    naming,
    read_configuration,
    tokenizer_files,
)
from tokconform.vocabularies.vocabulary import Outline, Vocabulary
from tokref import Tokenizer, Unsupported, formats
from tokref.added import AddedToken
from tokref.formats import Source, ranks, sentencepiece, tokenizer_json
from tokref.formats.files import read_bytes, read_json, shaped
from tokref.models.bpe import RankBPE
from tokref.patterns import families
from tokref.tokenizers_1 import as_tokenizers_1
from tokref.unicode import check_version

FILE_ENDINGS = (".json", ".model", ".tiktoken", ".gguf", ".bin", ".txt", ".bpe")


@dataclass(frozen=True)
class Spec:
    """All that is needed to open the same vocabulary in another process."""

    name: str
    pattern: str | None = None
    unicode: str | None = None
    probe: str | None = None
    formats: tuple[str, ...] = ()  # those in which a probe is handed to the port
    authority: str | None = None  # chosen by the user, among those that the model has files for
    chat_template: str | None = None  # a file, in place of the model's own
    sanitizes: bool = False  # control tokens in content are text, whatever the model says
    tokenizers_1: bool = False  # as tokenizers 1.x runs it, and not as 0.23 does

    @property
    def flags(self) -> list[str]:
        """The options of a command line that open the vocabulary in the same way."""
        options = {"pattern": self.pattern, "unicode": self.unicode, "authority": self.authority}
        options["chat-template"] = self.chat_template
        return [word for key, value in options.items() if value for word in (f"--{key}", value)]


def open_vocabulary(spec: Spec) -> Vocabulary:
    if spec.sanitizes:
        return _sanitizing(open_vocabulary(replace(spec, sanitizes=False)))
    if spec.tokenizers_1:
        return in_tokenizers_1(open_vocabulary(replace(spec, tokenizers_1=False)))
    if spec.probe:
        return _open_probe(open_vocabulary(replace(spec, probe=None, formats=())), spec)
    if spec.chat_template:
        model = open_vocabulary(replace(spec, chat_template=None))
        return _with_template(model, chat.read_template(spec.chat_template))
    return _open(spec, _stamp(spec.name))


def open_as_published(spec: Spec) -> Vocabulary:
    """Only tokenizers 1.x reads a file of format 2.0, so such a file gets its answers."""
    vocabulary = open_vocabulary(spec)
    return in_tokenizers_1(vocabulary) if vocabulary.in_format_2 else vocabulary


@lru_cache(maxsize=2)
def in_tokenizers_1(vocabulary: Vocabulary) -> Vocabulary:
    if not (vocabulary.has_releases and vocabulary.reference):
        return vocabulary
    return replace(vocabulary, reference=as_tokenizers_1(vocabulary.reference), before_1=vocabulary)


@lru_cache(maxsize=2)
def _open_probe(parent: Vocabulary, spec: Spec) -> Vocabulary:
    if spec.probe in chat_probes.PROBES:
        return chat_probes.build(parent, spec.probe)
    probe = probes.build(parent, spec.probe or "", spec.formats)
    return replace(probe, find_chat=parent.find_chat)  # the port's command may need the file


@lru_cache(maxsize=2)
def _with_template(model: Vocabulary, template: str) -> Vocabulary:
    return replace(model, find_chat=partial(chat.find_format, model.source, model.folder, template))


@lru_cache(maxsize=2)
def _sanitizing(model: Vocabulary) -> Vocabulary:
    return replace(model, find_chat=lambda: chat.sanitizing(model.find_chat()))


def _stamp(name: str) -> object:
    """Tells an edited file from the one that this process has opened before."""
    path = Path(name).expanduser()
    if name in download.ENCODINGS or not path.exists():
        return None
    files = (*formats.locate(path).paths, *tokenizer_files(path if path.is_dir() else path.parent))
    return tuple((str(f.absolute()), f.stat().st_mtime_ns, f.stat().st_size) for f in files)


@lru_cache(maxsize=3)
def _open(spec: Spec, stamp: object) -> Vocabulary:
    check_authority(spec.authority)
    if not spec.authority:
        published, folder = _find(spec.name)
        configured = not spec.pattern and spec.name not in download.ENCODINGS
        reading = usual_reading(published, folder() if configured else None, spec.name)
        return _read(spec, published, folder, reading)
    usual = _open(replace(spec, authority=None), stamp)
    if spec.authority == usual.authority:
        return replace(usual, chosen=spec.authority, cautions=())
    assert usual.source
    reading = chosen_reading(spec.authority, spec.name, usual.folder(), lambda: usual.ids)
    vocabulary = _read(spec, usual.source, usual.folder, reading)
    if spec.authority == "sentencepiece" and vocabulary.reference and usual.reference:
        # The library wraps nothing itself, so the model's other files still say how that is done.
        wrapped = replace(vocabulary.reference, wrapper=usual.reference.wrapper)
        key = digest(vocabulary.key, usual.key)
        return replace(vocabulary, reference=wrapped, key=key, wrapped_as_folder_says=True)
    return vocabulary


def _read(
    spec: Spec, published: Source, folder: Callable[[], Path | None], reading: Reading
) -> Vocabulary:
    source = reading.source
    encoding = spec.name if spec.name in download.ENCODINGS else None
    reference, outline = None, None
    try:
        reference = formats.read(source, spec.pattern or encoding)
        if encoding and spec.pattern:
            reference = _with_specials_of(encoding, reference)
        elif not encoding and source.format == "tiktoken":
            reference = _with_declared_specials(reference, folder())
    except Unsupported as error:
        outline = _outline(source, spec.pattern, error, None if encoding else folder())
    version = check_version(spec.unicode) if spec.unicode else None
    sha256 = _sha256(source, reference)
    authority = reference.authority if reference else formats.FORMATS[source.format].authority
    assert authority, "a format with no authority of its own has no outline"
    vocabulary = Vocabulary(
        name=spec.name,
        sha256=sha256,
        key=_key(spec, source, sha256, reference, folder),
        authority=authority,
        reference=reference.at_unicode(version) if reference and version else reference,
        outline=outline,
        source=published,
        followed=source,
        chosen=spec.authority,
        notes=reading.notes,
        cautions=reading.cautions,
        folder=folder,
        find_chat=lambda: None if encoding else chat.find_format(published, folder),
        unicode=version,
        native=reference if version else None,
        in_format_2=published.format == "tokenizer.json"
        and json_formats.is_format_2(published.paths[0]),
        nfc_first=_makers_normalize(reference),
    )
    if version:
        vocabulary.require_reference("--unicode")
    return vocabulary


def _key(
    spec: Spec,
    source: Source,
    sha256: str,
    reference: Tokenizer | None,
    folder: Callable[[], Path | None],
) -> str:
    """All that the right answers, and the files that are made for a port, can depend on."""
    parts: list[object] = [sha256, source.format, spec.pattern, spec.unicode, spec.authority]
    if spec.name in download.ENCODINGS:  # whose files are pinned
        parts.append(spec.name)
    elif own := folder():
        parts += [folder_digest(own), hub_name(spec.name)]
    if formats.FORMATS[source.format].holds_weights and reference:
        # Its hash is that of another format, which may have no place for these.
        steps = [type(step).__name__ for step in reference.normalizers]
        parts += [reference.wrapper, reference.added, steps]
    return digest(*parts)


def _find(name: str) -> tuple[Source, Callable[[], Path | None]]:
    if name in download.ENCODINGS:
        source = Source("tiktoken", (download.rank_file(name),))
        return source, download.gpt2_folder if name == "gpt2" else lambda: None
    path = Path(name).expanduser()
    if not path.exists() or not name:
        address = hub.Address.parse(name)
        if not address or _is_mistyped_path(address):
            close = get_close_matches(name, download.ENCODINGS, n=1)
            raise CheckError(
                f"There is no vocabulary or file named {name!r}. "
                + (f"Did you mean {close[0]}? " if close else "")
                + "Give a tiktoken encoding (see `tokconform list vocabularies`), "
                "a hub ID such as openai-community/gpt2, or the path of a file or folder."
            )
        path = hub.fetch(address)
    return formats.locate(path), lambda: path if path.is_dir() else None


def _is_mistyped_path(address: hub.Address) -> bool:
    owner = Path(address.repository).parent
    return address.repository.endswith(FILE_ENDINGS) or bool(address.path and owner.is_dir())


def _with_specials_of(encoding: str, tokenizer: Tokenizer) -> Tokenizer:
    specials = families.FAMILIES[encoding].specials
    return replace(tokenizer, added=tuple(AddedToken(*special) for special in specials.items()))


def _with_declared_specials(tokenizer: Tokenizer, folder: Path | None) -> Tokenizer:
    """A rank file has no place for special tokens, so the configuration beside it lists them."""
    if not folder:
        return tokenizer
    mentions = read_configuration(folder).mentions
    with naming(folder):
        declared = {m.id: m.content for m in mentions if m.content and m.id is not None}
        return ranks.with_specials(tokenizer, declared)


def _sha256(source: Source, reference: Tokenizer | None) -> str:
    hashed = hashlib.sha256()
    if formats.FORMATS[source.format].holds_weights and reference:
        # Hash the vocabulary alone, in the first format that its authority reads.
        authority = reference.authority
        native = (n for n in formats.WRITERS if formats.FORMATS[n].authority == authority)
        if authority == "sentencepiece":
            reference = sentencepiece.without_nfc(reference)
        hashed.update(b"".join(formats.write(reference, next(native)).values()))
    else:
        for path in source.paths:
            hashed.update(path.read_bytes())
    return hashed.hexdigest()


def _makers_normalize(reference: Tokenizer | None) -> bool:
    if not reference or not isinstance(reference.model, RankBPE):
        return False
    vocab = reference.model.vocab
    if not any(family.nfc and family.size == len(vocab) for family in families.FAMILIES.values()):
        return False
    return ranks.recognise(vocab) is not None


def _outline(
    source: Source, pattern: str | None, error: Unsupported, folder: Path | None
) -> Outline:
    path = source.paths[0]
    reason = str(error).removeprefix(f"{path}: ")
    match source.format:
        case "tiktoken" if pattern:
            tokenizer = _with_declared_specials(formats.read(source, families.GPT2), folder)
            tokens = {n: tokenizer.token_bytes(n) for n in sorted(tokenizer.spellings)}
            return Outline(reason, tokens, tokenizer.added, tokenizer, pattern)
        case "sentencepiece":
            pieces = list(enumerate(sentencepiece.read_pieces(read_bytes(path))))
            reserved = (sentencepiece.Kind.CONTROL, sentencepiece.Kind.UNKNOWN)
            added = tuple(AddedToken(p.text, n) for n, p in pieces if p.kind in reserved)
            tokens = {n: piece.text.encode() for n, piece in pieces}
            return Outline(reason, tokens, added)
        case "tokenizer.json":
            document = read_json(path)
            where = f"{path}: the vocabulary"
            vocab = document["model"].get("vocab")
            if isinstance(vocab, list):  # Unigram's, in which a token may stand twice
                texts = dict(enumerate(t for t, _ in shaped(vocab, list[tuple[str, float]], where)))
            else:
                texts = {n: token for token, n in shaped(vocab, dict[str, int], where).items()}
            ids = {token: n for n, token in texts.items()}
            added = tokenizer_json.added_tokens(document, ids, len(texts))
            texts |= {token.id: token.content for token in added}
            return Outline(reason, {n: texts[n].encode() for n in sorted(texts)}, added)
    raise error
