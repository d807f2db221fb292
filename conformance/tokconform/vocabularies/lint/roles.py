"""BOS, EOS, padding and the other named tokens, and the size of the model's embeddings."""

from collections.abc import Iterator
from typing import Any

from tokconform.vocabularies.folder import (
    GENERATION_CONFIG,
    MODEL_CONFIG,
    SPECIAL_TOKENS_MAP,
    TOKENIZER_CONFIG,
    Place,
)
from tokconform.vocabularies.lint.problem import Example, Problem, Severity, quoted, some
from tokconform.vocabularies.lint.published import Published, steps
from tokconform.vocabularies.lint.side_files import tokens_of

NUMBERED_ROLES = ("bos_token", "eos_token", "pad_token")  # the model's own files give their IDs
# Only training uses a mask, and a processor replaces the others, so they may have no embedding.
PLACEHOLDER_ROLES = ("mask_token", "image_token", "audio_token", "video_token")
# Embeddings are often padded to a round number. Beyond this share of them, tokens are missing.
MOST_PADDING = 0.05


def tokens_that_differ(model: Published) -> Iterator[Problem]:
    mentions = model.configuration.mentions
    configured = {m.role: m for m in mentions if m.role and m.place.file == TOKENIZER_CONFIG}
    for mapped in mentions:
        other = configured.get(mapped.role)
        if mapped.place.file == SPECIAL_TOKENS_MAP and other and other.content != mapped.content:
            heeded = model.configuration.roles[mapped.role]
            yield Problem(
                severity=Severity.ERROR,
                kind="role-differs",
                file=mapped.place.file,
                key=mapped.place.key,
                message=f"It is {quoted(mapped.content)} here, and {quoted(other.content)} in "
                f"{TOKENIZER_CONFIG}. transformers takes {quoted(heeded.content)}.",
                fix="Name the same token in both files.",
            )


def tokens_that_are_missing(model: Published) -> Iterator[Problem]:
    for mention in model.configuration.mentions:
        if mention.role and mention.content and not _exists(model, mention.content):
            compared = model.has_pipeline and model.difference([mention.content])
            yield Problem(
                severity=Severity.ERROR,
                kind="role-missing",
                file=mention.place.file,
                key=mention.place.key,
                message=f"{quoted(mention.content)} is not a token of {model.main_file}. "
                "transformers would give it a new ID, which the weights have never seen.",
                example=compared or model.shown(mention.content),
                fix="Name a token that the vocabulary has.",
            )


def _exists(model: Published, token: str) -> bool:
    if model.vocabulary.followed == model.source:
        return token in model.ids
    # What transformers built has every named token, since it adds those that are missing.
    known = model.configuration.known_class
    numbered = any(m.content == token and m.id is not None for m in model.configuration.mentions)
    by_class = not known or token in known.tokens.values()
    return numbered or by_class or token in tokens_of(model.source.paths[0])


def ids_in_model_files(model: Published) -> Iterator[Problem]:
    configuration = model.configuration
    for role in NUMBERED_ROLES:
        token = configuration.special_tokens.get(role, "")
        right = model.ids.get(token)
        found = (configuration.of_model(f, f"{role}_id") for f in (GENERATION_CONFIG, MODEL_CONFIG))
        # Generation follows generation_config.json, and config.json only where that is silent.
        for rank, (place, value) in enumerate(filter(None, found)):
            ids = value if isinstance(value, list) else [value]
            ids = [n for n in ids if not (role == "pad_token" and n == -1)]  # -1 says "none"
            if absent := [n for n in ids if not (isinstance(n, int) and n in model.spellings)]:
                yield _problem(place, "role-missing", True, f"No token has the ID {absent[0]!r}.")
            elif ids and right is not None and right not in ids:
                # Padding is masked out, and CLIP's model does not go by these IDs.
                harmless = role == "pad_token" or _model_type(model, place) == "clip_text_model"
                stated = configuration.roles.get(role)
                yield _problem(
                    place,
                    "role-differs",
                    not (harmless or rank),
                    f"It is {', '.join(f'{n} ({quoted(model.spellings[n])})' for n in ids)}, but "
                    f"the {role} {f'in {stated.place.file}' if stated else 'of the class'} is "
                    f"{right} ({quoted(token)})."
                    + " Generation would not stop at that token."
                    * (role == "eos_token" and not rank),
                )


