"""What each name in `tokenizer.ggml.pre` stands for. A BPE file holds no more of its pipeline.

A BPE file holds its pipeline only as a name in `tokenizer.ggml.pre`. All 101 names of the llama.cpp
in llama-cpp-python 0.3.38 are known. For another name, or none, give `--pattern` a regex, a
pattern's name, or one of llama.cpp's names. `--pattern default` is what llama.cpp falls back on.

A name is read as its model's own tokenizer where that is known, and otherwise as llama-vocab.cpp
describes it. So llama.cpp fails a check where it only approximates the model:

- For `olmo`, `mpt`, `modern-bert`, `command-r`, `qwen2`, `deepseek-r1-qwen` and `qwen35`, the model
  applies NFC and llama.cpp does not.
- For `gpt-4o`, `tekken`, `kimi-k2` and their relatives, the model cuts where the case of any letter
  changes, and llama.cpp approximates the classes of case.
- For `gpt-4o`, `llama4` and `kimi-k2`, the model looks up whole pieces, and llama.cpp only merges.
- For `afmoe`, the model cuts before a run of digits, and llama.cpp leaves the first group on the
  text before it.

For other names, the model's normalizer is unknown unless the file states `normalizer.nfc`. To judge
a port by the model itself, name the model and give the port `{gguf}`.

Export writes the first name that gives the same tokens. RoBERTa becomes `jina-v2-code`, because of
its `<mask>`. Qwen's rank file becomes `qwen2`, and so gains the NFC that its makers apply.
`cl100k_base` becomes `llama-bpe`: the two patterns cut trailing white space differently, but no
token spans that cut.

Of the 19 GGUF files that llama.cpp tests itself with, 17 load as they are. `aquila` and `gpt-neox`
name no pre-tokenizer, and need `--pattern`. Fifteen come with test vectors, which
`tokconform check FILE.gguf --corpus FILE.gguf.inp` compares. All agree but 3 of the 50 vectors of
`qwen35`, which record llama.cpp's lack of NFC.
"""

from dataclasses import dataclass
from typing import Any

from tokref.normalize import SPACE_MARK
from tokref.patterns.families import GPT2, KIMI, LLAMA3, O200K, QWEN, QWEN35, TEKKEN

DIGITS = "Digits"  # the component of tokenizer.json, among a pipeline's patterns


@dataclass(frozen=True)
class BytePipeline:
    """Tokens spell bytes. Each pattern cuts the pieces of the one before, and loses no text."""

    names: str  # separated by spaces; the first is the one to write
    patterns: tuple[str, ...]
    nfc: bool = False
    whole_piece: bool = False
    llama_cpp_merges: bool = False  # it ignores `whole_piece` for these names
    adds_bos: bool = False  # unless the file says otherwise
    normalizes_added: bool = True  # the flag of added tokens that are not special
    lstrip: str | None = None  # an added token that swallows the white space before it


@dataclass(frozen=True)
class TextPipeline:
    """Tokens spell text. The steps are components of tokenizer.json."""

    names: str
    normalizer: dict[str, Any] | None
    pre_tokenizer: dict[str, Any] | None
    marks_spaces: bool = True  # then characters with no token fall back to bytes, too
    forces_bos: bool = False  # even if the file says that there is none
    lstrip: str | None = None


def _varied(pattern: str, *edits: tuple[str, str]) -> str:
    for old, new in edits:
        assert old in pattern, old
        pattern = pattern.replace(old, new, 1)
    return pattern


def _any_of(spans: str) -> str:
    """A class from code points and ranges in hex, such as "41-5A B5"."""
    ranges = ("-".join(f"\\x{{{end}}}" for end in span.split("-")) for span in spans.split())
    return f"[{''.join(ranges)}]"


# Parts of the well-known patterns, which others vary.
_CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|"
_WORD = r"?\p{L}+"
_THREE_DIGITS = r"\p{N}{1,3}"
_SYMBOLS = r"[^\s\p{L}\p{N}]+[\r\n]*"
_LINE_ENDS = r"\s*[\r\n]+"
_SPACES = r"\s+(?!\S)|\s+"

_THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"  # digits in threes, from the right
_TRIPLES = r"(?:\d{3})+(?!\d)"
_HAN_AND_KANA = _any_of("4E00-9FA5 3040-309F 30A0-30FF") + "+"
_DEEPSEEK_SCRIPTS = _any_of("4E00-9FA5 800-4E00 AC00-D7FF") + "+"
_DEEPSEEK_WORDS = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    rf"| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_LINE_ENDS}|{_SPACES}"
)
_DEEPSEEK_LETTERS = _any_of(
    "41-5A 61-7A B5 C0-D6 D8-F6 F8-1BA 1BC-1BF 1C4-293 295-2AF 370-373 376-377 37B-37D 37F 386 "
    "388-38A 38C 38E-3A1 3A3-3F5 3F7-481 48A-52F 531-556 10A0-10C5 13A0-13F5 13F8-13FD 1C90-1CBA "
    "1CBD-1CBF 1D00-1D2B 1D6B-1D77 1D79-1D9A 1E00-1F15 1F18-1F1D 1F20-1F45 1F48-1F4D 1F50-1F57 "
    "1F59 1F5B 1F5D 1F5F-1F7D 1F80-1FB4 1FB6-1FBC 1FBE 1FC2-1FC4 1FC6-1FCC 1FD0-1FD3 1FD6-1FDB "
    "1FE0-1FEC 1FF2-1FF4 1FF6-1FFC 2102 2107 210A-2113 2115 2119-211D 2124 2126 2128 212A-212D "
    "212F-2134 2139 213C-213F 2145-2149 214E 2183-2184 2C00-2C7B 2C7E-2CE4 2CEB-2CEE 2CF2-2CF3 "
    "A640-A66D A680-A69B A722-A76F A771-A787 A78B-A78E AB70-ABBF FB00-FB06 FB13-FB17 FF21-FF3A "
    "FF41-FF5A 10400-1044F 104B0-104D3 104D8-104FB 10C80-10CB2 10CC0-10CF2 118A0-118DF 1E900-1E943"
)
_DEEPSEEK_SYMBOLS = _any_of("21-2F 3A-7E FF01-FF0F FF1A-FF5E 2018-201F 3000-3002")
_YOUTU_SCRIPTS = "|".join(
    _any_of(spans) + "+"
    for spans in (
        "AC00-D7A3 3131-318E",
        "FF01 2026 201C-201D 2018-2019 2014 FF1A-FF1B FF0C 3001-303F FE30-FE4F",
        "3105-312F",
        "4E00-9FA5 3040-30FF",
    )
)
_AFMOE_SCRIPTS = _any_of(
    "3400-4DBF 4E00-D7FF E000-FAFF 3040-30FF FF65-FF9F 2F00-2FDF E40-EFF 1780-17FF 1000-109F "
    "1100-11FF"
)
_BLOOM = r" ?[^\s()|.,!?\x{2026}\x{3002}\x{FF0C}\x{3001}\x{964}\x{6D4}\x{60C}]+"
_JAIS_SPACES = "|".join(
    [*(rf"\s{{{2**n}}}(?!\S)" for n in range(9, 1, -1)), r"\s{1,2}(?!\S)", r"\s"]
)

