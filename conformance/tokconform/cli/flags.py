"""Flags that several commands share."""

from typing import Annotated

import typer

VOCAB_HELP = "A tiktoken encoding, a hub ID (org/model[/path][@revision]), a file or a folder."

Vocab = Annotated[str, typer.Argument(metavar="VOCAB", help=VOCAB_HELP)]
Port = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COMMAND",
        help="The command that starts your adapter. In it, {name} stands for the vocabulary's "
        "name, and a placeholder such as {tokenizer.json} for its file: see "
        "`tokconform list formats`. Repeatable.",
    ),
]
Python = Annotated[
    list[str] | None,
    typer.Option(metavar="MODULE:ATTR", help="A Python function or object to check. Repeatable."),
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
    str | None,
    typer.Option(
        metavar="FILE",
        help="The key of --client-cert, if it is in another file. It must have no password.",
    ),
]
AgainstPort = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Another port, whose answers are the expected ones."),
]
Against = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME[,NAME]",
        help="Check these libraries: tiktoken, tokenizers, transformers or sentencepiece.",
    ),
]
Out = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="The folder for the report.  [default: tokconform-report]"),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="The seed of the random cases.  [default: 0]")
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="How many processes to run.  [default: all cores]")
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="How long to wait for each answer.  [default: 10]"),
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
    typer.Option(
        "--sanitize-control-tokens",
        help="In chat, expect special tokens inside messages to be encoded as text.",
    ),
]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="NAME|REGEX", help="The split pattern, for a file that holds none."),
]
Authority = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The library whose answers are expected, where a model has files for several: "
        "tokenizers, transformers or sentencepiece.",
    ),
]
