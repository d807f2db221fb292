r"""Hugging Face's tokenizer.json. Its truncation and padding are not part of tokenizing.

A file that was read is written with its own components, but without its truncation and padding.
When the source is a rank file, each token gets the one merge that forms it, and special tokens keep
their IDs. The pattern is rewritten for Oniguruma, which reads cl100k's `\p{N}{1,3}+` differently.

Export refuses two special tokens with one ID (`o200k_harmony`), and a pattern with no known
equivalent in Oniguruma. From SentencePiece, it refuses user-defined symbols, squeezed spaces, and
equal scores that a list of merges cannot express. Unigram is not converted between the two
libraries, because they round its sums differently.
"""

# This module knows format 1.0. Format 2.0 is converted on the way in and out: see json_versions.py.

from collections.abc import Mapping
from dataclasses import asdict, replace
from decimal import MAX_PREC, Context
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tokref import decode, normalize, split
from tokref.added import AddedToken
from tokref.errors import Unsupported, VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import components, convert, json_models, json_processors, json_versions
from tokref.formats.components import Component
from tokref.formats.files import Sample, as_text, read_bytes, read_json, read_json_as, shaped
from tokref.formats.json_versions import sequence
from tokref.models.bpe import BPE, MergeListBPE
from tokref.normalize import SPACE_MARK
from tokref.patterns import families

PIPELINE = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


class _Added(Struct):
    content: str
    special: bool
    normalized: bool
    lstrip: bool
    rstrip: bool
    single_word: bool


class _Versioned(Struct):
    version: Any = None


def recognises(sample: Sample) -> bool:
    """A later format may keep its model in another way, and is still refused by its number."""
    shapes = sample.json_shapes
    return shapes.get("model") == "{" or (shapes.get("version") == '"' and "added_tokens" in shapes)


def version_of(path: Path) -> str:
    return json_versions.checked_version(read_json_as(path, _Versioned).version)


def load(path: Path) -> Tokenizer:
    return read(load_document(path))


def load_document(path: Path) -> dict[str, Any]:
    document = read_json(path)
    json_versions.checked_version(document.get("version"))
    if not isinstance(document.get("model"), dict):
        raise VocabularyError("it has no model. Correct it, or save the file again.")
    if isinstance(document["model"].get("vocab"), list):
        # How the library rounds a Unigram score depends on its digits, so they are kept.
        # This context rounds nothing but an exponent that is out of range, where Decimal raises.
        exact = Context(prec=MAX_PREC, traps=[])
        keeping_digits = msgspec.json.Decoder(float_hook=exact.create_decimal)
        document["model"] = keeping_digits.decode(as_text(read_bytes(path)))["model"]
    return document


def read(document: dict[str, Any]) -> Tokenizer:
    """A score that is a float counts as written in its shortest form, as JSON writers do."""
    document = json_versions.as_format_1(document)
    declared = {key: document.get(key) for key in PIPELINE}
    with json_versions.blaming_the_file():
        normalizers = components.normalizers(declared["normalizer"])
        splitters = components.splitters(declared["pre_tokenizer"])
        wrapper, post_processor = json_processors.read(declared["post_processor"])
        decoders = components.decoders(declared["decoder"])
    fields = shaped(document["model"], dict[str, Any], "the model")
    model = json_models.read(fields, byte_level=splitters[-1:] == [split.SpellPieces()])
    tokenizer = Tokenizer(
        authority="tokenizers",
        added=added_tokens(document, model.vocab),
        normalizers=tuple(normalizers),
        splitters=tuple(splitters[:-1] if model.byte_level else splitters),
        model=model,
        wrapper=wrapper,
        post_processor=post_processor,
        decoders=tuple(decoders),
        declared=declared,
    )
    _check_followable(tokenizer)
    listed = {
        (entry["content"], entry["normalized"]) for entry in document.get("added_tokens") or []
    }
    if normalizers and len(listed) > len(dict(listed)):
        raise Unsupported("an added token is listed twice, and is normalized only once")
    return replace(tokenizer, first_by_span=True) if _start_can_move(tokenizer) else tokenizer


