"""GGUF's merge lists over text, not bytes: the model `gemma4`, and a few names of `gpt2`."""

from dataclasses import asdict, replace
from itertools import product

from tokref.fast import Tokenizer
from tokref.formats import components, equivalence, tokenizer_json
from tokref.formats.components import Component
from tokref.formats.gguf import tokens as common
from tokref.formats.gguf.byte_level import merge_lines
from tokref.formats.gguf.container import Container
from tokref.formats.gguf.names import TEXT_PIPELINES, TextPipeline
from tokref.formats.gguf.tokens import KEY, MERGES, Keys, refusal
from tokref.models.bpe import MergeListBPE
from tokref.normalize import SPACE_MARK

PREPEND = "metaspace.prepend_scheme"
_PREPEND_FIRST = {
    "type": "Metaspace", "replacement": SPACE_MARK, "prepend_scheme": "first", "split": False,
}  # fmt: skip
_UNMARK = {"type": "Replace", "pattern": {"String": SPACE_MARK}, "content": " "}


def read(file: Container, pipeline: TextPipeline) -> Tokenizer:
    tokens = common.read_tokens(file)
    if pipeline.marks_spaces:
        tokens = common.with_marks(tokens)
    vocab = common.numbered(file, tokens)
    unknown = None
    if KEY + "unknown_token_id" in file.fields:
        unknown = tokens[common.token_id(file, "unknown_token_id", -1, tokens)].text
    steps = _steps(
        pipeline,
        prepends=file.get(KEY + PREPEND, str, "never") == "first",
        lowers=file.get(KEY + "normalizer.lowercase", bool, False),
    )
    document = {
        **steps,
        "added_tokens": [*map(asdict, common.added_tokens(tokens, True, pipeline.lstrip))],
        "model": {
            "type": "BPE",
            "vocab": vocab,
            "merges": file.array(MERGES, str),
            "unk_token": unknown,
            "byte_fallback": pipeline.marks_spaces,
            "fuse_unk": pipeline.marks_spaces,
        },
    }
    wrapper = common.read_wrapper(file, tokens, (False, False))
    if pipeline.forces_bos:
        wrapper = (common.token_id(file, "bos_token_id", -1, tokens),), wrapper[1]
    with file.blaming(MERGES):
        tokenizer = replace(tokenizer_json.read(document), wrapper=wrapper)
    wrapping = tokenizer_json._template(tokenizer) if any(wrapper) else None
    return replace(tokenizer, declared=steps | {"post_processor": wrapping})


def _steps(pipeline: TextPipeline, prepends: bool, lowers: bool) -> dict[str, Component | None]:
    normalizer, splitter = pipeline.normalizer, pipeline.pre_tokenizer
    decoders: list[Component] = [{"type": "Fuse"}]
    if pipeline.marks_spaces:
        decoders[:0] = [_UNMARK, {"type": "ByteFallback"}]
    if prepends and not splitter:  # this step marks spaces too
        normalizer, splitter = None, _PREPEND_FIRST
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {
        "normalizer": {"type": "Lowercase"} if lowers and not normalizer else normalizer,
        "pre_tokenizer": splitter,
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def keys(tokenizer: Tokenizer, model: MergeListBPE) -> Keys:
    pipeline, prepends, lowers = _matching(tokenizer)
    if model.byte_fallback != pipeline.marks_spaces:
        raise refusal("llama.cpp has no name for its pipeline with its setting of byte fallback")
    if model.whole_piece and equivalence.whole_piece_matters(tokenizer):
        raise refusal("it emits tokens that no merge forms")
    tokens = common.listed(model.vocab, tokenizer.added)
    implied = common.added_tokens(tokens, True, pipeline.lstrip)
    common.check_flags(tokenizer.added, implied, *equivalence.flags_that_matter(tokenizer))
    unknown = model.vocab.get(model.unknown or "")
    return {
        "model": "gpt2",
        "pre": pipeline.names.split()[0],
        **common.token_keys(common.with_spaces(tokens) if pipeline.marks_spaces else tokens),
        "merges": merge_lines(model),
        **({} if unknown is None else {"unknown_token_id": unknown}),
        **({PREPEND: "first"} if prepends else {}),
        **({"normalizer.lowercase": True} if lowers else {}),
        **common.wrapper_keys(tokenizer),
    }


def _matching(tokenizer: Tokenizer) -> tuple[TextPipeline, bool, bool]:
    for pipeline, prepends, lowers in product(TEXT_PIPELINES, (False, True), (False, True)):
        steps = _steps(pipeline, prepends, lowers)
        normalizers = tuple(components.normalizers(steps["normalizer"]))
        splitters = tuple(components.splitters(steps["pre_tokenizer"]))
        if (normalizers, splitters) == (tokenizer.normalizers, tokenizer.splitters):
            return pipeline, prepends, lowers
    raise refusal("llama.cpp has no name for its pipeline", instead="the model's .model file")
