"""What every model of GGUF shares: the list of typed tokens, their roles, and the wrapper."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tokref.added import AddedToken
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats.gguf.container import Container, Value
from tokref.formats.sentencepiece import Kind
from tokref.normalize import SPACE_MARK

KEY = "tokenizer.ggml."
TOKENS, TYPES, SCORES, MERGES = (KEY + key for key in ("tokens", "token_type", "scores", "merges"))
# The key that holds each role's ID, by the role's name in tokenizer_config.json.
ROLE_KEYS = {
    "bos_token": "bos_token_id",
    "eos_token": "eos_token_id",
    "unk_token": "unknown_token_id",
    "sep_token": "seperator_token_id",  # so spelled
    "pad_token": "padding_token_id",
    "cls_token": "cls_token_id",
    "mask_token": "mask_token_id",
    "eot_token": "eot_token_id",
    "eom_token": "eom_token_id",
}
# For a writer that is told no roles. Without these keys llama.cpp would take arbitrary IDs.
USUAL_NAMES = {
    "bos": ("<s>", "<|begin_of_text|>", "<|startoftext|>", "<bos>", "<|endoftext|>"),
    "eos": ("</s>", "<|end_of_text|>", "<eos>", "<|endoftext|>"),
}
UNDEFINED = 0  # a type that llama.cpp encodes with as it does with normal tokens
SPECIAL_KINDS = (Kind.CONTROL, Kind.UNKNOWN)

Keys = dict[str, Value]  # named without KEY
Wrapper = tuple[tuple[int, ...], tuple[int, ...]]


class Token(NamedTuple):
    text: str
    kind: Kind


def refusal(reason: str, instead: str = "tokenizer.json") -> VocabularyError:
    return VocabularyError(f"GGUF cannot hold this vocabulary: {reason}. Use {instead}.")


def read_tokens(file: Container) -> list[Token]:
    """The tokens by ID. An empty one is unused, under the name that llama.cpp gives it."""
    texts = file.array(TOKENS, str)
    numbers = file.array(TYPES, int) if TYPES in file.fields else [UNDEFINED] * len(texts)
    if len(numbers) < len(texts):
        raise file.damaged(TYPES, f"has {len(numbers):,} items for {len(texts):,} tokens")
    kinds = {kind.value: kind for kind in Kind} | {UNDEFINED: Kind.NORMAL}
    if strange := set(numbers).difference(kinds):
        raise file.damaged(TYPES, f"holds {min(strange)}, which is not a type of token")
    return [
        Token(text, kinds[numbers[n]]) if text else Token(f"[EMPTY_{n}]", Kind.UNUSED)
        for n, text in enumerate(texts)
    ]


def with_marks(tokens: list[Token]) -> list[Token]:
    """Undo `with_spaces`, but for a token whose marked spelling is another's."""
    taken = dict(tokens)
    return [
        Token(marked, token.kind)
        if token.kind is Kind.USER_DEFINED
        and (marked := token.text.replace(" ", SPACE_MARK)) not in taken
        else token
        for token in tokens
    ]


def with_spaces(tokens: list[Token]) -> list[Token]:
    """llama.cpp seeks user-defined tokens before it marks spaces, so they hold real ones."""
    return [
        Token(text.replace(SPACE_MARK, " ") if kind is Kind.USER_DEFINED else text, kind)
        for text, kind in tokens
    ]


def numbered(file: Container, tokens: Iterable[Token], name: str = TOKENS) -> dict[str, int]:
    """Each token's ID. Converters fill the IDs that have no token with unused ones."""
    vocab: dict[str, int] = {}
    for token_id, (text, kind) in enumerate(tokens):
        if kind is not Kind.UNUSED and vocab.setdefault(text, token_id) != token_id:
            raise file.damaged(name, f"holds {text[:60]!r} as both {vocab[text]} and {token_id}")
    if not vocab:
        raise file.damaged(name, "holds no tokens")
    return vocab


def added_tokens(
    tokens: Iterable[Token], normalized: bool, lstrip: str | None = None
) -> tuple[AddedToken, ...]:
    """`normalized` is the flag of those that are not special, and `lstrip` names one token."""
    return tuple(
        AddedToken(text, n, special, normalized and not special, lstrip=text == lstrip)
        for n, (text, kind) in enumerate(tokens)
        if (special := kind in SPECIAL_KINDS) or kind is Kind.USER_DEFINED
    )


def token_id(file: Container, key: str, default: int, tokens: list[Token]) -> int:
    """The ID under a key, for a token that encoding needs."""
    found = file.get(KEY + key, int, default)
    if not 0 <= found < len(tokens) or tokens[found].kind is Kind.UNUSED:
        raise file.damaged(KEY + key, "names no token, though encoding needs that token")
    return found


def read_wrapper(
    file: Container, tokens: list[Token], adds: tuple[bool, bool], ids: tuple[int, int] = (-1, -1)
) -> Wrapper:
    """`adds` and `ids` are for BOS and EOS, where the file does not say."""
    before, after = (
        (token_id(file, f"{end}_token_id", default_id, tokens),)
        if file.get(f"{KEY}add_{end}_token", bool, by_default)
        else ()
        for end, by_default, default_id in zip(USUAL_NAMES, adds, ids, strict=True)
    )
    return before, after


def listed(vocab: Mapping[str, int], added: Iterable[AddedToken]) -> list[Token]:
    """The tokens by ID, for writing."""
    typed = {n: Token(text, Kind.NORMAL) for text, n in vocab.items()}
    for token in added:
        if (owner := typed.get(token.id, (token.content,))[0]) != token.content:
            raise refusal(f"{token.content!r} shares the ID {token.id} with {owner!r}")
        typed[token.id] = Token(token.content, Kind.CONTROL if token.special else Kind.USER_DEFINED)
    if (gaps := max(typed) + 1 - len(typed)) > len(typed):
        raise refusal(f"its IDs have {gaps:,} gaps, too many to fill with unused tokens")
    return [typed.get(n) or Token(f"[PAD{n}]", Kind.UNUSED) for n in range(max(typed) + 1)]


def token_keys(tokens: list[Token]) -> Keys:
    if len(dict(tokens)) < len(tokens):
        raise refusal("two of its tokens would be spelled alike")
    return {
        "tokens": [token.text for token in tokens],
        "token_type": [int(token.kind) for token in tokens],
    }


def wrapper_keys(tokenizer: Tokenizer) -> Keys:
    keys: Keys = {}
    specials = {token.content: token.id for token in tokenizer.added if token.special}
    for (end, names), ids in zip(USUAL_NAMES.items(), tokenizer.wrapper, strict=True):
        if len(ids) > 1:
            raise refusal("it adds several tokens at one end of a text")
        keys[f"add_{end}_token"] = bool(ids)
        if candidates := [*ids, *(specials[name] for name in names if name in specials)]:
            keys[f"{end}_token_id"] = candidates[0]
    return keys


def check_flags(added: Iterable[AddedToken], implied: Iterable[AddedToken], *flags: str) -> None:
    """Refuse added tokens that would be read back as `implied`, with one of `flags` changed."""
    by_id = {token.id: token for token in implied}
    for token in added:
        for flag in flags:
            if getattr(token, flag) != getattr(by_id[token.id], flag):
                raise refusal(
                    f"there is no place for the {flag} flag of the added token {token.content!r}"
                )
