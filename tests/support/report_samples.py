"""Reports to render. Inputs and IDs are from real ports; counts and words are model-written."""

from msgspec.structs import replace

from tokconform.core.model import Stage, Verdict, case_id
from tokconform.core.operations import Op
from tokconform.report.data import Data
from tokconform.report.model import (
    Cause,
    Finding,
    Report,
    Request,
    Run,
    Span,
    Timing,
    Token,
    TraceStep,
)

HOSTILE = (
    "</pre></script><img src=x onerror=\"document.title='owned'\"><b id=injected>]]>&amp; "
    "\x1b[31m\x1b]0;x\x07\x00\x85\ufffe\udc80 \u202eשלום مرحبا [link](x.md) @name "
    "\\| a | b |\n# heading\n```\n`` [bold red]x[/] :smile: {{ 7 * 7 }}"
)


def text(value):
    return Data(hex=(value.encode() if isinstance(value, str) else value).hex())


def tokens(*pairs):
    return [Token(id, text(spelling).hex) for id, spelling in pairs]


def verdicts(passed, **others):
    counts = {Verdict(name): number for name, number in others.items()}
    return dict.fromkeys(Verdict, 0) | {Verdict.PASS: passed} | counts


def finding(cause="", input="a", **fields):
    data = input if isinstance(input, Data) else text(input)
    op = fields.get("op", Op.ENCODE)
    usual = {
        "causes": [cause] if cause else [],
        "stage": Stage.SPLIT,
        "verdict": Verdict.WRONG,
        "op": op,
        "count": 1,
        "expected": [1],
        "got": [2],
        "key": cause or "unexplained",
        "case": case_id(op, data.raw),
        "title": f"the title of {cause or 'a finding'}",
    }
    return Finding(input=data, **usual | fields)


def run(*findings, **fields):
    wrong = sum(f.count for f in findings)
    usual = {
        "vocabulary": "gpt2",
        "target": "node port.js",
        "cases": 100 + wrong,
        "verdicts": verdicts(100, wrong=wrong),
    }
    return Run(findings=list(findings), **usual | fields)


def _aligned(shared, expected, got):
    spans, offset = [], 0
    for token in shared:
        spans.append(Span(offset, [token], [token]))
        offset += len(token.hex) // 2
    return {
        "expected": [token.id for token in shared + expected],
        "got": [token.id for token in shared + got],
        "alignment": [*spans, Span(offset, expected, got)],
    }


WHITESPACE = finding(
    "js-whitespace",
    "\x85's",
    title="JavaScript's \\s is not Unicode's White_Space",
    count=212,
    **_aligned(
        tokens((126, b"\xc2"), (227, b"\x85")), tokens((338, "'s")), tokens((6, "'"), (82, "s"))
    ),
    explanations=[
        Cause(
            "js-whitespace",
            "The split pattern uses JavaScript's \\s, which lacks U+0085 and has U+FEFF.",
            "Write \\p{White_Space} for \\s, and \\P{White_Space} for \\S.",
        )
    ],
    trace=[
        TraceStep(Stage.NORMALIZE, ["c2852773"]),
        TraceStep(Stage.SPLIT, ["c285", "2773"]),
        TraceStep(Stage.MERGE, ["c2", "85", "2773"]),
    ],
    ranges=[(0x85, 0x85), (0xFEFF, 0xFEFF)],
    corpora={"short-strings": 180, "adversarial": 28, "code-points": 4},
    origin="adversarial/whitespace/next-line",
    reproduce=["tokconform", "check", "gpt2", "--port", "node port.js", "--case", "5d1f0a9c"],
)
UNICODE = finding(
    "unicode-table-version=17.0",
    "\u088f's",
    title="characters are classed by Unicode 17.0",
    count=4657,
    **_aligned(
        tokens((156, b"\xe0"), (95, b"\xa2"), (237, b"\x8f")),
        tokens((6, "'"), (82, "s")),
        tokens((338, "'s")),
    ),
    explanations=[
        Cause(
            "unicode-table-version=17.0",
            "Letters and digits come from the host's Unicode tables, which are newer than those "
            "of the vocabulary's own library.",
            "Ship the classes as tables of Unicode 16.0, and do not rely on the regex engine's.",
        )
    ],
    ranges=[
        (0x88F, 0x88F),
        (0xC5C, 0xC5C),
        (0xA7CE, 0xA7CF),
        (0x10940, 0x10959),
        (0x11DB0, 0x11DDB),
        (0x16EA0, 0x16EB8),
        (0x2B73A, 0x2B73F),
        (0x323B0, 0x33479),
    ],
)
BOM = finding(
    "bom-stripped",
    Data(ids=[171, 119, 123, 64]),
    title="decoding drops a leading byte order mark",
    op=Op.DECODE_TEXT,
    stage=Stage.DECODE,
    count=9,
    expected=text("\ufeffa"),
    got=text("a"),
    explanations=[Cause("bom-stripped", "TextDecoder strips a BOM.", "Pass ignoreBOM: true.")],
)
EMPTY = finding(
    input=Data(ids=[]),
    title="an error on decoding no IDs",
    op=Op.DECODE,
    stage=Stage.DECODE,
    verdict=Verdict.ERROR,
    expected=text(""),
    got=None,
    message="Error: token_ids must be a non-empty array\n    at decode (port.js:12)",
)
SLOW = finding(
    input=" " * 1_000_000,
    key="slow",
    title="a long run of spaces ran out of time",
    stage=Stage.TIME,
    verdict=Verdict.SLOW,
    expected=[220] * 1_000_000,
    got=None,
    threshold=16384,
)
ACCEPTED = finding(
    "cleanup-spaces",
    Data(ids=[64, 837]),
    title="decoding removes the space before punctuation",
    op=Op.DECODE,
    stage=Stage.DECODE,
    expected=text("a ,"),
    got=text("a,"),
    accepted=True,
)


