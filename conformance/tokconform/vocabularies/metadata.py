"""What a model states beside its vocabulary: the roles of special tokens, and chat templates."""

from collections.abc import Iterator
from os.path import commonprefix

from tokconform.vocabularies.difference import Difference
from tokconform.vocabularies.folder import read_configuration
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref.formats import gguf
from tokref.formats.gguf import Metadata, Role

# Where these are missing a runtime guesses, so to lose one matters. BERT has other names for them.
ESSENTIAL_ROLES = {"bos_token": "cls_token", "eos_token": "sep_token"}
CONTEXT = 40  # characters shown on each side of the place where two templates part


def metadata_of(vocabulary: Vocabulary) -> Metadata | None:
    """None for a vocabulary with nowhere to state any: a bare file of a format other than GGUF."""
    if vocabulary.source and vocabulary.source.format == "gguf":
        return gguf.metadata(vocabulary.source.paths[0])
    configuration = read_configuration(vocabulary.folder())
    if not (configuration.is_for_transformers or configuration.mentions or configuration.templates):
        return None
    ids = vocabulary.ids
    roles = {role: Role(ids[t], t) for role, t in configuration.special_tokens.items() if t in ids}
    return Metadata(roles, configuration.chat_templates)


def compare_metadata(a: Metadata, b: Metadata) -> dict[str, list[Difference]]:
    return {"token roles": [*_role_differences(a, b)], "chat template": [*_templates(a, b)]}


def _role_differences(a: Metadata, b: Metadata) -> Iterator[Difference]:
    """A role that only B states is no loss: converters fill some in from config.json."""
    for name, role in a.roles.items():
        other = b.roles.get(name) or b.roles.get(ESSENTIAL_ROLES.get(name, name))
        if other.id != role.id if other else name in ESSENTIAL_ROLES:
            yield Difference(name, [f"{_show(role)} in A", f"{_show(other)} in B"])


def _show(role: Role | None) -> str:
    if role is None:
        return "none"
    return f"{'no token' if role.text is None else repr(role.text)} (ID {role.id})"


def _templates(a: Metadata, b: Metadata) -> Iterator[Difference]:
    in_a, in_b = (
        {gguf.template_name(name): text for name, text in side.templates.items()} for side in (a, b)
    )
    for name in in_a | in_b:
        if name not in in_a or name not in in_b:
            yield Difference(f"{name}: only in {'A' if name in in_a else 'B'}", [])
        elif in_a[name] != in_b[name]:
            shared = commonprefix([in_a[name], in_b[name]])  # noqa: RUF071 - these are no paths
            around = slice(max(0, len(shared) - CONTEXT), len(shared) + CONTEXT)
            line = shared.count("\n") + 1
            yield Difference(
                f"{name}: from line {line}",
                [f"{in_a[name][around]!r} in A", f"{in_b[name][around]!r} in B"],
            )
