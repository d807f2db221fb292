"""The way back from an ID to its token, with which decoding begins."""

from collections.abc import Callable, Mapping
from weakref import WeakValueDictionary

from tokref import bytelevel

# How each library hands an added token to its decoders. Hugging Face gives the text itself even
# to the byte-level decoder, which then takes it for a spelling of bytes.
ADDED_SPELLING: Mapping[str, Callable[[str], str]] = {
    "tiktoken": lambda text: bytelevel.spell(text.encode()),
    "tokenizers": str,
    "sentencepiece": str,
}


class _Spellings(dict[int, str]):
    vocab: Mapping[str, int]  # held so that no other object can take its id()


# The table is large, so tokenizers that have the same tokens share one.
_tables: WeakValueDictionary[object, _Spellings] = WeakValueDictionary()


def spellings_of(vocab: Mapping[str, int], added: Mapping[int, str]) -> dict[int, str]:
    """Each ID's token. Where an added token has an ID of the vocabulary, the added one counts."""
    key = id(vocab), *added.items()
    if (table := _tables.get(key)) is None:
        table = _Spellings(zip(vocab.values(), vocab, strict=True))
        table.update(added)
        table.vocab, _tables[key] = vocab, table
    return table
