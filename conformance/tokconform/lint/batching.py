"""Truncation and padding that were left on when tokenizer.json was saved.

A tokenizer.json can be saved with truncation and padding on. transformers switches them off at each
call, but tokenizers and most ports obey them.

- `saved-truncation`: the file cuts texts below the model's stated length, or no length is stated.
  It is a warning if it cuts at that length or above. The stated length is the least of
  `model_max_length`, the number of positions in `config.json`, and `max_seq_length` in
  `sentence_bert_config.json`.
- `saved-padding`: the file pads to a fixed length or to a multiple. It is a warning if it pads to
  the longest text of a batch.
"""

from collections.abc import Iterator

from tokconform.lint.problem import Example, Problem, Severity
from tokconform.lint.published import Published
from tokconform.vocabularies.folder import MODEL_CONFIG, SENTENCE_CONFIG, TOKENIZER_CONFIG, Place

LENGTH_KEYS = (
    (SENTENCE_CONFIG, "max_seq_length"),
    (TOKENIZER_CONFIG, "model_max_length"),
    (MODEL_CONFIG, "max_position_embeddings"),
    (MODEL_CONFIG, "n_positions"),
    (MODEL_CONFIG, "max_target_positions"),
)
NO_LIMIT = 10**9  # transformers writes a huge number for a model that states no length
SPARE_POSITIONS = 2  # RoBERTa and its kin have this many more position embeddings than they use
LONGEST_SHOWN = 10_000  # IDs of an example


def truncation(model: Published) -> Iterator[Problem]:
    if not (model.has_pipeline and model.library and (saved := model.document.get("truncation"))):
        return
    cut, (length, place) = saved["max_length"], _stated_length(model)
    spare = SPARE_POSITIONS * (place.key == "max_position_embeddings")
    harmful = cut + spare < length
    stated = f"{place} says that the model takes {length:,}" if place.file else "no file says why"
    example = None
    if harmful and cut < LONGEST_SHOWN:
        text = " ".join("a" * max(1, cut + 1 - len(model.encode("", wrapped=True))))
        example = _example(
            model,
            text,
            "truncation",
            max_length=cut,
            direction=saved.get("direction", "right").lower(),
        )
    message = f"cuts every text after {cut:,} IDs" + f", though {stated}" * harmful
    yield _problem(model, "truncation", harmful, message, example)


def padding(model: Published) -> Iterator[Problem]:
    if not (model.has_pipeline and model.library and (saved := model.document.get("padding"))):
        return
    fixed = saved["strategy"].get("Fixed") if isinstance(saved["strategy"], dict) else None
    multiple = saved.get("pad_to_multiple_of") or 1
    # To pad to the longest text of a batch leaves the answer for one text as it is.
    harmful = bool(fixed) or multiple > 1
    to = f"a multiple of {multiple:,} IDs" if harmful else "the longest in its batch"
    example = None
    if harmful and (fixed or 0) + multiple < LONGEST_SHOWN:
        settings = {"length": fixed, "pad_to_multiple_of": multiple, "pad_id": saved["pad_id"]}
        example = _example(model, "a", "padding", direction=saved["direction"].lower(), **settings)
    message = f"pads every text to {f'{fixed:,} IDs' if fixed else to}"
    yield _problem(model, "padding", harmful, message, example)


def _stated_length(model: Published) -> tuple[int, Place]:
    """The least that any file states, since a text that is longer may rightly be cut."""
    stated = filter(None, (model.configuration.of_model(*place) for place in LENGTH_KEYS))
    lengths = [(n, place) for place, n in stated if isinstance(n, int) and n > 0]
    return min([*lengths, (NO_LIMIT, Place(""))])


def _example(model: Published, text: str, key: str, **settings: object) -> Example | None:
    library, whole = model.library, model.encode(text, wrapped=True)
    try:
        getattr(library, f"enable_{key}")(**settings)
        saved = model.encode(text, wrapped=True)
    except ValueError:  # the limit leaves no room for the wrapper
        return None
    finally:
        getattr(library, f"no_{key}")()
    ids = {model.main_file: saved, f"{model.main_file} with no {key}": whole}
    return Example(text, ids) if saved != whole else None


def _problem(
    model: Published, key: str, harmful: bool, message: str, example: Example | None
) -> Problem:
    return Problem(
        severity=Severity.error_if(harmful),
        kind=f"saved-{key}",
        file=model.main_file,
        key=key,
        message=f"Whatever loads the file unchanged {message}.",
        example=example,
        fix=f'Set "{key}" to null, and let the caller ask for it.',
    )
