"""tokconform serve"""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from tokconform.cli import flags


def command(
    vocabulary: flags.Vocab,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE]", help="Switch on a known fault. Repeatable."),
    ] = None,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
    chat_template: flags.ChatTemplate = None,
    sanitize_control_tokens: flags.Sanitize = None,
) -> None:
    """Run the reference tokenizer as a port, with or without faults."""
    from tokconform.faults import CHAT_FAULTS, Choice, dialect_of, switch_on
    from tokconform.targets.chat import with_chat
    from tokconform.targets.faulty import faulty_target
    from tokconform.targets.protocol import serve
    from tokconform.vocabularies import Spec, open_vocabulary

    choices = [Choice.parse(name.strip()) for names in fault or () for name in names.split(",")]
    spec = Spec(vocabulary, pattern, unicode, authority=authority, chat_template=chat_template)
    opened = open_vocabulary(replace(spec, sanitizes=bool(sanitize_control_tokens)))
    reference = opened.require_reference("serve")
    # An idle fault is no error, so that one command can serve a vocabulary and all its probes.
    tokenizer, active = reference, list[Choice]()
    for choice in choices:
        if choice.name in CHAT_FAULTS and opened.chat:
            continue
        if varied := switch_on(reference, [*active, choice]):
            tokenizer, active = varied, [*active, choice]
        else:
            print(f"warning: the fault {choice} has nothing to change here.", file=sys.stderr)
    port = with_chat(faulty_target(tokenizer), opened.chat, dialect_of(choices))
    serve(port, sys.stdin.buffer, sys.stdout.buffer)
