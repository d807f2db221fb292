"""tokconform serve"""

import sys
from typing import Annotated

import typer

from tokconform.cli import flags


def command(
    vocabulary: flags.Vocab,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE]", help="Switch on a known mistake. Repeatable."),
    ] = None,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
) -> None:
    """Be a port: serve the reference over the protocol, with or without faults."""
    from tokconform.faults import Choice, switch_on
    from tokconform.targets.faulty import faulty_target
    from tokconform.targets.protocol import serve
    from tokconform.vocabularies import Spec, open_vocabulary

    choices = [Choice.parse(name.strip()) for names in fault or () for name in names.split(",")]
    spec = Spec(vocabulary, pattern, unicode, authority=authority)
    reference = open_vocabulary(spec).require_reference("serve")
    # An idle fault is no error, so that one command can serve a vocabulary and all its probes.
    tokenizer, active = reference, list[Choice]()
    for choice in choices:
        if varied := switch_on(reference, [*active, choice]):
            tokenizer, active = varied, [*active, choice]
        else:
            print(f"warning: the fault {choice} has nothing to change here.", file=sys.stderr)
    serve(faulty_target(tokenizer), sys.stdin.buffer, sys.stdout.buffer)
