"""The files that a finding's program reads, which are those that the port's command was given."""

import json
import re
from typing import NamedTuple

from scoreboard.listing import Check
from tokconform.components.files import whole_suite
from tokconform.report.data import Data
from tokconform.report.glossary import probe_name
from tokconform.report.model import Finding, Run
from tokconform.report.scoreboard.published import slug
from tokconform.system.storage import digest
from tokconform.vocabularies import PLACEHOLDERS, Spec, Vocabulary, chat, open_vocabulary

# By placeholder: what the programs of calls.toml call that file.
NAMES = {
    "{tokenizer.json}": "tokenizer.json",
    "{tiktoken}": "{name}.tiktoken",
    "{vocab.txt}": "vocab.txt",
    "{sentencepiece}": "tokenizer.model",
    "{gguf}": "vocab.gguf",
    chat.PLACEHOLDER: "chat_template.jinja",
}
_BASE = re.compile(r"base is `(.+?)`(, with its usual sections)?")  # in a component's finding


class Files(NamedTuple):
    contents: dict[str, bytes]  # by name
    folder: str  # under reports/, if they are generated and so are published with the finding
    origin: str  # a sentence for the reader


def _vocabulary(check: Check, run: Run) -> Vocabulary:
    formats = sorted({PLACEHOLDERS[mark][0] for mark in PLACEHOLDERS if mark in check.port.command})
    probe = {"probe": probe_name(run), "formats": tuple(formats)} if run.probe_of else {}
    return open_vocabulary(Spec(check.model.vocabulary, authority=check.authority or None, **probe))


def _content(vocabulary: Vocabulary, mark: str) -> bytes:
    if mark == chat.PLACEHOLDER:
        return chat.template_file(vocabulary.chat, vocabulary.name).read_bytes()
    format_name, index = PLACEHOLDERS[mark]
    return vocabulary.files_for_port(format_name)[index].read_bytes()


def _generated(name: str, contents: dict[str, bytes]) -> Files:
    """The checksum tells apart the files that several packages were given under one name."""
    folder = f"files/{slug(name)}-{digest(*map(bytes.hex, contents.values()))[:6]}"
    return Files(contents, folder, f"It reads `reports/{folder}/{min(contents)}`.")


def files_for(check: Check, run: Run, finding: Finding) -> Files:
    if run.components:
        base, usual = _BASE.findall(finding.detail)[0]
        on_each_base = whole_suite().files(finding.component, frozenset([base] if usual else []))
        file = next(f for f in on_each_base if (f.base.name, f.excerpt) == (base, finding.excerpt))
        return _generated(finding.component, {"tokenizer.json": file.text.encode()})
    contents = {
        name.format(name=check.model.vocabulary): _content(_vocabulary(check, run), mark)
        for mark, name in NAMES.items()
        if mark in check.port.command
    }
    if run.probe_of and contents:
        return _generated(f"{check.model_name} {probe_name(run)}", contents)
    origin = " ".join(f"Its `{name}` is from {check.model.files}." for name in contents)
    if "{gguf}" in check.port.command:
        authority = f" --authority {check.authority}" if check.authority else ""
        origin += f" `tokconform export MODEL --as gguf{authority} --out vocab.gguf` writes it."
    return Files(contents, "", origin)


def with_variables(check: Check, run: Run, conversation: Data) -> Data:
    """The variables that transformers gives a template for this conversation, as JSON."""
    model, given = _vocabulary(check, run).chat, json.loads(conversation.raw)
    assert model
    source = "".join(model.templates.values())
    tokens = {name: token for name, token in model.special_tokens.items() if name in source}
    messages = [{k: v for k, v in one.items() if v is not None} for one in given["messages"]]
    variables = tokens | {"tools": None} | given | {"messages": messages}
    return Data(json.dumps(variables, ensure_ascii=False).encode().hex(), chat=True)
