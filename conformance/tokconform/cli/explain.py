"""tokconform explain"""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tokconform.cli import flags
from tokconform.core.model import Answer, CheckError, Verdict, verdict_of, well_formed
from tokconform.core.operations import (
    BATCH,
    CONVERSATION,
    ID_LIST,
    LARGEST_LIMIT,
    LIMITED_PAIR,
    LIMITED_TEXT,
    MASKED_IDS,
    PROMPT_AND_IDS,
    SPANS,
    TEXT,
    TYPED_IDS,
    Input,
    Op,
    Route,
    parse_ids,
    spell_ids,
)

if TYPE_CHECKING:
    from tokconform.vocabularies import Vocabulary
    from tokref import Tokenizer

GIVEN_AS: dict[Input, str] = {
    TEXT: "TEXT or --hex",
    ID_LIST: "--ids",
    CONVERSATION: "its JSON as TEXT or --hex",
    LIMITED_TEXT: "TEXT or --hex, and --limit",
    LIMITED_PAIR: "TEXT or --hex, and --second or --second-hex",
    PROMPT_AND_IDS: "--ids and --after",
    BATCH: "TEXT or --hex, and --also, --also-hex or --pad",
}


def command(
    vocabulary: flags.Vocab,
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="The text, taken as it is: nothing is unescaped."),
    ] = None,
    hex_text: Annotated[
        str | None, typer.Option("--hex", metavar="HEX", help="The text, as UTF-8 in hex.")
    ] = None,
    ids: Annotated[str | None, typer.Option(metavar="'N N...'", help="IDs to decode.")] = None,
    second: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The second text of a pair.")
    ] = None,
    second_hex: Annotated[
        str | None, typer.Option(metavar="HEX", help="The second text, as UTF-8 in hex.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=LARGEST_LIMIT, help="Cut to this many IDs."),
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="'N N...'", help="A prompt's IDs, to stream --ids after.")
    ] = None,
    also: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Another text of a batch. Repeatable.")
    ] = None,
    also_hex: Annotated[
        list[str] | None,
        typer.Option(metavar="HEX", help="As --also, with the text as UTF-8 in hex."),
    ] = None,
    pad: Annotated[
        str | None,
        typer.Option(metavar="left|right", help="Where to pad a batch.  [default: right]"),
    ] = None,
    op: Annotated[
        Op | None,
        typer.Option(
            metavar="OPERATION",
            help="By default, encode_special or decode, or what the port offers.",
        ),
    ] = None,
    port: flags.Port = None,
    python: flags.Python = None,
    interpreter: flags.Interpreter = None,
    url: flags.Url = None,
    api: flags.Api = None,
    model: flags.Model = None,
    proxy: flags.Proxy = None,
    client_cert: flags.ClientCert = None,
    client_key: flags.ClientKey = None,
    against: flags.Against = None,
    against_port: flags.AgainstPort = None,
    timeout: flags.Timeout = None,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    chat_template: flags.ChatTemplate = None,
    sanitize_control_tokens: flags.Sanitize = None,
    authority: flags.Authority = None,
) -> None:
    """Show what each stage makes of a text, beside a port's answer if one is given."""
    from tokconform.checking.options import make_options
    from tokconform.expected import source_for
    from tokconform.expected.port import PortSource
    from tokconform.targets import Patience, TargetSpec
    from tokconform.targets.kinds import LIBRARY
    from tokconform.vocabularies import Spec, open_as_published

    data, takes = _input(text, hex_text, ids)
    if (second, second_hex, limit) != (None, None, None):
        data, takes = _with_limit(data, takes, second, second_hex, limit or 0)
    if after is not None:
        if takes is not ID_LIST:
            raise CheckError("--after goes with --ids.")
        lists = parse_ids(_input(None, None, after)[0]), parse_ids(data)
        data, takes = PROMPT_AND_IDS.spell(*lists), PROMPT_AND_IDS
    if also or also_hex or pad:
        data, takes = _as_batch(data, takes, also or [], also_hex or [], pad or "right"), BATCH
    if op and op.takes is CONVERSATION and takes is TEXT:
        takes = CONVERSATION
    if op and op.takes is not takes:
        raise CheckError(f"--op {op} takes {GIVEN_AS[op.takes]}.")
    options = make_options(
        {
            "port": port,
            "python": python,
            "interpreter": interpreter,
            "url": url,
            "api": api,
            "model": model,
            "proxy": proxy,
            "client_cert": client_cert,
            "client_key": client_key,
            "against": against,
            "against_port": against_port,
            "timeout": timeout,
        }
    )
    specs = [*options.ports, *(TargetSpec(LIBRARY, n) for n in options.against)]
    for warning in (warning for spec in specs for warning in spec.warnings):
        typer.echo(f"warning: {warning}", err=True)
    name, _, probe = vocabulary.partition("/probe:")
    formats = (specs[0].formats if specs else ()) or ("tokenizer.json",)
    wanted = Spec(name, pattern, unicode, probe or None, formats if probe else (), authority)
    wanted = replace(wanted, chat_template=chat_template, sanitizes=bool(sanitize_control_tokens))
    opened = open_as_published(wanted)
    if op and op.route is Route.CHAT:
        _check_conversation(opened, op, data)
    preferred = [op] if op else [Op.ENCODE_SPECIAL, *Op]
    preferred = [candidate for candidate in preferred if candidate.takes is takes]
    answers = []
    for spec in specs:
        with closing(spec.open(opened, options.timeout)) as target:
            if not (preferred := [o for o in preferred if o in target.ops][:1]):
                raise CheckError(f"{spec.name} offers only {', '.join(target.ops) or 'nothing'}.")
            if takes is CONVERSATION:
                _check_options(spec.name, target.chat_options, data)
            if target.sanitizes:
                opened = open_as_published(replace(wanted, sanitizes=True))
            answers += target.ask(preferred[0], [data], Patience(options.timeout))
    op = preferred[0]
    authority_source = source_for(opened)
    (expected,) = authority_source.expect(op, [data])
    _print_stages(opened, op, data)
    _print_answer(opened, authority_source.name if against_port else "expected", op, data, expected)
    also_right = None if against_port else _in_the_other_release(opened, op, data, expected)
    if other := options.other_port:
        with closing(PortSource(opened, other, options.timeout, None)) as source:
            (expected,) = source.expect(op, [data])
        _print_answer(opened, "other port", op, data, expected)

    def right_for(got: Answer) -> Answer:
        if op.route is Route.CHAT and not other:
            return authority_source.chat.confirm(op, data, expected, got)
        return got if got == also_right else expected

    verdicts = [verdict_of(right_for(got), got) for got in answers]
    for spec, answer, verdict in zip(specs, answers, verdicts, strict=True):
        _print_answer(opened, spec.name if spec.kind.is_library else "port", op, data, answer)
        _print_verdict(opened, op, expected, answer, verdict, bool(other))
    raise typer.Exit(int(any(verdict.fails for verdict in verdicts)))


