"""GGUF's model `gpt2` with one of the names whose tokens spell bytes."""

from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from tokref import bytelevel, decode
from tokref.fast import Tokenizer
from tokref.formats import components, convert, equivalence, vocab_merges
from tokref.formats.files import NeedsPattern
from tokref.formats.gguf import tokens as common
from tokref.formats.gguf.container import Container
from tokref.formats.gguf.names import BY_NAME, BYTE_PIPELINES, DIGITS, BytePipeline
from tokref.formats.gguf.tokens import KEY, MERGES, TYPES, Keys, refusal
from tokref.models.bpe import MergeListBPE, RankBPE, as_bpe
from tokref.normalize import NormalForm
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split, Splitter

NFC = (NormalForm("NFC"),)
WITHOUT_MERGES = "kimi-k2"  # the one name whose files may lack merges: its IDs are ranks


def read(file: Container, pattern: str | None) -> Tokenizer:
    tokens = common.read_tokens(file)
    vocab = common.numbered(file, tokens)
    name = file.get(KEY + "pre", str, "")
    if name == WITHOUT_MERGES and MERGES not in file.fields:
        merges = [" ".join(pair) for pair in convert.effective_merges(RankBPE(vocab=vocab))]
    else:
        merges = file.array(MERGES, str)
    with file.blaming(MERGES):
        plain = vocab_merges.assemble(vocab, merges)
    pipeline, splitters = named(name, pattern)
    added = common.added_tokens(tokens, pipeline.normalizes_added, pipeline.lstrip)
    return replace(
        plain,
        added=added if TYPES in file.fields else plain.added,
        normalizers=NFC if file.get(KEY + "normalizer.nfc", bool, pipeline.nfc) else (),
        splitters=splitters,
        model=replace(as_bpe(plain.model), whole_piece=pipeline.whole_piece),
        wrapper=common.read_wrapper(file, tokens, (pipeline.adds_bos, False)),
    )


def named(name: str, pattern: str | None) -> tuple[BytePipeline, tuple[Splitter, ...]]:
    """The pipeline of a file. `pattern` replaces its splitting, or names another pipeline."""
    if isinstance(pipeline := BY_NAME.get(pattern or name), BytePipeline):
        return pipeline, splitters_of(pipeline)
    if not pattern:
        said = (
            f"its pre-tokenizer {name[:60]!r} is not known" if name else "it names no pre-tokenizer"
        )
        examples = get_close_matches(name[:60], BY_NAME) or ["gpt-2", "llama-bpe", "qwen2"]
        raise NeedsPattern(
            f"{said}, and a GGUF file holds no split pattern. Use the model's tokenizer.json, or "
            f"give --pattern, as a regex or as one of llama.cpp's names: {', '.join(examples)}, "
            "or default, which is what llama.cpp uses for a file that names none."
        )
    family = families.named(pattern)
    split = Split.keeping_matches(Pattern(family.pattern if family else pattern, Dialect.RUST))
    own = BY_NAME.get(name)
    return own if isinstance(own, BytePipeline) else BYTE_PIPELINES[0], (split,)


def splitters_of(pipeline: BytePipeline) -> tuple[Splitter, ...]:
    digits = components.splitters({"type": DIGITS, "individual_digits": True})[0]
    return tuple(
        digits if source == DIGITS else Split(Pattern(source, Dialect.ONIGURUMA))
        for source in pipeline.patterns
    )


def keys(tokenizer: Tokenizer) -> Keys:
    pipeline = _matching(tokenizer)
    model = convert.as_merge_list(tokenizer.model)
    _check_model(tokenizer, model)
    tokens = common.listed(model.vocab, tokenizer.added)
    implied = common.added_tokens(tokens, pipeline.normalizes_added, pipeline.lstrip)
    common.check_flags(tokenizer.added, implied, *equivalence.flags_that_matter(tokenizer))
    for token in tokenizer.added if pipeline.whole_piece else ():
        text = token.content
        if token.special and text not in model.vocab and tokenizer.split(text, False) == [text]:
            raise refusal(f"the special token {text!r} would be found in ordinary text")
    return {
        "model": "gpt2",
        "pre": pipeline.names.split()[0],
        **common.token_keys(tokens),
        "merges": merge_lines(model),
        "add_space_prefix": False,
        **({"normalizer.nfc": True} if tokenizer.normalizers else {}),
        **common.wrapper_keys(tokenizer),
    }


def merge_lines(model: MergeListBPE) -> list[str]:
    if model.prefix or model.suffix:
        raise refusal("it marks the beginnings or ends of words")
    if any(" " in left + right for left, right in model.merges):
        raise refusal("one of its merges holds a space")
    return [" ".join(pair) for pair in sorted(model.merges, key=model.merges.__getitem__)]


def _matching(tokenizer: Tokenizer) -> BytePipeline:
    """The first pipeline that gives this tokenizer's answers, or the reason that there is none."""
    splitting = equivalence.splitting(tokenizer)
    alike = (pipeline for pipeline in BYTE_PIPELINES if len(pipeline.patterns) == len(splitting))
    found = [pipeline for pipeline in alike if _splitting(pipeline) == splitting]
    if not found:
        raise refusal("llama.cpp has no known name for the way that it splits text")
    if tokenizer.normalizers not in ((), NFC):
        raise refusal("it has another normalizer than NFC")
    # Qwen's rank file holds no normalizer, but its makers apply NFC, as its name in GGUF says.
    nfc = bool(tokenizer.normalizers) or (splitting, tokenizer.authority) == (["qwen"], "tiktoken")
    # A key can add NFC to a name that lacks it, but older readers know only the names.
    found = [p for p in found if p.nfc == nfc] or found * nfc
    if not found:
        raise refusal("llama.cpp's name for its pattern implies NFC")
    stripping = {token.content for token in tokenizer.added if token.lstrip}
    found.sort(key=lambda pipeline: pipeline.lstrip not in stripping)
    matters = cache(lambda: equivalence.whole_piece_matters(tokenizer))
    wanted = as_bpe(tokenizer.model).whole_piece
    for pipeline in found:
        if (wanted == pipeline.whole_piece and not pipeline.llama_cpp_merges) or not matters():
            return pipeline
    raise refusal(
        f"it {'emits' if wanted else 'never emits'} tokens that no merge forms, and whole-piece "
        f"look-up is {'off' if wanted else 'on'} for the pre-tokenizer {found[0].names.split()[0]}"
    )


@cache
def _splitting(pipeline: BytePipeline) -> list[object]:
    return [*map(equivalence.split_key, splitters_of(pipeline))]


def _check_model(tokenizer: Tokenizer, model: MergeListBPE) -> None:
    lacks_bytes = not all(map(model.vocab.__contains__, bytelevel.ALPHABET))
    if lacks_bytes and (model.unknown is not None or model.byte_fallback):
        raise refusal("it replaces the bytes that have no token")
    if tokenizer.decoders != (decode.ByteLevel(),):
        raise refusal("its decoder is not the plain byte-level one")