def added_tokens(
    document: dict[str, Any], vocab: Mapping[str, int], size: int = 0
) -> tuple[AddedToken, ...]:
    """The library ignores their stated IDs: each takes its ID in `vocab`, or else the next one.

    `size` is the number of the model's IDs, where some tokens have two.
    """
    tokens: dict[str, AddedToken] = {}
    next_id = size or len(vocab)
    for entry in shaped(document.get("added_tokens") or [], list[_Added], "added_tokens"):
        if not entry.content:
            continue
        earlier = tokens.get(entry.content)
        token_id = earlier.id if earlier else vocab.get(entry.content, next_id)
        next_id += not earlier and entry.content not in vocab
        entry.special |= bool(earlier and earlier.special)
        tokens[entry.content] = AddedToken(id=token_id, **msgspec.structs.asdict(entry))
    return tuple(tokens.values())


def _check_followable(tokenizer: Tokenizer) -> None:
    if len({token.id for token in tokenizer.added}) < len(tokenizer.added):
        raise Unsupported("two added tokens end up with the same ID")
    if not all(map(tokenizer.sought, tokenizer.added)):
        raise Unsupported("an added token normalizes to nothing")
    sought = [tokenizer.sought(token) for token in tokenizer.added if token.normalized]
    if len(set(sought)) < len(sought):
        raise Unsupported("two added tokens normalize alike, and the library picks one at random")


def _start_can_move(tokenizer: Tokenizer) -> bool:
    """Whether Metaspace's "first" can mean other pieces than the first one of the text.

    The library asks whether a piece came from offset 0. That is the first piece and no other only
    while no earlier stage can delete or expand a character.
    """
    for index, stage in enumerate(tokenizer.splitters):
        if isinstance(stage, split.Metaspace) and stage.prepend == "first":
            keeps_text = all(
                isinstance(earlier, split.Split) and earlier.behavior is not split.Behavior.REMOVED
                for earlier in tokenizer.splitters[:index]
            )
            unsplit = index == 0 and not any(token.normalized for token in tokenizer.added)
            keeps_start = all(
                unsplit and isinstance(earlier, normalize.NormalForm | normalize.Lowercase)
                for earlier in tokenizer.normalizers
            )
            if not (keeps_text and keeps_start):
                return True
    return False


def write(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    return {"tokenizer.json": spell(document(tokenizer))}


def write_format_2(tokenizer: Tokenizer, tokens_only: bool = False) -> dict[str, bytes]:
    return {"tokenizer.json": spell(json_versions.as_format_2(document(tokenizer)))}


def spell(document: dict[str, Any]) -> bytes:
    return msgspec.json.Encoder(decimal_format="number").encode(document)


def document(tokenizer: Tokenizer) -> dict[str, Any]:
    model = tokenizer.model
    added = sorted(tokenizer.added, key=lambda token: token.id)
    if isinstance(model, BPE):
        model = convert.as_merge_list(model)
        if not tokenizer.declared:
            _check_added(tokenizer, model)
            # An added token keeps its ID only if the model's vocabulary has it too.
            model = replace(model, vocab={**model.vocab, **{t.content: t.id for t in added}})
    fields = json_models.write(model)
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [asdict(token) for token in added],
        **(tokenizer.declared or _declare(tokenizer)),
        "model": fields,
    }


def _check_added(tokenizer: Tokenizer, model: MergeListBPE) -> None:
    owners: dict[int, str] = {}
    for token in tokenizer.added:
        text = token.content
        if owners.setdefault(token.id, text) != text:
            problem = f"shares its ID with {owners[token.id]}"
        elif model.vocab.get(text, token.id) != token.id:
            problem = "is also an ordinary token"
        elif token.special and model.whole_piece and tokenizer.split(text, False) == [text]:
            problem = "would be found in ordinary text"
        elif tokenizer.authority == "tiktoken" and not text.isascii() and max(text) < "\u0144":
            problem = "would be decoded as a spelling of bytes"
        else:
            continue
        raise VocabularyError(f"tokenizer.json cannot hold this vocabulary: {text} {problem}.")