def _in_the_other_release(
    vocabulary: "Vocabulary", op: Op, data: bytes, expected: Answer
) -> Answer | None:
    """Print and return the answer of the other release of tokenizers, if that differs."""
    from tokconform.expected import source_for
    from tokconform.vocabularies.resolve import in_tokenizers_1

    if not vocabulary.has_releases or op.route is Route.CHAT:
        return None
    other = vocabulary.before_1 or in_tokenizers_1(vocabulary)
    (answer,) = source_for(other).expect(op, [data])
    if answer == expected or not answer.ok:
        return None
    own, theirs = ("1.x", "0.23") if vocabulary.before_1 else ("0.23", "1.x")
    _print_answer(other, f"or, in {theirs}", op, data, answer)
    _row("", f"A port may follow tokenizers {own} or {theirs}, but only one of them throughout.")
    return answer


def _input(text: str | None, hex_text: str | None, ids: str | None) -> tuple[bytes, Input]:
    """The case's data, and what kind of input that is."""
    if [text, hex_text, ids].count(None) != 2:
        raise CheckError("Give exactly one of TEXT, --hex and --ids.")
    try:
        if ids is not None:
            return spell_ids(map(int, ids.strip("[]").replace(",", " ").split())), ID_LIST
        return os.fsencode(text) if text is not None else bytes.fromhex(hex_text or ""), TEXT
    except ValueError:
        raise CheckError("--hex takes two hex digits a byte, and --ids takes integers.") from None


def _with_limit(
    first: bytes, takes: Input, second: str | None, second_hex: str | None, limit: int
) -> tuple[bytes, Input]:
    if takes is not TEXT or None not in (second, second_hex):
        raise CheckError("--limit, and one of --second and --second-hex, go with TEXT or --hex.")
    paired = (second, second_hex) != (None, None)
    texts = [first, _input(second, second_hex, None)[0]] if paired else [first]
    if not all(map(well_formed, texts)):
        raise CheckError("A pair, or a text with a limit, must be well-formed UTF-8.")
    takes = LIMITED_PAIR if paired else LIMITED_TEXT
    return takes.spell(*map(bytes.decode, texts), limit), takes


def _as_batch(first: bytes, takes: Input, also: list[str], hexes: list[str], side: str) -> bytes:
    if takes is not TEXT or (also and hexes):
        raise CheckError("--pad, and one of --also and --also-hex, go with TEXT or --hex.")
    if side not in ("left", "right"):
        raise CheckError("--pad takes left or right.")
    texts = [first, *map(os.fsencode, also), *(_input(None, text, None)[0] for text in hexes)]
    if not all(map(well_formed, texts)):
        raise CheckError("The texts of a batch must be well-formed UTF-8.")
    return BATCH.spell([*map(bytes.decode, texts)], side)


