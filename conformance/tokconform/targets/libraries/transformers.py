"""Hugging Face's transformers, which builds a tokenizer from a model's whole folder.

Under `--authority transformers`, the expected answers are those of `AutoTokenizer` on the whole
folder, with its clean-up of decoded text. It is told the hub ID, because it chooses the class of a
few models by that, such as deepseek-coder. Texts are cut on the right, whatever `truncation_side`
says.

transformers can differ from the library that a vocabulary was made for:

- cl100k_base through `TikTokenConverter`, with tiktoken's pattern, encodes `"2024"` as 508 1187 and
  not as 2366 19, because Oniguruma reads `{1,3}+` differently.
- The same converter gives `<|endoftext|>` the ID 100256 and not 100257, because it numbers special
  tokens without gaps.
- SmolLM2 encodes `"  1"` as 216 216 33 and not as 256 33, because the pipeline is rebuilt without
  the file's `Digits` step.
"""

import os
import tempfile

from tokconform.targets.libraries.base import LibraryTarget
from tokconform.targets.libraries.tiktoken import ranks_and_pattern
from tokconform.targets.python.adapt import transformers_operations
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.derived import load_with_transformers
from tokref.formats.ranks import serialize


def applies(vocabulary: Vocabulary) -> bool:
    folder, source = vocabulary.folder(), vocabulary.source
    if folder and any((folder / n).is_file() for n in ("tokenizer_config.json", "config.json")):
        return True
    # Its converter takes ranks that start at 0, which Tekken's do not.
    return bool(vocabulary.reference and source and source.format == "tiktoken")


def load(vocabulary: Vocabulary) -> LibraryTarget:
    if folder := vocabulary.folder():
        tokenizer = load_with_transformers(folder, vocabulary.name)
        return LibraryTarget(transformers_operations(tokenizer))
    from unittest.mock import patch

    import transformers
    from transformers.convert_slow_tokenizer import TikTokenConverter

    # What transformers' convert_tiktoken_to_fast does, less its detour through blobfile.
    ranks, pattern = ranks_and_pattern(vocabulary)
    specials = {token.content: token.id for token in ranks.added}
    # tiktoken would cache the file by its path, and later trust that copy unseen.
    with tempfile.NamedTemporaryFile() as file, patch.dict(os.environ, TIKTOKEN_CACHE_DIR=""):
        file.write(serialize(ranks.model.vocab))
        file.flush()
        converted = TikTokenConverter(
            vocab_file=file.name, pattern=pattern, extra_special_tokens=specials
        ).converted()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=converted)
    return LibraryTarget(transformers_operations(tokenizer))
