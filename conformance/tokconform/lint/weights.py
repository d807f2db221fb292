"""Whether the embedding in a model's safetensors files has a row for each ID.

- `embedding-too-small`: the embedding has fewer rows than `vocab_size`, or none for some token. Its
  size comes from the header of a safetensors file, on disk or on the hub, so no weight is read or
  downloaded. Weights in other formats, GGUF included, are not looked at.
"""

import re
from collections.abc import Iterator

from tokconform.lint.problem import Problem, Severity, some
from tokconform.lint.published import Published
from tokconform.lint.roles import PLACEHOLDER_ROLES
from tokconform.vocabularies import safetensors
from tokconform.vocabularies.folder import MODEL_CONFIG
from tokref import VocabularyError

# The names that architectures give to the embedding of tokens. PEFT puts a word before "weight".
EMBEDDING = re.compile(
    r"(?:^|\.)(?:embed_tokens|embed_in|embed|wte|shared|(?:word_|tok_|token_)?embeddings?)"
    r"(?:\.base_layer|\.modules_to_save)?\.weight$"
)


def embedding(model: Published) -> Iterator[Problem]:
    if not model.folder:
        return
    try:
        headers = dict(safetensors.headers(model.vocabulary.name, model.folder, EMBEDDING.search))
    except VocabularyError as error:
        model.unchecked.append(f"The size of the embedding, because of {error}")
        return
    model.also_read += headers
    place, size = model.configuration.of_model(MODEL_CONFIG, "vocab_size") or (None, None)
    size = size if isinstance(size, int) else 0
    matrices = [
        (shape[0], file, name)
        for file, shapes in headers.items()
        for name, shape in shapes.items()
        if len(shape) == 2
    ]
    # Embeddings of sounds or images may have the same name, but they are smaller.
    named = [found for found in matrices if EMBEDDING.search(found[2])]
    candidates = named or [found for found in matrices if found[0] == size]
    if not candidates:
        if any(not file.startswith("adapter") for file in headers):  # which need hold none
            model.unchecked.append("The size of the embedding, because no tensor is named as one.")
        return
    rows, file, name = max(candidates)
    placeholders = {model.configuration.special_tokens.get(role) for role in PLACEHOLDER_ROLES}
    beyond = [
        t for n, t in sorted(model.spellings.items()) if n >= rows and t not in {"", *placeholders}
    ]
    # If the two sizes are equal, tokens beyond them are a problem of vocab_size already.
    if rows < size or (beyond and rows != size):
        stated = f", but {place} is {size:,}" * (rows < size)
        lacking = f" There is none for {some([*map(model.as_text, beyond)])}." * bool(beyond)
        yield Problem(
            severity=Severity.ERROR,
            kind="embedding-too-small",
            file=file,
            key=name,
            message=f"The embedding has {rows:,} rows{stated}.{lacking}",
            fix=f"Call resize_token_embeddings({max(size, max(model.spellings) + 1)}) and save the "
            "model again, or undo the change to the vocabulary and vocab_size.",
        )