def _check_conversation(vocabulary: "Vocabulary", op: Op, data: bytes) -> None:
    from tokconform.vocabularies.chat import lacking

    if not vocabulary.chat:
        raise CheckError(lacking(vocabulary.name))
    try:
        op.takes.arguments(data)
    except ValueError as error:
        raise CheckError(
            f"--op {op} takes a JSON object with messages and add_generation_prompt: {error}."
        ) from None


def _check_options(port: str, offered: bool, data: bytes) -> None:
    from tokconform.chat.conversation import OPTION_KEYS, parse

    if not offered and (keys := [key for key in OPTION_KEYS if key in parse(data)]):
        raise CheckError(
            f"{port} does not say chat_options, so it is not sent {' or '.join(keys)}. If it "
            "honours those keys, add that word to its ready line."
        )


def _row(label: str, text: str) -> None:
    print(f"{label:<14}{text}")


def _print_stages(vocabulary: "Vocabulary", op: Op, data: bytes) -> None:
    from tokconform.report.text import one_line, printable, show_text

    _row("operation", op.value)
    if op.takes_ids or op.takes is CONVERSATION:
        _row("input", printable(data.decode()))
    if op is Op.DECODE_AFTER:
        for label, ids in zip(("prompt", "input"), op.takes.arguments(data), strict=True):
            _print_answer(vocabulary, label, Op.ENCODE, data, Answer.of_ids(ids))
    labels = repeat("text") if op is Op.ENCODE_BATCH else ("input", "second")
    for label, text in zip(labels, op.takes.texts(data), strict=False):
        _row(label, f"{show_text(text, 400)}  ({len(text)} bytes)")
        if vocabulary.reference and well_formed(text):
            _print_trace(vocabulary.reference, op, text)
    if op.takes_limit:
        _row("limit", str(op.takes.limit(data) or "none"))
    if vocabulary.outline:
        _row("stages", f"not shown: {one_line(vocabulary.outline.reason)}")


def _print_trace(reference: "Tokenizer", op: Op, text: bytes) -> None:
    from tokconform.report.text import show_text

    trace = reference.trace(text.decode(), special=op is not Op.ENCODE)
    for stage, parts in list(trace._asdict().items())[: 5 if op is Op.ENCODE_WRAPPED else 4]:
        shown = (
            f"{part.offset}:{show_text(part.data)}{'' if part.id is None else f'={part.id}'}"
            for part in parts
        )
        _row(stage.replace("_", " "), " ".join(shown))
    _row("from bytes", _sources(text, ((p.id, *p.source) for p in trace.merge if p.source)))


def _sources(text: bytes, rows: Iterable[Sequence[Any]]) -> str:
    """Each ID with its span, and the text in that."""
    from tokconform.report.text import show_text

    return " ".join(f"{n}@{a}-{b}:{show_text(text[max(a, 0) : max(b, 0)])}" for n, a, b in rows)


def _print_answer(
    vocabulary: "Vocabulary", label: str, op: Op, data: bytes, answer: Answer
) -> None:
    from tokconform.report.text import one_line, show_text

    def print_tokens(ids: list[int]) -> None:
        tokens = vocabulary.tokens
        _row("", " ".join(show_text(tokens[n]) if n in tokens else "?" for n in ids))

    if not answer.ok:
        _row(label, f"{answer.status}: {one_line(answer.message)}".removesuffix(": "))
    elif op.gives is SPANS:
        _row(label, _sources(data, SPANS.rows(answer.payload)) or "no IDs")
    elif op.gives is TYPED_IDS:
        typed = (f"{n}:{type_id}" for n, type_id in TYPED_IDS.rows(answer.payload))
        _row(label, " ".join(typed) or "no IDs")
        print_tokens(answer.ids[::2])
    elif op.gives is MASKED_IDS:
        masked = [f"{n}:{mask}" if mask else "-:0" for n, mask in MASKED_IDS.rows(answer.payload)]
        width = -(-len(masked) // len(op.takes.texts(data))) or 1
        for at in range(0, len(masked) or 1, width):
            _row("" if at else label, " ".join(masked[at : at + width]) or "no IDs")
    elif not op.gives_ids:
        _row(label, show_text(answer.data, 400))
    else:
        _row(label, answer.payload.decode() or "no IDs")
        print_tokens(answer.ids)


def _print_verdict(
    vocabulary: "Vocabulary",
    op: Op,
    expected: Answer,
    got: Answer,
    verdict: Verdict,
    two_ports: bool,
) -> None:
    from tokconform.report.align import first_offset

    offset = first_offset(op, expected, got, vocabulary.tokens)
    word = "differs" if two_ports and verdict.fails else verdict.value
    _row("verdict", word + ("" if offset is None else f", from byte {offset}"))
