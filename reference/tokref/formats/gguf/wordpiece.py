"""GGUF's model `bert`: WordPiece, with a mark on the tokens that begin a word instead of "##"."""

from tokref.fast import Tokenizer
from tokref.formats import vocab_txt
from tokref.formats.gguf import tokens as common
from tokref.formats.gguf.container import Container
from tokref.formats.gguf.tokens import KEY, ROLE_KEYS, TOKENS, Keys, Token, refusal
from tokref.formats.sentencepiece import Kind
from tokref.formats.vocab_txt import PREFIX, Casing
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK

LOWERCASE, STRIP_ACCENTS = "normalizer.lowercase", "normalizer.strip_accents"
UNKNOWN_ID, FIRST_ID, LAST_ID = 100, 101, 102  # where the file does not say: BERT's own


def read(file: Container) -> Tokenizer:
    tokens = [*map(_unmarked, common.read_tokens(file))]
    vocab = common.numbered(file, tokens)
    # Older converters wrote no casing, and the opening token only under its other name.
    lowercase = file.get(KEY + LOWERCASE, bool, vocab_txt.assumed_casing(vocab).lowercase)
    casing = Casing(lowercase, file.get(KEY + STRIP_ACCENTS, bool, lowercase))
    first = file.get(KEY + ROLE_KEYS["cls_token"], int, FIRST_ID)
    unknown, *ends = (
        tokens[common.token_id(file, ROLE_KEYS[role], default, tokens)].text
        for role, default in {
            "unk_token": UNKNOWN_ID,
            "bos_token": first,
            "sep_token": LAST_ID,
        }.items()
    )
    with file.blaming(TOKENS):
        return vocab_txt.assemble(vocab, common.added_tokens(tokens, True), casing, unknown, ends)


def _marked(token: Token) -> Token:
    """llama.cpp seeks added tokens in the text as they are, so those get no mark."""
    if token.kind is not Kind.NORMAL:
        return token
    continues = token.text.startswith(PREFIX) and token.text != PREFIX
    return Token(token.text[len(PREFIX) :] if continues else SPACE_MARK + token.text, token.kind)


def _unmarked(token: Token) -> Token:
    text, kind = token
    if kind in common.SPECIAL_KINDS:
        return token
    if text.startswith(SPACE_MARK) and text != SPACE_MARK:
        return Token(text[1:], kind)
    # Early converters left reserved tokens such as [unused0] as they were.
    reserved = text.startswith("[") and text.endswith("]")
    return token if reserved or kind is not Kind.NORMAL else Token(PREFIX + text, kind)


def keys(tokenizer: Tokenizer, model: WordPiece) -> Keys:
    casing = vocab_txt.casing_of(tokenizer)
    if reason := vocab_txt.departure(tokenizer, model):
        raise refusal(reason)
    if not (casing and casing.split_han):
        raise refusal("it does not make each ideograph a word, as llama.cpp does")
    if [*map(len, tokenizer.wrapper)] != [1, 1] or model.unknown not in model.vocab:
        raise refusal("llama.cpp needs an unknown token, and one token at each end of a text")
    tokens = common.listed(model.vocab, tokenizer.added)
    # White space between words is dropped anyway, so `lstrip` and `rstrip` change nothing.
    implied = common.added_tokens(tokens, True)
    common.check_flags(tokenizer.added, implied, "single_word", "normalized")
    if changed := next((token for token in tokens if _unmarked(_marked(token)) != token), None):
        raise refusal(f"the token {changed.text!r} would be read as another")
    (first,), (last,) = tokenizer.wrapper
    return {
        "model": "bert",
        **common.token_keys([*map(_marked, tokens)]),
        "token_type_count": 2,
        ROLE_KEYS["unk_token"]: model.vocab[model.unknown],
        ROLE_KEYS["bos_token"]: first,
        ROLE_KEYS["sep_token"]: last,
        LOWERCASE: casing.lowercase,
        STRIP_ACCENTS: casing.lowercase if casing.strip_accents is None else casing.strip_accents,
    }
