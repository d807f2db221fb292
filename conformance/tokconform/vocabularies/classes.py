"""What the commonest tokenizer classes of transformers assume where a configuration is silent.

This table never decides an answer. It tells, without the seconds that importing transformers
takes, whether transformers need be asked at all. A test holds each row to the library.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class TokenizerClass:
    model_types: tuple[str, ...] = ()  # in config.json, which imply this class
    tokens: Mapping[str, str] = field(default_factory=dict)  # by role
    settings: Mapping[str, bool | None] = field(default_factory=dict)
    # The types of the normalizers, pre-tokenizers and model that it builds in place of the file's.
    pipeline: tuple[str, ...] = ()


def _roles(**tokens: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_FAIRSEQ = _roles(
    bos="<s>", eos="</s>", sep="</s>", cls="<s>", unk="<unk>", pad="<pad>", mask="<mask>"
)
_BERT = TokenizerClass(
    model_types=("bert", "distilbert", "electra"),
    tokens=_roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]"),
    settings={"do_lower_case": True, "strip_accents": None, "tokenize_chinese_chars": True},
    pipeline=("BertNormalizer", "BertPreTokenizer", "WordPiece"),
)
_ROBERTA = TokenizerClass(
    model_types=("roberta", "bart"),
    tokens=_FAIRSEQ,
    settings={"add_prefix_space": False},
    pipeline=("ByteLevel", "BPE"),
)
_SENTENCEPIECE_UNIGRAM = ("Precompiled", "WhitespaceSplit", "Metaspace", "Unigram")

# These load tokenizer.json as it stands.
GENERIC = ("PreTrainedTokenizer", "TokenizersBackend")

CLASSES = {
    "BertTokenizer": _BERT,
    "DistilBertTokenizer": _BERT,
    "RobertaTokenizer": _ROBERTA,
    "BartTokenizer": _ROBERTA,
    "GPT2Tokenizer": TokenizerClass(
        model_types=("gpt2",),
        tokens=_roles(bos=_END, eos=_END, unk=_END),
        settings={"add_prefix_space": False},
        pipeline=("ByteLevel", "BPE"),
    ),
    "GPTNeoXTokenizer": TokenizerClass(
        model_types=("gpt_neox",),
        tokens=_roles(bos=_END, eos=_END, unk=_END, pad="<|padding|>"),
        settings={"add_prefix_space": False},
        pipeline=("NFC", "ByteLevel", "BPE"),
    ),
    "Qwen2Tokenizer": TokenizerClass(
        model_types=("qwen2", "qwen3"),
        tokens=_roles(eos=_END, unk=_END, pad=_END),
        settings={"add_prefix_space": False},
        pipeline=("NFC", "Split", "ByteLevel", "BPE"),
    ),
    "LlamaTokenizer": TokenizerClass(
        tokens=_roles(bos="<s>", eos="</s>", unk="<unk>"),
        settings={"add_prefix_space": True},
        pipeline=("Metaspace", "BPE"),
    ),
    "XLMRobertaTokenizer": TokenizerClass(
        model_types=("xlm-roberta",),
        tokens=_FAIRSEQ,
        settings={"add_prefix_space": True},
        pipeline=_SENTENCEPIECE_UNIGRAM,
    ),
    "T5Tokenizer": TokenizerClass(
        model_types=("t5",),
        tokens=_roles(eos="</s>", unk="<unk>", pad="<pad>"),
        pipeline=_SENTENCEPIECE_UNIGRAM,
    ),
}
