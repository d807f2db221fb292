r"""Hugging Face's tokenizers, the authority for tokenizer.json.

tokenizers panics on `"X\n\n"` if `X` is an added token with `rstrip` and `"\n"` is one with
`lstrip`. It also panics when a `Strip` decoder takes one character from both ends of a
one-character token. If two tokens have one ID, or two added tokens normalize alike, its answer
changes from load to load.

Its Python API counts spans in characters, and its Rust API in bytes. The reference follows Python
and then converts to bytes. That matters for `trim_offsets`, which in Rust moves an end by bytes,
even into a character. Either span passes. tokenizers ignores a limit that has no room for BOS and
EOS, and the reference refuses it.

`DecodeStream(ids=prompt)` of 0.23 sends the whole prompt again if it ends inside a character. So
the expected answers of `decode_after` come from the library's plain decoding, and not from that
class.

BERT was trained with Google's original code, which is not the authority. So a port of that code has
findings, each of which says "as in the original BERT". The original differs from tokenizers in
these ways:

- `cjk-extension-e-whole`: `"x\U0002b830y"` is three words, and not one unknown word.
- `final-sigma`: `"aΣ"` ends in `##ς`, and not in `##σ`.
- `private-use-kept`: in its last release, `"\ue000"` is unknown, and not deleted.
- `unassigned-deleted`: in its first release, `"\u0378"` is deleted, and not unknown.
- `word-limit-200`: in its last release, a word of 101 to 200 letters is cut into tokens, and is not
  unknown.
"""

from dataclasses import replace

from tokconform.targets.libraries.base import LibraryTarget
from tokconform.targets.python.adapt import tokenizers_operations
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.json_formats import in_format_1
from tokref.formats.files import as_text


def applies(vocabulary: Vocabulary) -> bool:
    convertible = vocabulary.authority == "tiktoken" and vocabulary.reference is not None
    own = vocabulary.authority == "tokenizers"
    return own or convertible or vocabulary.sibling("tokenizer.json") is not None


def load(vocabulary: Vocabulary) -> LibraryTarget:
    import tokenizers

    native = vocabulary.source and vocabulary.source.format == "tokenizer.json"
    # A file that came with the model is compared too, but never taken for the authority.
    foreign = vocabulary.authority != "tokenizers"
    path = vocabulary.sibling("tokenizer.json") if native or foreign else None
    # tokenizer.json cannot give one ID two spellings, as o200k_harmony does.
    firsts = {token.id: token for token in reversed(vocabulary.added)}
    aliases = [] if path else [t.content for t in vocabulary.added if firsts[t.id] is not t]
    if aliases and vocabulary.reference:
        reference = replace(vocabulary.reference, added=tuple(firsts.values()))
        vocabulary = replace(vocabulary, reference=reference, key=vocabulary.key + "-unaliased")
    text = as_text(in_format_1(path or vocabulary.files("tokenizer.json")[0]).read_bytes())
    tokenizer = tokenizers.Tokenizer.from_str(text)
    # Saved truncation and padding shape a batch; they are no part of tokenizing.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return LibraryTarget(tokenizers_operations(tokenizer), aliases)
