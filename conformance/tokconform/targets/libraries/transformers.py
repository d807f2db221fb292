"""Hugging Face's transformers, which builds a tokenizer from a model's whole folder."""

from pathlib import Path

from tokconform.system.storage import cache_dir, write_atomically
from tokconform.targets.libraries.base import LibraryTarget
from tokconform.targets.libraries.tiktoken import ranks_and_pattern
from tokconform.targets.python.adapt import transformers_operations
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.derived import load_with_transformers
from tokref import Tokenizer
from tokref.formats.ranks import serialize


def applies(vocabulary: Vocabulary) -> bool:
    folder, source = vocabulary.folder(), vocabulary.source
    if folder and any((folder / n).is_file() for n in ("tokenizer_config.json", "config.json")):
        return True
    # Its converter takes ranks that start at 0, which Tekken's do not.
    return bool(vocabulary.reference and source and source.format == "tiktoken")


def load(vocabulary: Vocabulary) -> LibraryTarget:
    if folder := vocabulary.folder():
        return LibraryTarget(transformers_operations(load_with_transformers(folder)))
    import transformers
    from transformers.convert_slow_tokenizer import TikTokenConverter

    # What transformers' convert_tiktoken_to_fast does, less its detour through blobfile.
    ranks, pattern = ranks_and_pattern(vocabulary)
    converter = TikTokenConverter(
        vocab_file=str(_clean_rank_file(vocabulary, ranks)),
        pattern=pattern,
        extra_special_tokens={token.content: token.id for token in ranks.added},
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=converter.converted())
    return LibraryTarget(transformers_operations(tokenizer))


def _clean_rank_file(vocabulary: Vocabulary, ranks: Tokenizer) -> Path:
    """tiktoken's loader caches by path, so the path must change with the content."""
    path = cache_dir() / "vocabularies" / f"{vocabulary.sha256}.tiktoken"
    if not path.is_file():
        write_atomically(path, serialize(ranks.model.vocab))
    return path
