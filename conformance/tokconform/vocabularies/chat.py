"""Find a model's chat templates, or read the one that the user gives in their place."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tokconform.chat.messages import DEFAULT, FOR_TOOLS, ChatFormat
from tokconform.core.model import CheckError
from tokconform.system.cached_files import holding
from tokconform.system.storage import cache_dir, digest
from tokconform.vocabularies.folder import TEMPLATE, read_configuration
from tokref.formats import Source, gguf
from tokref.formats.files import as_text, read_bytes

PLACEHOLDER = "{chat_template}"


def find_format(
    source: Source | None, folder: Callable[[], Path | None], template: str | None = None
) -> ChatFormat | None:
    """`template` displaces the model's own. None if there is neither."""
    settings: Mapping[str, Any] = {}
    if source and source.format == "gguf":
        roles, templates = gguf.metadata(source.paths[0])
        tokens = {name: role.text for name, role in roles.items() if role.text is not None}
    else:
        configuration = read_configuration(folder())
        templates, tokens = configuration.chat_templates, configuration.special_tokens
        settings = configuration.settings
    if template is not None:
        templates = {DEFAULT: template}
    named = {name: token for name, token in tokens.items() if name.endswith("_token")}
    if DEFAULT not in templates:
        return None
    listed = settings.get("chat_control_tokens")
    return ChatFormat(
        templates,
        named,
        sanitizes=bool(settings.get("sanitize_control_tokens")),
        plain_control_tokens=tuple(map(str, listed)) if isinstance(listed, list) else None,
    )


def sanitizing(chat: ChatFormat | None) -> ChatFormat | None:
    return chat and replace(chat, sanitizes=True)


def read_template(name: str) -> str:
    """Its line ends become line feeds, as they do when transformers reads such a file."""
    path = Path(name).expanduser()
    if not path.is_file():
        raise CheckError(f"There is no chat template {name}. Give the path of a Jinja file.")
    if path.suffix.lower() == ".json":
        raise CheckError(f"--chat-template takes the template itself, and {name} is JSON.")
    if not (text := as_text(read_bytes(path))).strip():
        raise CheckError(f"The chat template {name} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lacking(model: str) -> str:
    return f"{model} has no chat template. Name a chat model, or give --chat-template FILE."


def template_file(chat: ChatFormat | None, model: str) -> Path:
    """What PLACEHOLDER stands for."""
    if not chat:
        raise CheckError(lacking(model))
    if FOR_TOOLS in chat.templates:
        raise CheckError(
            f"{model} has a second chat template for tools, and {PLACEHOLDER} is one file. Choose "
            "one with --chat-template FILE, or let the port read them from {folder}."
        )
    text = chat.templates[DEFAULT]
    path = cache_dir().absolute() / "exports" / f"chat-{digest(text)}" / TEMPLATE
    return holding(path, text.encode())