def javascript_port(slow=SLOW):
    sizes = [64, 256, 1024, 4096, 16384, 65536]
    main = run(
        *(UNICODE, WHITESPACE, BOM, EMPTY, slow, ACCEPTED),
        label="js-port 1.0",
        verdicts=verdicts(56_351, wrong=4879, error=1, slow=1, undefined=3),
        sha256="306cd27f" * 8,
        authority="tiktoken",
        unchecked=["decode_stream", "raw"],
        corpora={
            "multilingual": verdicts(9120),
            "adversarial": verdicts(1410, wrong=28),
            "code-points": verdicts(21_000, wrong=4661),
            "short-strings": verdicts(20_000, wrong=180),
            "decoding": verdicts(4821, wrong=10, error=1),
        },
        scripts={name: verdicts(400) for name in ("Latn", "Cyrl", "Deva", "Hans")}
        | {"Arab": verdicts(399, wrong=1)},
        undefined={"unknown ID": 3},
        left_out={"longer than an input that was slow": 4},
        timings=[Timing("prose", n, 5e-5 + n * 4e-7) for n in sizes]
        + [Timing("digits", n, 7e-5 + n * 9e-7) for n in sizes]
        + [Timing("spaces", n, min(10, n * n * 1.6e-7), n < 16384) for n in sizes[:5]],
        seconds=31.4,
    )
    probes = [
        run(*found, vocabulary=f"gpt2/probe:{name}", probe_of="gpt2", label=main.label)
        for name, found in [("classes", [WHITESPACE]), ("ties", []), ("holes", [])]
    ]
    return Report(
        runs=[main, *probes],
        level="standard",
        cpus=2,
        versions={"tokconform": "0.1.0", "tiktoken": "0.14.0", "python": "3.11.7"},
    )


def small():
    """As `javascript_port`, without its megabyte."""
    return javascript_port(replace(SLOW, input=text(" " * 4000), expected=[220] * 4000))


def three_ports():
    report = small()
    report.runs += [run(UNICODE, target="./c-port"), run(target="tiktoken")]
    return report


def hostile(words=HOSTILE):
    """Every field that a user or a port can fill holds `words`."""
    data = text(words.encode(errors="surrogatepass"))
    token = Token(7, data.hex)
    bug = finding(
        words,
        data,
        **dict.fromkeys(["title", "detail", "message", "origin"], words),
        explanations=[Cause(words, words, words, [words])],
        alignment=[Span(0, [token], [Token(-1, None)])],
        trace=[TraceStep(Stage.SPLIT, [data.hex])],
        ranges=[(0, 0x10FFFF)],
        history=[Request(Op.ENCODE, data)],
        other_inputs=[data],
        corpora={words: 1},
        reproduce=[words],
    )
    first = run(
        bug,
        replace(BOM, expected=data, got=text("שלום")),
        **dict.fromkeys(["vocabulary", "target", "sha256", "authority", "log"], words),
        **{name: [words] for name in ("unchecked", "notes", "problems")},
        **{name: {words: 1} for name in ("undefined", "left_out")},
        **{name: {words: verdicts(1)} for name in ("corpora", "scripts")},
        timings=[Timing(words, 10, 0.1), Timing(words, 0, 0.0)],
    )
    second = run(bug, label=words, probe_of=words)
    return Report(runs=[first, second], level=words, versions={words: words}, notes=[words])
