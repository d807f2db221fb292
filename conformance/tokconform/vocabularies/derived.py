"""Files that a model's folder implies but does not hold. Each is made once, and then cached."""

import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from tokconform.core.model import CheckError
from tokconform.system.cached_files import cached, holding, sha256_of
from tokconform.system.storage import cache_dir, digest
from tokconform.vocabularies.folder import check_line_ends, folder_digest, tokenizer_files
from tokconform.vocabularies.hub import Address
from tokconform.vocabularies.json_formats import folder_in_format_1
from tokref.formats.files import codec_of, read_bytes

# What transformers builds depends on their versions, and on whether they are installed.
BUILDERS = ("transformers", "tokenizers", "sentencepiece", "protobuf", "tiktoken", "mistral-common")
PLAIN, DECODING = "tokenizer.json", "decoding/tokenizer.json"
# transformers' `clean_up_tokenization_spaces` removes the spaces from these, in this order.
CLEANED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
CLEANS_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
CONTROL = 3  # the type of a SentencePiece piece that no text gives


class NotBuilt(CheckError):
    """transformers makes no tokenizer.json of a folder."""


def load_with_transformers(folder: Path, name: str) -> Any:
    """As `AutoTokenizer.from_pretrained(name)` would, where `folder` holds that model's files."""
    transformers = _transformers()
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    path = str(folder_in_format_1(folder).absolute())
    if repository := hub_name(name):
        # For a few models it chooses the class by the name that it finds in their configuration.
        with suppress(ValueError, OSError):  # then it reads one that holds no name
            options["config"] = config = transformers.AutoConfig.from_pretrained(path, **options)
            config.name_or_path = repository
    return transformers.AutoTokenizer.from_pretrained(path, **options)


def hub_name(name: str) -> str:
    """The hub's name for a model, if the user's name for it has that form."""
    address = Address.parse(name)
    return address.repository if address else ""


def _transformers() -> Any:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        import transformers
    except Exception as error:  # which says nothing of any model
        raise CheckError(
            f"transformers cannot be imported ({str(error)[:300]}). Fix its installation."
        ) from None
    return transformers


def built_by_transformers(folder: Path, name: str, with_its_decoding: bool = False) -> Path:
    """The tokenizer.json that transformers runs for the model of this folder and name.

    transformers edits the text that this decodes to. `with_its_decoding` adds steps that do so too.
    """
    key = digest(folder_digest(folder), hub_name(name), _versions(), sha256_of(Path(__file__)))
    files = cached(cache_dir().absolute() / "derived" / key, lambda: _documents(folder, name))
    return files[DECODING if with_its_decoding else PLAIN]


@cache
def _versions() -> list[list[str]]:
    return [[found.version for found in metadata.distributions(name=name)] for name in BUILDERS]


def _documents(folder: Path, name: str) -> dict[str, bytes]:
    _transformers()  # a broken installation is not the folder's fault
    try:
        document, edits = _build(folder, name)
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        words = " ".join(str(error).replace(str(folder.absolute()), "the folder").split())
        reason = words.partition(". ")[0][:300].rstrip(".") or repr(error)
        if marked := _with_byte_order_mark(folder):  # its own words would not name the file
            reason += f". Save {marked} as UTF-8 with no byte-order mark"
        raise NotBuilt(
            f"transformers cannot make a tokenizer.json from the folder: {reason}."
        ) from None
    plain = json.dumps(document).encode()
    if edits and document["decoder"]:
        steps = [document["decoder"], {"type": "Fuse"}, *edits]
        document["decoder"] = {"type": "Sequence", "decoders": steps}
    return {PLAIN: plain, DECODING: json.dumps(document).encode()}


def _with_byte_order_mark(folder: Path) -> str:
    """The first JSON file that has one, or that is not in UTF-8."""
    paths = (path for path in tokenizer_files(folder) if path.suffix == ".json")
    return next((path.name for path in paths if codec_of(read_bytes(path)) != "utf-8"), "")


def _build(folder: Path, name: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tokenizer = load_with_transformers(folder, name)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise NotBuilt(f"its class, {type(tokenizer).__name__}, does not run on tokenizers")
    document = json.loads(tokenizer.backend_tokenizer.to_str())
    model = document["model"]
    if model.get("merges") == [] and (merges := folder / "merges.txt").is_file():
        check_line_ends(merges)
    edits = []
    if type(tokenizer).__name__ == "CLIPTokenizer":
        edits += [_replace("String", model["end_of_word_suffix"], " ")]
        edits += [_replace("Regex", r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z", "")]  # str.strip
    cleans = model["type"] != "BPE" or getattr(tokenizer, CLEANS_BPE, False)
    if cleans and tokenizer.clean_up_tokenization_spaces:
        edits += [_replace("String", text, text.strip()) for text in CLEANED]
    return document, edits


def _replace(kind: str, old: str, new: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def renumbered(path: Path, ids: Mapping[str, int]) -> Path:
    """A SentencePiece model with the IDs that its model uses, where those are not the file's own.

    Models trained with fairseq, such as XLM-R, put tokens of their own before the pieces, and T5
    after them. Such tokens become control pieces, so the segmentation stays as it is.
    """
    from sentencepiece import sentencepiece_model_pb2 as proto

    model = proto.ModelProto.FromString(read_bytes(path))
    pieces = {piece.piece: piece for piece in model.pieces}
    matched = [(n, p.piece) for n, p in enumerate(model.pieces) if p.type != CONTROL]
    if any(text not in ids for _, text in matched):
        return path  # it is another model's
    if len(ids) <= len(pieces) and all(ids[text] == n for n, text in matched):
        return path
    spellings = {n: text for text, n in ids.items()}
    result = proto.ModelProto.FromString(read_bytes(path))
    del result.pieces[:]
    for n in range(max(spellings) + 1):
        text = spellings.get(n, f"<no token {n}>")
        result.pieces.append(pieces.get(text) or model.SentencePiece(piece=text, type=CONTROL))
    return saved(path.name, result.SerializeToString())


def saved(name: str, data: bytes) -> Path:
    """A file in the cache with this name and content."""
    path = cache_dir().absolute() / "derived" / hashlib.sha256(data).hexdigest()[:16] / name
    return holding(path, data)
