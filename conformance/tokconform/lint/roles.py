"""BOS, EOS, padding and the other named tokens, and the size of the model's embeddings.

- `role-differs`: BOS, EOS or another named token differs between files, GGUF included. The file
  that the others outvote is named. It is a warning for the padding ID, for CLIP's, and for an ID in
  `config.json` that `generation_config.json` overrules.
- `role-missing`: a named token, or the ID of one, does not exist.
- `beyond-vocab-size`: a token's ID is not below `vocab_size`. It is a warning for the mask, and for
  an image, audio or video placeholder.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tokconform.lint.problem import Example, Problem, Severity, quoted, some
from tokconform.lint.published import Published, steps
from tokconform.lint.side_files import tokens_of
from tokconform.vocabularies.folder import (
    GENERATION_CONFIG,
    MODEL_CONFIG,
    SPECIAL_TOKENS_MAP,
    TOKENIZER_CONFIG,
    Mention,
    Place,
)
from tokref.formats.files import shaped
from tokref.formats.gguf.tokens import KEY, ROLE_KEYS

NUMBERED_ROLES = ("bos_token", "eos_token", "pad_token")  # the model's own files give their IDs
# Only training uses a mask, and a processor replaces the others, so they may have no embedding.
PLACEHOLDER_ROLES = ("mask_token", "image_token", "audio_token", "video_token")
# Embeddings are often padded to a round number. Beyond this share of them, tokens are missing.
MOST_PADDING = 0.05
ROUND = 8  # a padded size is a multiple of this
MOST_SPARE = 16  # embeddings that a sound BERT has beyond its vocab.txt, if their size is not round


def tokens_that_differ(model: Published) -> Iterator[Problem]:
    for role, (odd, other) in _disputes(model).items():
        # A token that does not exist is a problem of its own.
        if _exists(model, odd.content) and _exists(model, other.content):
            yield Problem(
                severity=Severity.ERROR,
                kind="role-differs",
                file=odd.place.file,
                key=odd.place.key,
                message=f"It is {quoted(odd.content)} here, and {quoted(other.content)} in "
                f"{other.place.file}. transformers takes "
                f"{quoted(model.configuration.roles[role].content)}.",
                fix="Name the same token in both files.",
            )


def _disputes(model: Published) -> dict[str, tuple[Mention, Mention]]:
    """The roles that two files give to different tokens: the likelier mistake, then the other."""
    mentions = model.configuration.mentions
    configured = {m.role: m for m in mentions if m.role and m.place.file == TOKENIZER_CONFIG}
    disputes = {}
    for mapped in mentions:
        other = configured.get(mapped.role)
        if mapped.place.file == SPECIAL_TOKENS_MAP and other and other.content != mapped.content:
            numbered = [n for _, ids in stated_ids(model, mapped.role) for n in ids]
            backed = [model.ids.get(m.content, -1) in numbered for m in (mapped, other)]
            disputes[mapped.role] = (other, mapped) if backed == [True, False] else (mapped, other)
    return disputes


def stated_ids(model: Published, role: str) -> Iterator[tuple[Place, list[Any]]]:
    """Generation follows generation_config.json, and config.json only where that is silent."""
    for file in (GENERATION_CONFIG, MODEL_CONFIG):
        if found := model.configuration.of_model(file, f"{role}_id"):
            place, value = found
            ids = value if isinstance(value, list) else [value]
            yield place, [n for n in ids if not (role == "pad_token" and n == -1)]  # -1 is "none"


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
    configuration, disputes = model.configuration, _disputes(model)
    for role in NUMBERED_ROLES:
        stated = disputes[role][1] if role in disputes else configuration.roles.get(role)
        token = stated.content if stated else configuration.special_tokens.get(role, "")
        right = model.ids.get(token)
        for rank, (place, ids) in enumerate(stated_ids(model, role)):
            if absent := [n for n in ids if not (isinstance(n, int) and n in model.spellings)]:
                yield _problem(place, "role-missing", True, f"No token has the ID {absent[0]!r}.")
            elif ids and right is not None and right not in ids:
                # Padding is masked out, and CLIP's model does not go by these IDs.
                harmless = role == "pad_token" or _model_type(model, place) == "clip_text_model"
                yield _problem(
                    place,
                    "role-differs",
                    not (harmless or rank),
                    f"It is {', '.join(f'{n} ({quoted(model.text_of(n))})' for n in ids)}, but "
                    f"the {role} {f'in {stated.place.file}' if stated else 'of the class'} is "
                    f"{right} ({quoted(token)})."
                    + " Generation would not stop at that token."
                    * (role == "eos_token" and not rank),
                )


def ids_in_gguf(model: Published) -> Iterator[Problem]:
    named = model.configuration.special_tokens
    for name, role in model.metadata.roles.items():
        place = Place(model.main_file, KEY + ROLE_KEYS[name])
        if role.text is None:
            yield _problem(place, "role-missing", True, f"No token has the ID {role.id}.")
        elif (right := model.ids.get(named.get(name, ""), role.id)) != role.id:
            message = (
                f"It is {role.id} ({quoted(role.text)}), but the configuration's {name} is "
                f"{right} ({quoted(named[name])})."
            )
            yield _problem(place, "role-differs", name != "pad_token", message)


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


class _WrapperToken(Struct):
    tokens: list[str]
    ids: list[int]


class _Wrapper(Struct):
    cls: tuple[str, int] | None = None
    sep: tuple[str, int] | None = None
    special_tokens: dict[str, _WrapperToken] = {}


def wrapper_ids(model: Published) -> Iterator[Problem]:
    """The post-processor states its tokens' IDs itself, and no library checks them."""
    for step in steps(model.document.get("post_processor")) if model.has_pipeline else ():
        listed = shaped(step, _Wrapper, f"{model.source.paths[0]}: the post-processor")
        pairs = [pair for pair in (listed.cls, listed.sep) if pair]
        for entry in listed.special_tokens.values():
            pairs += zip(entry.tokens, entry.ids, strict=False)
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
    if beyond := [token for n, token in sorted(model.spellings.items()) if token and n >= size]:
        placeholders = map(model.configuration.special_tokens.get, PLACEHOLDER_ROLES)
        yield Problem(
            severity=Severity.error_if(set(beyond).difference(placeholders)),
            kind="beyond-vocab-size",
            file=place.file,
            key=place.key,
            message=f"It is {size}, so the model has no embedding for "
            f"{some([*map(model.as_text, beyond)])}.",
            example=model.shown(beyond[0]) if beyond[0] in model.added else None,
            fix=f"Resize the embeddings to {max(model.spellings) + 1}, or remove those tokens.",
        )
        return
    # Nothing but this shows that a vocab.txt was cut short.
    is_list, spare = model.source.format == "vocab.txt", size - max(model.spellings, default=0) - 1
    if spare > size * MOST_PADDING or (is_list and size % ROUND and spare > MOST_SPARE):
        yield Problem(
            severity=Severity.error_if(is_list),
            kind="cut-short",
            file=model.main_file,
            message=f"It gives {len(model.spellings):,} tokens, where {place} is {size:,}. It may "
            "be cut short, or be another model's.",
            fix="Use the whole vocabulary of these weights, or correct vocab_size.",
        )
