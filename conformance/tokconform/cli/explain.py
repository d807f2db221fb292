"""tokconform explain"""

import os
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags
from tokconform.model import Answer, CheckError, Verdict, verdict_of
from tokconform.operations import Op, spell_ids

if TYPE_CHECKING:
    from tokconform.vocabularies import Vocabulary


def command(
    vocabulary: flags.Vocab,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Taken as it is: nothing is unescaped.")
    ] = None,
    hex_text: Annotated[
        str | None, typer.Option("--hex", metavar="HEX", help="The text, as UTF-8 in hex.")
    ] = None,
    ids: Annotated[str | None, typer.Option(metavar="'N N...'", help="IDs to decode.")] = None,
    op: Annotated[
        Op | None, typer.Option(help="[default: encode_special or decode, or what the port offers]")
    ] = None,
    port: flags.Port = None,
    python: flags.Python = None,
    interpreter: flags.Interpreter = None,
    against: flags.Against = None,
    timeout: flags.Timeout = None,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
) -> None:
    """Show what each stage makes of a text, beside a port's answer if one is given."""
    from tokconform.config import make_options
    from tokconform.expected import source_for
    from tokconform.targets import Patience, TargetSpec
    from tokconform.targets.kinds import LIBRARY
    from tokconform.vocabularies import Spec, open_vocabulary

    data, encoding = _input(text, hex_text, ids)
    if op and op.takes_text != encoding:
        raise CheckError(f"--op {op} takes {'TEXT or --hex' if op.takes_text else '--ids'}.")
    options = make_options(
        {
            "port": port,
            "python": python,
            "interpreter": interpreter,
            "against": against,
            "timeout": timeout,
        }
    )
    specs = [*options.ports, *(TargetSpec(LIBRARY, n) for n in options.against)]
    for warning in (warning for spec in specs for warning in spec.warnings):
        typer.echo(f"warning: {warning}", err=True)
    name, _, probe = vocabulary.partition("/probe:")
    formats = (specs[0].formats if specs else ()) or ("tokenizer.json",)
    opened = open_vocabulary(
        Spec(name, pattern, unicode, probe or None, formats if probe else (), authority)
    )
    preferred = [op] if op else [Op.ENCODE_SPECIAL, *Op] if encoding else list(Op)
    preferred = [candidate for candidate in preferred if candidate.takes_text == encoding]
    answers = []
    for spec in specs:
        with closing(spec.open(opened, options.timeout)) as target:
            if not (preferred := [o for o in preferred if o in target.ops][:1]):
                raise CheckError(f"{spec.name} offers only {', '.join(target.ops) or 'nothing'}.")
            answers += target.ask(preferred[0], [data], Patience(options.timeout))
    op = preferred[0]
    (expected,) = source_for(opened).expect(op, [data])
    _print_stages(opened, op, data)
    _print_answer(opened, "expected", op, expected)
    verdicts = [verdict_of(expected, answer) for answer in answers]
    for spec, answer, verdict in zip(specs, answers, verdicts, strict=True):
        _print_answer(opened, spec.name if spec.kind.is_library else "port", op, answer)
        _print_verdict(opened, op, expected, answer, verdict)
    raise typer.Exit(int(any(verdict.fails for verdict in verdicts)))


def _input(text: str | None, hex_text: str | None, ids: str | None) -> tuple[bytes, bool]:
    """The case's data, and whether it is to be encoded."""
    if [text, hex_text, ids].count(None) != 2:
        raise CheckError("Give exactly one of TEXT, --hex and --ids.")
    try:
        if ids is not None:
            return spell_ids(map(int, ids.strip("[]").replace(",", " ").split())), False
        return os.fsencode(text) if text is not None else bytes.fromhex(hex_text or ""), True
    except ValueError:
        raise CheckError("--hex takes two hex digits a byte, and --ids takes integers.") from None


def _row(label: str, text: str) -> None:
    print(f"{label:<14}{text}")


def _print_stages(vocabulary: "Vocabulary", op: Op, data: bytes) -> None:
    from tokconform.model import well_formed
    from tokconform.report.text import one_line, show_text

    _row("operation", op.value)
    _row(
        "input", f"{show_text(data, 400)}  ({len(data)} bytes)" if op.takes_text else data.decode()
    )
    if vocabulary.outline:
        _row("stages", f"not shown: {one_line(vocabulary.outline.reason)}")
    elif vocabulary.reference and op.takes_text and well_formed(data):
        trace = vocabulary.reference.trace(data.decode(), special=op is not Op.ENCODE)
        for stage, parts in list(trace._asdict().items())[: 5 if op is Op.ENCODE_WRAPPED else 4]:
            shown = (
                f"{part.offset}:{show_text(part.data)}{'' if part.id is None else f'={part.id}'}"
                for part in parts
            )
            _row(stage.replace("_", " "), " ".join(shown))
        sources = ((part.id, *part.source) for part in trace.merge if part.source)
        shown = (f"{n}@{start}-{end}:{show_text(data[start:end])}" for n, start, end in sources)
        _row("from bytes", " ".join(shown))


def _print_answer(vocabulary: "Vocabulary", label: str, op: Op, answer: Answer) -> None:
    from tokconform.report.text import one_line, show_text

    if not answer.ok:
        _row(label, f"{answer.status}: {one_line(answer.message)}".removesuffix(": "))
    elif not op.gives_ids:
        _row(label, show_text(answer.data, 400))
    else:
        tokens = vocabulary.tokens
        _row(label, answer.payload.decode() or "no IDs")
        _row("", " ".join(show_text(tokens[n]) if n in tokens else "?" for n in answer.ids))


def _print_verdict(
    vocabulary: "Vocabulary", op: Op, expected: Answer, got: Answer, verdict: Verdict
) -> None:
    from tokconform.report.align import first_offset

    offset = first_offset(op, expected, got, vocabulary.tokens)
    _row("verdict", verdict.value + ("" if offset is None else f", from byte {offset}"))
