"""The normalizers, pre-tokenizers and decoders of tokenizer.json, as the stages that they are."""

from base64 import b64decode
from typing import Any, get_args

from tokref import decode, normalize, split, unicode
from tokref.character_map import CharacterMap, MapClusters
from tokref.errors import Unsupported
from tokref.normalize import NormalForm, Normalizer, Replace
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, Split, Splitter
from tokref.unicode.forms import Form

Component = dict[str, Any]

ANY_CHARACTER = r"[\s\S]"
PUNCTUATION = r"[\p{P}!-/:-@\[-`{-~]"
BERT_DROPPED = r"[\x{FFFD}\p{Cc}\p{Cf}\p{Co}&&[^\t\n\r]]"
BERT_HAN = (
    r"[\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}"
    r"\x{2B920}-\x{2CEAF}\x{F900}-\x{FAFF}\x{2F800}-\x{2FA1F}]"
)
NMT_DROPPED = r"[\x01-\x08\x0B\x0E-\x1F\x7F\x8F\x9F]"
NMT_SPACES = r"[\t\n\f\r\x{1680}\x{200B}-\x{200F}\x{2028}\x{2029}\x{2581}\x{FEFF}\x{FFFD}]"
WITH_SETTINGS = (
    "Sequence", "Prepend", "Replace", "Strip", "Split", "Digits", "Metaspace", "FixedLength",
    "CharDelimiterSplit", "RobertaProcessing", "BertProcessing", "TemplateProcessing", "BPEDecoder",
    "WordPiece", "CTC", "Precompiled",
)  # fmt: skip


def _rust(source: str, version: str = unicode.REGEX_ENGINES) -> Pattern:
    return Pattern(source, Dialect.RUST, version)


def _sought(component: Component) -> str | Pattern:
    match component["pattern"]:
        case {"Regex": ""}:
            return ""
        case {"Regex": str(source)}:
            return Pattern(source, Dialect.ONIGURUMA)
        case {"String": str(text)}:
            return text
    raise Unsupported("a component has an unknown kind of pattern")


def prepend_scheme(metaspace: Component) -> Any:
    legacy = "never" if metaspace.get("add_prefix_space") is False else "always"
    scheme = metaspace.get("prepend_scheme", legacy)
    if scheme not in ("always", "first", "never") or len(metaspace["replacement"]) != 1:
        raise ValueError("Metaspace needs one character, and 'always', 'first' or 'never'")
    return scheme


def unknown(component: Component, role: str) -> Unsupported:
    kind = component.get("type")
    if kind in WITH_SETTINGS:
        return Unsupported(f"the reference cannot follow the settings of the {kind} {role}")
    return Unsupported(f"the reference has no {kind} {role}")


def normalizers(component: Component | None) -> list[Normalizer]:
    """Like the library, this knows a component that has settings by them, whatever its type."""
    match component:
        case None:
            return []
        case {"type": form} if form in get_args(Form):
            return [NormalForm(form)]
        case {"type": "Lowercase"}:
            return [normalize.Lowercase()]
        case {"type": "StripAccents"}:
            return [Replace(_rust(r"\p{M}", unicode.HF_NORMALIZERS), "", "mark")]
        case {"type": "ByteLevel"}:
            return [normalize.SpellBytes()]
        case {"type": "Nmt"}:
            dropped, spaces = _rust(NMT_DROPPED), _rust(NMT_SPACES)
            return [Replace(dropped, "", "nmt_control"), Replace(spaces, " ", "nmt_space")]
        case {"clean_text": bool(), "handle_chinese_chars": bool(), "lowercase": bool()}:
            return _bert(component)
        case {"strip_left": bool(left), "strip_right": bool(right)}:
            return [normalize.Strip(left, right)]
        case {"normalizers": list(steps)}:
            return [stage for step in steps for stage in normalizers(step)]
        case {"precompiled_charsmap": encoded}:
            return [MapClusters(CharacterMap(b64decode(encoded or "", validate=True)))]
        case {"pattern": _, "content": str(content)}:
            return [Replace(_sought(component), content)]
        case {"prepend": str(prefix)}:
            return [normalize.Prepend(prefix)]
    raise unknown(component, "normalizer")


def _bert(component: Component) -> list[Normalizer]:
    stages: list[Normalizer] = []
    if component["clean_text"]:
        stages += [Replace(_rust(BERT_DROPPED, unicode.HF_CATEGORIES), "", "control")]
        stages += [Replace(_rust(r"\s"), " ", "space")]
    if component["handle_chinese_chars"]:
        stages += [normalize.Surround(_rust(BERT_HAN), "ideograph")]
    strip_accents = component.get("strip_accents")
    if component["lowercase"] if strip_accents is None else strip_accents:
        accents = _rust(r"\p{Mn}", unicode.HF_CATEGORIES)
        stages += [NormalForm("NFD"), Replace(accents, "", "accent")]
    return [*stages, normalize.Lowercase()] if component["lowercase"] else stages


