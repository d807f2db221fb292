"""The names in `tokenizer.ggml.pre`. A byte-level GGUF file holds its pipeline only as such a name.

Each stands here for its model's own tokenizer, which llama.cpp approximates.
"""

from dataclasses import dataclass, replace
from functools import cache

from tokref.errors import VocabularyError
from tokref.formats import components, equivalence
from tokref.normalize import NormalForm, Normalizer
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split, Splitter
from tokref.tokenizer import Tokenizer

DIGITS = "Digits"  # the component of tokenizer.json, among a pipeline's patterns
NFC = (NormalForm("NFC"),)
DEEPSEEK3 = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
)


@dataclass(frozen=True)
class Pipeline:
    names: tuple[str, ...]  # the first is the one to write
    patterns: tuple[str, ...]
    normalizers: tuple[Normalizer, ...] = ()
    whole_piece: bool = False
    llama_cpp_looks_up: bool = False  # it honours `whole_piece` for this name
    adds_bos: bool = False  # unless the file says otherwise
    normalizes_added: bool = True  # the flag of added tokens that are not special

    @property
    def splitters(self) -> tuple[Splitter, ...]:
        digits = components.splitters({"type": DIGITS, "individual_digits": True})[0]
        return tuple(
            digits if source == DIGITS else Split(Pattern(source, Dialect.ONIGURUMA))
            for source in self.patterns
        )


_GPT2 = Pipeline(("gpt-2", "phi-2", "roberta-bpe"), (families.GPT2,))
_LLAMA3 = Pipeline(
    ("llama-bpe", "llama3", "llama-v3"), (families.LLAMA3,),
    whole_piece=True, llama_cpp_looks_up=True, adds_bos=True, normalizes_added=False,
)  # fmt: skip
PIPELINES = (
    _GPT2,
    Pipeline(("olmo", "mpt", "modern-bert"), (families.GPT2,), NFC),
    Pipeline(("smollm", "starcoder", "refact"), (DIGITS, families.GPT2)),
    _LLAMA3,
    Pipeline(("dbrx",), (families.LLAMA3,)),
    Pipeline(("qwen2", "deepseek-r1-qwen"), (families.QWEN,), NFC, normalizes_added=False),
    Pipeline(("gpt-4o", "llama4"), (families.O200K,), whole_piece=True, normalizes_added=False),
    replace(_LLAMA3, names=("tekken", "pixtral"), patterns=(families.TEKKEN,)),
    Pipeline(("deepseek-v3",), DEEPSEEK3),
    Pipeline(("kimi-k2",), (families.KIMI,), whole_piece=True, normalizes_added=False),
)
BY_NAME = {name: pipeline for pipeline in PIPELINES for name in pipeline.names}


def named(name: str, pattern: str | None) -> tuple[Pipeline, tuple[Splitter, ...]]:
    """The pipeline of a file. `pattern` replaces its splitting, or names another pipeline."""
    if not pattern or pattern in BY_NAME:
        if pipeline := BY_NAME.get(pattern or name):
            return pipeline, pipeline.splitters
        said = (
            f"its pre-tokenizer {name[:60]!r} is not known" if name else "it names no pre-tokenizer"
        )
        raise VocabularyError(
            f"{said}, and a GGUF file holds no split pattern. Use the model's tokenizer.json, or "
            f"give --pattern, as a regex or as one of: {', '.join(BY_NAME)}."
        )
    family = families.named(pattern)
    split = Split.keeping_matches(Pattern(family.pattern if family else pattern, Dialect.RUST))
    return BY_NAME.get(name, _GPT2), (split,)


def matching(tokenizer: Tokenizer) -> Pipeline:
    """The pipeline that gives this tokenizer's answers, or the reason that there is none."""
    splitting = equivalence.splitting(tokenizer)
    found = [p for p in PIPELINES if [*map(equivalence.split_key, p.splitters)] == splitting]
    if not found:
        raise refusal("llama.cpp has no known name for the way that it splits text")
    # Qwen's rank file holds no normalizer, but its makers apply NFC, as its name in GGUF says.
    normalizers = tokenizer.normalizers or (NFC if splitting == ["qwen"] else ())
    if not (found := [p for p in found if p.normalizers == normalizers]):
        raise refusal("llama.cpp has no known name for its pattern with its normalizer")
    matters = cache(lambda: equivalence.whole_piece_matters(tokenizer))
    wanted = tokenizer.model.whole_piece
    for pipeline in found:
        if wanted == pipeline.whole_piece == pipeline.llama_cpp_looks_up or not matters():
            return pipeline
    raise refusal(
        f"it {'emits' if wanted else 'never emits'} tokens that no merge forms, and whole-piece "
        f"look-up is {'off' if wanted else 'on'} for the pre-tokenizer {found[0].names[0]}"
    )


def refusal(reason: str) -> VocabularyError:
    return VocabularyError(f"GGUF cannot hold this vocabulary: {reason}. Use tokenizer.json.")
