"""Files that a model's folder implies but does not hold. Each is made once, and then cached."""

import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from tokconform.core.model import CheckError
from tokconform.system.storage import cache_dir, digest, write_atomically
from tokconform.vocabularies.folder import check_line_ends, tokenizer_files
from tokref.formats.files import read_bytes

FORMAT = 2  # of what is cached here
# transformers' `clean_up_tokenization_spaces` removes the spaces from these, in this order.
CLEANED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
CLEANS_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
CONTROL = 3  # the type of a SentencePiece piece that no text gives


class NotBuilt(CheckError):
    """transformers makes no tokenizer.json of a folder."""


def load_with_transformers(folder: Path) -> Any:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    import transformers

    return transformers.AutoTokenizer.from_pretrained(
        str(folder), trust_remote_code=False, local_files_only=True
    )


def built_by_transformers(folder: Path, with_its_decoding: bool = False) -> Path:
    """The tokenizer.json that transformers runs for this folder.

    transformers edits the text that this decodes to. `with_its_decoding` adds steps that do so too.
    """
    contents = [(path.name, _sha256(path)) for path in tokenizer_files(folder)]
    versions = [metadata.version(name) for name in ("transformers", "tokenizers")]
    home = cache_dir().absolute() / "derived" / digest(FORMAT, contents, versions)
    plain, decoding = home / "tokenizer.json", home / "decoding" / "tokenizer.json"
    refusal = home / "refusal.txt"
    if not (plain.is_file() and decoding.is_file()) and not refusal.is_file():
        try:
            document, edits = _build(folder)
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:  # a Rust panic is not an Exception
            reason = " ".join(str(error).replace(str(folder), "the folder").split())
            write_atomically(refusal, reason.partition(". ")[0][:300].rstrip(".") or repr(error))
        else:
            write_atomically(plain, json.dumps(document))
            steps = [document["decoder"], {"type": "Fuse"}, *edits]
            if edits and document["decoder"]:
                document["decoder"] = {"type": "Sequence", "decoders": steps}
            write_atomically(decoding, json.dumps(document))
    if refusal.is_file():
        raise NotBuilt(
            f"transformers makes no tokenizer.json of the folder: {refusal.read_text()}."
        )
    return decoding if with_its_decoding else plain


def _build(folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tokenizer = load_with_transformers(folder)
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
    if not path.is_file():
        write_atomically(path, data)
    return path


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
