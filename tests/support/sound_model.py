"""A small chat model on which `lint` has nothing to say, not even about training."""

from support import folders
from tokconform.lint import lint
from tokconform.vocabularies import Spec, open_vocabulary

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }}{{ m.tool_calls | tojson if m.tool_calls }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def chat_model(folder):
    folders.edit(folders.chat_model(folder), "tokenizer_config.json", chat_template=TEMPLATE)
    return folder


def linted(name, base=None):
    return lint(open_vocabulary(Spec(str(name))), base and open_vocabulary(Spec(str(base))))


def found(report):
    return [(problem.severity, problem.kind, problem.file) for problem in report.problems]
