"""Mistakes in what the template is given."""

from tokconform.chat.dialect import Nulls
from tokconform.faults.chat.fault import family, switch

FAULTS = (
    switch(
        "chat-no-generation-prompt",
        "the generation prompt is missing",
        "add_generation_prompt does not reach the template, so the reply is never opened.",
        "Pass add_generation_prompt as a variable.",
        generation_prompt=False,
    ),
    switch(
        "chat-always-generation-prompt",
        "the generation prompt is always added",
        "add_generation_prompt is true whatever the request says.",
        "Pass the request's add_generation_prompt.",
        generation_prompt=True,
    ),
    family(
        "chat-unset-tokens",
        "named special tokens do not reach the template ({value})",
        "A variable such as bos_token is undefined, so it prints nothing.",
        "Pass each named special token of tokenizer_config.json as a variable.",
        {
            "bos": {"unset_tokens": ("bos_token",)},
            "eos": {"unset_tokens": ("eos_token",)},
            "bos+eos": {"unset_tokens": ("bos_token", "eos_token")},
        },
    ),
    switch(
        "chat-strips-content",
        "content is trimmed before the template sees it",
        "White space is stripped from both ends of each message.",
        "Pass content as it is. A template that wants it trimmed says so.",
        strips_content=True,
    ),
    family(
        "chat-null-content",
        "null content reaches the template ({value})",
        "A message's null content is passed as none or as an empty string.",
        "Leave out each key of a message whose value is null, as transformers does.",
        {nulls.value: {"nulls": nulls} for nulls in (Nulls.KEPT, Nulls.EMPTY)},
    ),
    switch(
        "chat-ignores-tools",
        "tools do not reach the template",
        "The request's tools are dropped.",
        "Pass them as the variable tools.",
        passes_tools=False,
    ),
    switch(
        "chat-tools-undefined",
        "absent tools are undefined, not none",
        "With no tools the variable is not set, so `tools is not none` holds.",
        "Set tools to none when the request has none.",
        defines_absent_tools=False,
    ),
    switch(
        "chat-arguments-as-string",
        "a tool call's arguments reach the template as a string",
        "They stay JSON text, as OpenAI's API sends them.",
        "Parse them into a mapping before rendering.",
        arguments_as_string=True,
    ),
    switch(
        "chat-sorts-mappings",
        "mappings lose their order",
        "JSON objects are held in sorted maps, so loops and tojson see their keys sorted.",
        "Hold them in maps that keep their order, such as serde_json's with preserve_order.",
        sorts_mappings=True,
    ),
    switch(
        "chat-integer-keys-first",
        "keys that are integers move to the front",
        "JSON objects are held as JavaScript objects, which list such keys first, ascending.",
        "Parse JSON objects into a Map.",
        integer_keys_first=True,
    ),
    switch(
        "chat-whole-floats-as-integers",
        "1.0 becomes 1",
        "JSON numbers are held in one type, so a whole float cannot be told from an integer.",
        "Record whether each number was written with a point or an exponent.",
        whole_floats_as_integers=True,
    ),
    family(
        "chat-sets-thinking",
        "enable_thinking is set to {value}",
        "The variable is given a value that the request does not hold.",
        "Leave it undefined unless it is asked for, so that the template's default holds.",
        {"false": {"thinking": False}, "true": {"thinking": True}},
    ),
    switch(
        "chat-sets-date",
        "date_string is set to today",
        "The variable is given a value that the request does not hold.",
        "Leave it undefined unless it is asked for, so that the template's default holds.",
        dates_prompt=True,
    ),
)
