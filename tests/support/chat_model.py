"""A tiny chat model, and an engine that renders as transformers does, written on plain Jinja."""

import json
import time

import jinja2.ext
import jinja2.sandbox
import tokenizers
from tokenizers import decoders, models, pre_tokenizers, processors, trainers

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
TEMPLATE = """\
{{ bos_token }}
{%- for tool in tools or [] %}
    {{- tool | tojson }}
{% endfor %}
{% for message in messages %}
    {% if message.role == 'system' and not loop.first %}
        {{- raise_exception('The system message comes first.') }}
    {% endif %}
{{ message.role }}
{{ message.content | trim if message.role == 'user' else message.content }}
    {%- for call in message.tool_calls %}{{ call.function.arguments | tojson }}{% endfor %}
    {{- eos_token }}
{% endfor %}
{% if add_generation_prompt %}
assistant
{% endif %}
"""
SAMPLE = "Hello there, world.\n\nThe user and the assistant say 12 words: Hi, Turn one.  Done\n"


def write_model(folder, template=TEMPLATE, added=(), **settings):
    """Byte-level BPE with a few dozen merges. It wraps a text in BOS."""
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=330,
        special_tokens=list(TOKENS.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([SAMPLE, "\n\n", "\n ", "\n\n"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.add_tokens(list(added))
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = TOKENS | settings | ({"chat_template": template} if template else {})
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def engine(template=TEMPLATE, tokens=TOKENS, filters=None, **options):
    """A function of messages, tools and add_generation_prompt. The arguments make it wrong."""

    def raise_exception(message):
        raise jinja2.TemplateError(message)

    def tojson(value, **given):
        return json.dumps(value, **{"ensure_ascii": False, **given})

    options = {"trim_blocks": True, "lstrip_blocks": True, **options}
    environment = jinja2.sandbox.SandboxedEnvironment(
        extensions=[jinja2.ext.loopcontrols], **options
    )
    environment.filters |= {"tojson": tojson, **(filters or {})}
    environment.globals |= {"raise_exception": raise_exception, "strftime_now": time.strftime}
    compiled = environment.from_string(template)

    def render(messages, tools=None, add_generation_prompt=True, **variables):
        messages = [{k: v for k, v in m.items() if v is not None} for m in messages]
        return compiled.render(
            messages=messages,
            tools=tools,
            add_generation_prompt=add_generation_prompt,
            **tokens | variables,
        )

    return render


class Transformers:
    """The authority's own `apply_chat_template`, as a port. `edit` may spoil each conversation."""

    chat_options = True

    def __init__(self, folder, edit=lambda chat: chat, **settings):
        import transformers

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.edit, self.settings = edit, settings

    def chat(self, chat):
        given = dict(self.edit(chat))
        messages, keywords = given.pop("messages"), given.pop("chat_template_kwargs", {})
        return self.tokenizer.apply_chat_template(
            messages, return_dict=False, **given, **keywords, **self.settings
        )