BYTE_PIPELINES = (
    # GPT-2's pattern, alone or among other steps.
    BytePipeline(
        "gpt-2 phi-2 roberta-bpe jina-es jina-de jina-v1-en gigachat a.x-4.0 mellum exaone4 jais "
        "trillion granite-docling",
        (GPT2,),
    ),
    BytePipeline("jina-v2-code jina-v2-de jina-v2-es", (GPT2,), lstrip="<mask>"),
    BytePipeline("olmo mpt modern-bert", (GPT2,), nfc=True),
    BytePipeline("smollm starcoder refact codeshell exaone minerva-7b mellum2", (DIGITS, GPT2)),
    BytePipeline("command-r", (DIGITS, GPT2), nfc=True),
    BytePipeline("falcon", (r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}")),
    BytePipeline("default", (r"[\p{P}$+<=>^~|]+", GPT2, r"\p{N}+", "[0-9]{3}")),
    BytePipeline(
        "chameleon",
        (
            "<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]| {4}| {2}", DIGITS,
            r"[\p{P}!-/:-@\[-`{-~]", GPT2,
        ),
        adds_bos=True,
    ),
    # Llama 3's pattern, and variations of it.
    BytePipeline(
        "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2", (LLAMA3,),
        whole_piece=True, adds_bos=True, normalizes_added=False,
    ),
    BytePipeline("dbrx smaug-bpe chatglm-bpe", (LLAMA3,)),
    BytePipeline("glm4 glm5", (LLAMA3,), whole_piece=True, normalizes_added=False),
    BytePipeline("jais-2", (_varied(LLAMA3, (_SPACES, _JAIS_SPACES)),)),
    BytePipeline("k2-horizon", (_varied(LLAMA3, (_WORD, r"?[\p{L}\p{M}\x{200C}\x{200D}]+")),)),
    BytePipeline(
        "minicpm5", (_THREE_DIGITS, _varied(LLAMA3, (_THREE_DIGITS, r"\p{N}+"))), whole_piece=True
    ),
    # Qwen's, which takes digits one at a time.
    BytePipeline("qwen2 deepseek-r1-qwen", (QWEN,), nfc=True, normalizes_added=False),
    BytePipeline("stablelm2 kormo f2llmv2 domyn-edge megrez hunyuan solar-open grok-2", (QWEN,)),
    BytePipeline("qwen35", (QWEN35,), nfc=True, normalizes_added=False),
    BytePipeline("bailingmoe bailingmoe2 llada-moe", (_varied(QWEN, (_LINE_ENDS, r"\s*[\r\n]")),)),
    BytePipeline("seed-coder", (_varied(QWEN, (_SYMBOLS, r"[^\s\p{L}\p{N}]+")),)),
    BytePipeline("ufakzeka", (_varied(QWEN, (_CONTRACTIONS, "")),)),
    BytePipeline("laguna", (r"[^\n]+|\n+", QWEN)),
    BytePipeline(
        "exaone-moe",
        (
            _varied(
                QWEN, (_WORD, r"?\p{L}(?: ?\p{L}|\p{M})*"),
                (_SYMBOLS, r"[^\s\p{L}\p{N}]+[\r\n/]?"), (_LINE_ENDS, r"\s*[\r\n]"),
            ),
        ),
    ),
    # Patterns that cut where the case changes.
    BytePipeline(
        "gpt-4o llama4", (O200K,), whole_piece=True, llama_cpp_merges=True, normalizes_added=False
    ),
    BytePipeline(
        "inkling2 granite-embed-multi-97m", (O200K,), whole_piece=True, normalizes_added=False
    ),
    BytePipeline("kanana2 talkie minimax-m2", (O200K,)),
    BytePipeline("tiny_aya cohere2moe", (r"\d{1,3}(?=(?:\d{3})*(?!\w))", O200K)),
    BytePipeline(
        "youtu", (_YOUTU_SCRIPTS, _varied(O200K, (_THREE_DIGITS, r"\p{N}"))), whole_piece=True
    ),
    BytePipeline(
        "flint",
        (
            _THREE_DIGITS, _HAN_AND_KANA,
            _varied(
                O200K, (_THREE_DIGITS + "|", ""),
                (r"[^\s\p{L}\p{N}]+[\r\n/]*", r"[\p{P}\p{S}]+[\r\n]*"),
            ),
        ),
    ),
    BytePipeline(
        "tekken pixtral nemotron-3.5-embed", (TEKKEN,),
        whole_piece=True, adds_bos=True, normalizes_added=False,
    ),
    BytePipeline(
        "tekken-num3", (_varied(TEKKEN, (r"|\p{N}|", rf"|{_THOUSANDS}|")),),
        whole_piece=True, adds_bos=True, normalizes_added=False,
    ),
    BytePipeline(
        "kimi-k2", (KIMI,), whole_piece=True, llama_cpp_merges=True, normalizes_added=False
    ),
    # DeepSeek's steps, and variations of them.
    BytePipeline(
        "deepseek-llm",
        (
            r"[\r\n]", rf"\s?{_DEEPSEEK_LETTERS}+", rf"\s?{_DEEPSEEK_SYMBOLS}+", r"\s+$",
            _DEEPSEEK_SCRIPTS, r"\p{N}+",
        ),
    ),
    BytePipeline(
        "deepseek-coder", (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, DIGITS)
    ),
    BytePipeline(
        "deepseek-v3 hunyuan-dense hy_v4 joyai-llm", (_THREE_DIGITS, _HAN_AND_KANA, _DEEPSEEK_WORDS)
    ),
    BytePipeline(
        "spark2_5",
        (
            _THREE_DIGITS, _HAN_AND_KANA,
            _varied(_DEEPSEEK_WORDS, (rf"[\r\n]*|{_LINE_ENDS}", r"|[\r\n]")), DIGITS,
        ),
    ),
    BytePipeline("afmoe", (_THOUSANDS, _AFMOE_SCRIPTS + "+", _DEEPSEEK_WORDS)),
    # Patterns that leave long stretches of text whole.
    BytePipeline("bloom poro-chat gpt3-finnish", (_BLOOM,)),
    BytePipeline("viking", (_BLOOM, DIGITS)),
    # The original cuts with an empty match. This matches from each such place to the next.
    BytePipeline("superbpe", (r"\p{N}+", rf"(?={_TRIPLES})\d(?:(?!{_TRIPLES})\p{{N}})*")),
    BytePipeline("zonos3", (r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)",)),
)  # fmt: skip

_MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_MARK}
_SQUEEZE = {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}
_RUNS = r"\p{N}|\s+|[\p{L}_]+|[^\p{L}\p{N}_\s]+"

TEXT_PIPELINES = (
    TextPipeline("sarvam-moe domyn-small", _MARK_SPACES, None),
    TextPipeline("gemma4 granite-embed-multi-311m", _MARK_SPACES, None, forces_bos=True),
    TextPipeline(
        "mmbert", _MARK_SPACES,
        {"type": "Metaspace", "replacement": SPACE_MARK, "prepend_scheme": "always", "split": True},
        lstrip="<mask>",
    ),
    TextPipeline(
        "soprano", {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, _SQUEEZE]},
        {"type": "Split", "pattern": {"Regex": _RUNS}, "behavior": "Isolated", "invert": False},
        marks_spaces=False,
    ),
    TextPipeline("whitespace", None, {"type": "WhitespaceSplit"}, marks_spaces=False),
)  # fmt: skip

_ALL: tuple[BytePipeline | TextPipeline, ...] = (*BYTE_PIPELINES, *TEXT_PIPELINES)
BY_NAME = {name: pipeline for pipeline in _ALL for name in pipeline.names.split()}