def _model_type(model: Published, place: Place) -> Any:
    section = model.configuration.files[place.file].get(place.key.partition(".")[0])
    return section.get("model_type") if isinstance(section, dict) else None


def _problem(place: Place, kind: str, harmful: bool, message: str) -> Problem:
    return Problem(
        severity=Severity.error_if(harmful),
        kind=kind,
        file=place.file,
        key=place.key,
        message=message,
        fix="Give the ID of the token that has this role in the tokenizer.",
    )


def wrapper_ids(model: Published) -> Iterator[Problem]:
    """The post-processor states its tokens' IDs itself, and no library checks them."""
    for step in steps(model.document.get("post_processor")) if model.has_pipeline else ():
        pairs = [tuple(step[key]) for key in ("cls", "sep") if key in step]
        for entry in step.get("special_tokens", {}).values():
            pairs += zip(entry["tokens"], entry["ids"], strict=False)
        for token, stated in pairs:
            if model.ids.get(token) != stated:
                actual = f"is {model.ids[token]}" if token in model.ids else "does not exist"
                yield Problem(
                    severity=Severity.ERROR,
                    kind="id-differs",
                    file=model.main_file,
                    key="post_processor",
                    message=f"It adds {quoted(token)} as {stated}, but that token {actual}.",
                    example=model.shown("", wrapped=True),
                    fix="Give the post-processor the vocabulary's own tokens and IDs.",
                )


def wrapper_flags(model: Published) -> Iterator[Problem]:
    """transformers 5 lets tokenizer.json overrule these, but version 4 and converters do not."""
    for role in ("bos", "eos") if model.has_pipeline else ():
        key = f"add_{role}_token"
        stated = model.configuration.settings.get(key)
        token = model.ids.get(model.configuration.special_tokens.get(f"{role}_token", ""))
        if not isinstance(stated, bool) or token is None:
            continue
        before, after = _wrapper(model)
        if stated == (token in (before if role == "bos" else after)):
            continue
        wanted = [token] * stated
        asked = [*wanted, *after] if role == "bos" else [*before, *wanted]
        yield Problem(
            severity=Severity.ERROR,
            kind="setting-differs",
            file=TOKENIZER_CONFIG,
            key=key,
            message=f"It is {str(stated).lower()}, but the post-processor of {model.main_file} "
            f"{'does not add' if stated else 'adds'} {role.upper()}. transformers 5 follows that "
            "file, and converters may follow this key.",
            example=Example("", {f"{model.main_file}, wrapped": before + after, key: asked}),
            fix="Make the key and the post-processor agree.",
        )


def _wrapper(model: Published) -> tuple[list[int], list[int]]:
    encoding = model.library.encode("a")
    marks = list(zip(encoding.ids, encoding.sequence_ids, strict=True))
    start = next((at for at, (_, text) in enumerate(marks) if text is not None), len(marks))
    return [n for n, _ in marks[:start]], [n for n, text in marks[start:] if text is None]


def vocab_size(model: Published) -> Iterator[Problem]:
    place, size = model.configuration.of_model(MODEL_CONFIG, "vocab_size") or (None, None)
    if not place or not isinstance(size, int):
        return
    if beyond := [token for n, token in sorted(model.spellings.items()) if n >= size]:
        placeholders = map(model.configuration.special_tokens.get, PLACEHOLDER_ROLES)
        yield Problem(
            severity=Severity.error_if(set(beyond).difference(placeholders)),
            kind="beyond-vocab-size",
            file=place.file,
            key=place.key,
            message=f"It is {size}, so the model has no embedding for {some(beyond)}.",
            example=model.shown(beyond[0]) if beyond[0] in model.added else None,
            fix=f"Resize the embeddings to {max(model.spellings) + 1}, or remove those tokens.",
        )
    elif len(model.spellings) < size * (1 - MOST_PADDING):
        yield Problem(
            # Nothing but this shows that a vocab.txt was cut at the end of a line.
            severity=Severity.error_if(model.source.format == "vocab.txt"),
            kind="cut-short",
            file=model.main_file,
            message=f"It gives {len(model.spellings):,} tokens, where {place} is {size:,}. It may "
            "be cut short, or be another model's.",
            fix="Fetch the model's own file again.",
        )