def splitters(component: Component | None) -> list[Splitter]:
    match component:
        case None:
            return []
        case {"type": "Sequence", "pretokenizers": list(steps)}:
            return [stage for step in steps for stage in splitters(step)]
        case {"type": "ByteLevel"}:
            stages: list[Splitter] = [split.PrefixSpace()] if component["add_prefix_space"] else []
            if component.get("use_regex", True):
                stages.append(Split(Pattern(families.GPT2, Dialect.ONIGURUMA), name="ByteLevel"))
            return [*stages, split.SpellPieces()]
        case {"type": "Split", "behavior": behavior, "invert": bool(invert)}:
            if not (sought := _sought(component)):
                # The empty pattern matches between every two characters.
                kept = not (invert and Behavior(behavior) is Behavior.REMOVED)
                return [
                    Split(_rust(ANY_CHARACTER), Behavior.ISOLATED if kept else Behavior.REMOVED)
                ]
            pattern = Pattern.literal(sought) if isinstance(sought, str) else sought
            return [Split(pattern, Behavior(behavior), invert)]
        case {"type": "Digits", "individual_digits": bool(alone)}:
            behavior = Behavior.ISOLATED if alone else Behavior.CONTIGUOUS
            return [Split(_rust(r"\p{N}", unicode.RUST_STD), behavior, name="Digits")]
        case {"type": "Metaspace", "replacement": str(mark)}:
            cut = Split(Pattern.literal(mark), Behavior.MERGED_WITH_NEXT, name="Metaspace")
            marking = split.Metaspace(mark, prepend_scheme(component))
            return [marking] if component.get("split") is False else [marking, cut]
        case {"type": "Whitespace"}:
            return [Split(_rust(r"\w+|[^\w\s]+"), Behavior.REMOVED, True, "Whitespace")]
        case {"type": "WhitespaceSplit"}:
            return [Split(_rust(r"\s"), Behavior.REMOVED, name="WhitespaceSplit")]
        case {"type": "Punctuation"}:
            behavior = Behavior(component.get("behavior", "Isolated"))
            return [Split(_rust(PUNCTUATION, unicode.HF_CATEGORIES), behavior, name="Punctuation")]
        case {"type": "BertPreTokenizer"}:
            return splitters({"type": "WhitespaceSplit"}) + splitters({"type": "Punctuation"})
        case {"type": "CharDelimiterSplit", "delimiter": str(char)}:
            return [Split(Pattern.literal(char), Behavior.REMOVED, name="CharDelimiterSplit")]
        case {"type": "FixedLength"} if component.get("length", 5) >= 1:
            return [split.FixedLength(int(component.get("length", 5)))]
        case {"type": "UnicodeScripts"}:
            return [split.UnicodeScripts()]
    raise unknown(component, "pre-tokenizer")


def decoders(component: Component | None) -> list[decode.Decoder]:
    if component is None:
        return [decode.WordPrefix(None)]
    steps = _decoder_steps(component)
    # At the end of the chain, fusing need not wait for the last token.
    match steps:
        case [*head, decode.Fuse(), decode.StripTokens(char, start, 0)]:
            return [*head, decode.StripText(char, start)]
        case [*head, decode.Fuse()]:
            return head
    return steps


def _decoder_steps(component: Component) -> list[decode.Decoder]:
    match component:
        case {"type": "Sequence", "decoders": list(steps)}:
            return [stage for step in steps for stage in _decoder_steps(step)]
        case {"type": "ByteLevel"}:
            return [decode.ByteLevel(), decode.Fuse()]
        case {"type": "ByteFallback"}:
            return [decode.ByteFallback()]
        case {"type": "Fuse"}:
            return [decode.Fuse()]
        case {"pattern": _, "content": str(content)}:
            return [decode.ReplaceInTokens(Replace(_sought(component), content))]
        case {"content": str(char), "start": int(start), "stop": int(stop)}:
            if len(char) == 1 and min(start, stop) >= 0:
                return [decode.StripTokens(char, start, stop)]
        case {"type": "Metaspace", "replacement": str(mark)}:
            return [decode.Metaspace(mark, prepend_scheme(component) != "never")]
        case {"suffix": str(suffix)}:
            return [decode.WordSuffix(suffix)]
        case {"prefix": str(prefix), "cleanup": bool(cleanup)}:
            return [decode.WordPrefix(prefix, cleanup)]
        case {"pad_token": str(pad), "word_delimiter_token": str(delimiter)}:
            return [decode.CTC(pad, delimiter, bool(component["cleanup"]))]
    raise unknown(component, "decoder")
