"""Flags that several commands share."""

from typing import Annotated

import typer

VOCAB_HELP = "A tiktoken encoding, a hub ID (org/model[/path][@revision]), a file or a folder."

Vocab = Annotated[str, typer.Argument(metavar="VOCAB", help=VOCAB_HELP)]
Port = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COMMAND",
        help="A process that speaks the protocol. In it, {name} stands for the vocabulary's name, "
        "and a placeholder such as {tokenizer.json} for its file: see `tokconform list formats`. "
        "Repeatable.",
    ),
]
Python = Annotated[
    list[str] | None, typer.Option(metavar="MODULE:ATTR", help="A Python tokenizer. Repeatable.")
]
Interpreter = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="The Python that runs --python. It needs no tokconform."),
]
Url = Annotated[
    list[str] | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="A running server. Its key goes in TOKCONFORM_API_KEY, and other headers, "
        "a line each, in TOKCONFORM_HEADERS.",
    ),
]
Api = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="For --url: llama.cpp, vllm, sglang or tei.  [default: as it answers]"
    ),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="For --url: the model that each request names.")
]
Proxy = Annotated[str | None, typer.Option(metavar="URL", help="For --url: an HTTP proxy.")]
ClientCert = Annotated[
    str | None, typer.Option(metavar="FILE", help="For --url: a client certificate, as PEM.")
]
ClientKey = Annotated[
    str | None, typer.Option(metavar="FILE", help="Its key, if that is in another file.")
]
AgainstPort = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Another port, whose answers are the expected ones."),
]
Against = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[,NAME]", help="tiktoken, tokenizers, transformers, sentencepiece."),
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="For the reports.  [default: tokconform-report]")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="For live cases.  [default: 0]")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Processes.  [default: all cores]")]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For each answer.  [default: 10]")
]
Unicode = Annotated[
    str | None,
    typer.Option(
        metavar="VERSION", help="Use this Unicode version, 9.0 to 18.0, not the library's."
    ),
]
ChatTemplate = Annotated[
    str | None, typer.Option(metavar="FILE", help="A Jinja template, in place of the model's own.")
]
Sanitize = Annotated[
    bool | None,
    typer.Option("--sanitize-control-tokens", help="In chat, special tokens in content are text."),
]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="NAME|REGEX", help="The split pattern, for a file that holds none."),
]
Authority = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="tokenizers, transformers or sentencepiece, where a model has files for several.",
    ),
]
