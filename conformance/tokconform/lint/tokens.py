"""Added tokens that one file has and another lacks, numbers otherwise, or flags otherwise.

- `token-only-in-configuration`: a configuration file adds a token that `tokenizer.json` does not.
  It is a warning if the token is in the vocabulary and no answer changes.
- `id-differs`: a stated ID is not the token's. It may be stated in the configuration, in the
  post-processor, or in `added_tokens`, whose IDs tokenizers ignores.
- `flag-differs`: a token's `special`, `normalized`, `lstrip`, `rstrip` or `single_word` differs
  between files. It is a warning if no answer changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tokconform.lint.problem import Problem, Severity, quoted, some
from tokconform.lint.published import Published
from tokconform.vocabularies.folder import DECODER, Mention

# Texts around a token, in which each of its flags makes a difference.
SETTINGS = ("{}", "a {}", "{} a", "a{}a", "{}a")
TRIED = 20  # of the tokens that share a problem, in the search for an input that shows it


def only_in_configuration(model: Published) -> Iterator[Problem]:
    if not model.has_pipeline:
        return
    extra = (m for m in model.configuration.mentions if m.content and m.content not in model.added)
    # A role's token that is nowhere in the vocabulary is the business of roles.py.
    for mentions in _by_file(m for m in extra if not m.role or m.content in model.ids):
        tokens = list(dict.fromkeys(mention.content for mention in mentions))
        example = model.difference(_around(tokens))
        # Making an ordinary token special changes only the text that spells it out.
        is_new = any(token not in model.ids for token in tokens)
        yield Problem(
            severity=Severity.error_if(is_new or model.may_matter(example)),
            kind="token-only-in-configuration",
            file=mentions[0].place.file,
            key=mentions[0].place.key,
            message=f"It adds {some(tokens)}, which {model.main_file} does not.",
            example=example,
            fix=f"List them under added_tokens in {model.main_file} too, or remove them here.",
        )


def ids_that_differ(model: Published) -> Iterator[Problem]:
    stated = (m for m in model.configuration.mentions if m.id is not None)
    for mentions in _by_file(m for m in stated if model.ids.get(m.content, m.id) != m.id):
        first = mentions[0]
        others = f" The same holds for {some([m.content for m in mentions[1:]])}." * (
            len(mentions) > 1
        )
        yield Problem(
            severity=Severity.ERROR,
            kind="id-differs",
            file=first.place.file,
            key=first.place.key,
            message=f"It gives {quoted(first.content)} the ID {first.id}, but with "
            f"{model.main_file} that token is {model.ids[first.content]}.{others}",
            example=model.shown(first.content),
            fix="Use the ID that the weights were trained with, in every file.",
        )


def ids_that_are_ignored(model: Published) -> Iterator[Problem]:
    """tokenizers numbers added tokens itself, whatever IDs the file states."""
    listed = model.document.get("added_tokens") or [] if model.has_pipeline else []
    moved = [t for t in listed if model.ids.get(t["content"], t["id"]) != t["id"]]
    if moved:
        first = moved[0]
        yield Problem(
            severity=Severity.ERROR,
            kind="id-differs",
            file=model.main_file,
            key="added_tokens",
            message=f"tokenizers ignores the stated ID of {some([t['content'] for t in moved])}: "
            f"the first is {model.ids[first['content']]}, not {first['id']}.",
            example=model.shown(first["content"]),
            fix="Number added tokens from the end of the vocabulary with no gap, or put them "
            "in model.vocab too.",
        )


def flags_that_differ(model: Published) -> Iterator[Problem]:
    def differing(mention: Mention) -> list[str]:
        token = model.added.get(mention.content) if model.has_pipeline else None
        return [f for f, value in mention.flags.items() if token and getattr(token, f) != value]

    for mentions in _by_file(filter(differing, model.configuration.mentions)):
        # Flags that are stated anywhere else lose to tokenizer.json's in transformers.
        heeded = [m for m in mentions if m.place.key.startswith(DECODER)]
        shown = ((m, model.difference(_around([m.content]))) for m in heeded[:TRIED])
        first, example = next((pair for pair in shown if pair[1]), (mentions[0], None))
        flags = " and ".join(f"{f} {str(first.flags[f]).lower()}" for f in differing(first))
        others = list({m.content: m for m in mentions if m.content != first.content})
        yield Problem(
            severity=Severity.error_if(heeded and model.may_matter(example)),
            kind="flag-differs",
            file=first.place.file,
            key=first.place.key,
            message=f"It gives {quoted(first.content)} {flags}, and {model.main_file} the opposite."
            + f" The flags of {some(others)} differ too." * bool(others),
            example=example,
            fix="Give the token the same flags in both files.",
        )


def _by_file(mentions: Iterable[Mention]) -> Iterable[list[Mention]]:
    groups = defaultdict(list)
    for mention in mentions:
        groups[mention.place.file].append(mention)
    return groups.values()


def _around(tokens: list[str]) -> list[str]:
    spellings = [s for token in tokens[:TRIED] for s in (token, token.swapcase())]
    return [setting.format(spelling) for spelling in spellings for setting in SETTINGS]