def _declare(tokenizer: Tokenizer) -> dict[str, Component | None]:
    """Components for the pipelines that the other formats' readers build."""
    if not isinstance(tokenizer.model, BPE):
        raise VocabularyError("tokenizer.json cannot be written for this pipeline.")
    splitters = [_declare_split(stage) for stage in tokenizer.splitters]
    if tokenizer.model.byte_level:
        gpt2 = splitters[-1:] == [None]
        splitters = [*splitters[: len(splitters) - gpt2], _byte_level(use_regex=gpt2)]
    normalizers = [_declare_normalizer(stage) for stage in tokenizer.normalizers]
    return {
        "normalizer": sequence("normalizers", normalizers),
        "pre_tokenizer": sequence("pretokenizers", [s or _gpt2_split() for s in splitters]),
        "post_processor": _template(tokenizer) if any(tokenizer.wrapper) else None,
        "decoder": _byte_level(True) if tokenizer.model.byte_level else _marks_decoder(tokenizer),
    }


def _byte_level(use_regex: bool) -> Component:
    flags = {"add_prefix_space": False, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel", **flags}


def _split(source: str, behavior: str = "Isolated", invert: bool = False) -> Component:
    return {"type": "Split", "pattern": {"Regex": source}, "behavior": behavior, "invert": invert}


def _gpt2_split() -> Component:
    return _split(families.GPT2)


def _declare_split(stage: split.Splitter) -> Component | None:
    """None for GPT-2's pattern, which ByteLevel has built in."""
    if not isinstance(stage, split.Split):
        raise VocabularyError(f"tokenizer.json cannot be written for the split stage {stage}.")
    if stage.name == "Digits":
        return {"type": "Digits", "individual_digits": stage.behavior is split.Behavior.ISOLATED}
    family = convert.family_of(stage.pattern) if stage.matches_are_pieces else None
    if family == "gpt2":
        return None
    source = convert.in_oniguruma(stage.pattern)
    # Every family's pattern matches all text, so nothing lies between its matches.
    return _split(source) if family else _split(source, stage.behavior.value, stage.invert)


def _replace(old: str, new: str) -> Component:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def _declare_normalizer(stage: normalize.Normalizer) -> Component:
    match stage:
        case normalize.NormalForm(form):
            return {"type": form}
        case normalize.Prepend(prefix, to_empty=False):
            return {"type": "Prepend", "prepend": prefix}
        case normalize.Replace(str(old), new):
            return _replace(old, new)
    raise VocabularyError(
        "tokenizer.json cannot be written for this normalizer. Use the model's own."
    )


def _marks_decoder(tokenizer: Tokenizer) -> Component:
    steps = [_replace(SPACE_MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if any(isinstance(stage, decode.DropDummyPrefix) for stage in tokenizer.decoders):
        steps.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {"type": "Sequence", "decoders": steps}


def _template(tokenizer: Tokenizer) -> Component:
    def items(sequence: str) -> list[Component]:
        before, after = (
            [{"SpecialToken": {"id": tokenizer.spelling(n), "type_id": 0}} for n in side]
            for side in tokenizer.wrapper
        )
        return [*before, {"Sequence": {"id": sequence, "type_id": 0}}, *after]

    names = {tokenizer.spelling(n): n for side in tokenizer.wrapper for n in side}
    return {
        "type": "TemplateProcessing",
        "single": items("A"),
        "pair": items("A") + items("B"),
        "special_tokens": {t: {"id": t, "ids": [n], "tokens": [t]} for t, n in names.items()},
    }
