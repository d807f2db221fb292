"""A model's chat templates: their copies, the tokens that they write, and which of them to run.

The default template and the one for tools are run on short conversations, in the form that they
read. Other named templates are only parsed. Each problem shows the shortest conversation.

- `template-token-missing`: the template writes a control token that the vocabulary lacks, or
  misspells one. It is a warning for an unnamed `bos_token` or `eos_token`, and for `<|user|>`,
  `<|assistant|>`, `<|system|>` and `[INST]`, which some models learned as text.
- `template-differs`: two files hold different templates of one name. It is a warning if one is a
  processor's `chat_template.json`.
"""

import re
from collections.abc import Iterator

from jinja2 import nodes

from tokconform.chat import syntax
from tokconform.chat.messages import DEFAULT, FOR_TOOLS, ChatFormat
from tokconform.lint import serving, training
from tokconform.lint.problem import Example, Problem, Severity, some
from tokconform.lint.published import Published
from tokconform.lint.rendering import Renderer
from tokconform.vocabularies.folder import PROCESSOR_TEMPLATE, Place, Template
from tokref.formats import gguf

# How makers spell control tokens. Other tags, such as <tools>, are usually meant as text.
TOKEN = re.compile(
    r"<[|｜][^\s<>|｜]{1,40}[|｜]>|</?s>|<[be]os>|<(?:start|end|begin)_of_\w+>|\[/?(?:INST|TOOL_\w+)\]"
)
TAG = re.compile(r"<[^\s<>]{3,40}>")  # which may be a token, misspelled
# Zephyr, Tülu and the first Mistral and Llama models were trained on these as ordinary text.
OFTEN_TEXT = ("<|system|>", "<|user|>", "<|assistant|>", "[INST]", "[/INST]")
ROLES = ("bos_token", "eos_token")


def templates(model: Published) -> Iterator[Problem]:
    first: dict[str, Template] = {}
    distinct: dict[tuple[str, str], Template] = {}
    place = Place(model.main_file, gguf.TEMPLATE)
    embedded = [Template(place, name, text) for name, text in model.metadata.templates.items()]
    for template in (*model.configuration.templates, *embedded):
        preferred = first.setdefault(template.name, template)
        distinct.setdefault((template.name, template.text.strip()), template)
        if preferred.text.strip() != template.text.strip():
            yield _problem(
                template,
                "template-differs",
                # A processor's template also places images, so it may well be another.
                template.place.file != PROCESSOR_TEMPLATE,
                f"It is not the template in {preferred.place}, which transformers prefers.",
                "Keep one copy of the template.",
            )
    if first and DEFAULT not in first:
        model.unchecked.append(f"What the chat templates do, because none is named {DEFAULT}.")
    for template in distinct.values():
        try:
            tree = syntax.parse(template.text)
        except syntax.NotJinja as error:
            yield _problem(template, "damaged", True, f"It is not Jinja, at {error}", "Mend it.")
            continue
        yield from _tokens_in(model, template, tree)
        # Of two copies that should be one, only the one that is used is run.
        is_used = template is first[template.name] or template.place.file == PROCESSOR_TEMPLATE
        if template.name == DEFAULT and is_used:
            yield from _run(model, template, first.get(FOR_TOOLS, template))


def _run(model: Published, template: Template, for_tools: Template) -> Iterator[Problem]:
    roles = {name: role.text for name, role in model.metadata.roles.items() if role.text}
    texts = {FOR_TOOLS: for_tools.text, DEFAULT: template.text}
    renderer = Renderer(ChatFormat(texts, roles | model.configuration.special_tokens))
    found = list(serving.problems(model, renderer, _place(template)))
    yield from found
    if not any(problem.severity is Severity.ERROR for problem in found):
        yield from training.problems(model, renderer, _place(template), _place(for_tools))


def _tokens_in(model: Published, template: Template, tree: list[nodes.Node]) -> Iterator[Problem]:
    texts = syntax.literals(tree)
    variables = [node for node in tree if isinstance(node, nodes.Name)]
    names = {node.name for node in variables if node.ctx == "load"}
    guarded = {node.name for node in variables if node.ctx != "load"}
    guarded |= {getattr(test.node, "name", "") for test in tree if isinstance(test, nodes.Test)}
    used = dict.fromkeys(token for text in texts for token in TOKEN.findall(text))
    used |= dict.fromkeys(_misspelled(model, texts))
    if lacking := [token for token in used if token not in model.ids]:
        lacking.sort(key=OFTEN_TEXT.__contains__)
        yield _problem(
            template,
            "template-token-missing",
            lacking[0] not in OFTEN_TEXT,
            f"It writes {some(lacking)}, which {model.main_file} has no token for.",
            "Use this model's own template, unless it was trained on these as ordinary text.",
            model.shown(lacking[0]),
        )
    named = {*model.configuration.special_tokens, *model.metadata.roles}
    for role in ROLES:
        if role in names - guarded and role not in named:
            yield _problem(
                template,
                "template-token-missing",
                False,  # a class that is not in our table may supply it
                f"It writes {role}, which the configuration does not name.",
                f"Set {role} in the model's tokenizer_config.json.",
            )


def _misspelled(model: Published, texts: list[str]) -> Iterator[str]:
    """Tags that are a special token but for its punctuation, where that token is never written."""
    special = (token for token, added in model.added.items() if added.special)
    unused = {_letters(token) for token in special if not any(token in text for text in texts)}
    return (tag for text in texts for tag in TAG.findall(text) if _letters(tag) in unused)


def _letters(tag: str) -> str:
    return "".join(char for char in tag if char.isalnum() or char == "/")


def _place(template: Template) -> Place:
    file, key = template.place
    return Place(file, f"{key}.{template.name}" if key and template.name != DEFAULT else key)


def _problem(
    template: Template,
    kind: str,
    harmful: bool,
    message: str,
    fix: str,
    example: Example | None = None,
) -> Problem:
    file, key = _place(template)
    return Problem(
        severity=Severity.error_if(harmful),
        kind=kind,
        file=file,
        key=key,
        message=message,
        example=example,
        fix=fix,
    )
