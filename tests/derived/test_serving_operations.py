"""`decode_after` and `encode_batch`, from the wire to the report."""

import io
import shlex

import pytest
from typer.testing import CliRunner

from support.harness import check, faulty, home, named, offering, small_gpt2
from tokconform.cli import app
from tokconform.core.model import Case, Level
from tokconform.core.operations import Op
from tokconform.corpus_files import ReadOptions, file_parts
from tokconform.corpus_files.writing import write_vectors
from tokconform.expected.library import LibrarySource
from tokconform.faults import Choice
from tokconform.report import evidence
from tokconform.report.data import Data
from tokconform.targets import protocol
from tokconform.targets.base import Functions
from tokconform.targets.python import BorrowedTokenizer, host
from tokconform.vocabularies import Spec, open_vocabulary

AFTER, BATCH = Op.DECODE_AFTER, Op.ENCODE_BATCH
CORPORA = ["after-prompt", "batches"]
OPS = (Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED, Op.DECODE_TEXT, Op.DECODE_STREAM, AFTER, BATCH)
EXCHANGES = [
    (AFTER, ([101, 1037], [1038]), "2 101 1037 1 1038", "2062"),
    (AFTER, ([], []), "0 0", ""),
    (
        BATCH,
        (["a", "", "a b"], "left"),
        "left 3 1 61 0 3 612062",
        "0 0 101 1 1037 1 102 1 0 0 0 0 101 1 102 1 101 1 1037 1 1038 1 102 1",
    ),
]


@pytest.mark.parametrize(("op", "given", "wire", "reply"), EXCHANGES)
def test_each_way_in_and_out_spells_an_exchange_alike(op, given, wire, reply, tmp_path):
    data, bert = op.takes.spell(*given), faulty(home("bert"))
    assert protocol.request(7, op, data).decode() == f"7 {op} {wire}\n"
    replies = io.BytesIO()
    protocol.serve(offering(bert, OPS), io.BytesIO(protocol.request(7, op, data)), replies)
    assert replies.getvalue().decode().splitlines()[1] == f"7 ok {reply}".rstrip()
    shape = [op.takes.fields, op.gives.columns]
    assert host.reply(getattr(bert, op), shape, wire.split()) == f"ok {reply}"
    (right,) = LibrarySource(open_vocabulary(home("bert"))).expect(op, [data])
    assert right.payload.decode() == reply
    assert Data.of_input(op, data).raw == op.takes.join(op.takes.atoms(data)) == data
    for form in ("vectors-jsonl", "vectors-lines"):
        write_vectors(
            form, tmp_path / form, "bert", [Case(data, "", op=op, recorded=right.payload)]
        )
        (part,) = file_parts(str(tmp_path / form), ReadOptions())
        assert [(c.op, c.data, c.recorded) for c in part.cases()] == [(op, data, right.payload)]


@pytest.mark.parametrize(
    "line",
    ["decode_after 3 1 1 1", "decode_after 0", "encode_batch up 1 0", "encode_batch left 2 0"],
)
def test_a_malformed_request_gets_an_error(line):
    replies = io.BytesIO()
    protocol.serve(offering(faulty(small_gpt2()), OPS), io.BytesIO(f"1 {line}".encode()), replies)
    assert b"\n1 error expected" in replies.getvalue()


def test_any_id_may_stand_under_a_mask_of_0():
    assert BATCH.gives.from_wire(b"50256 0 -1 0 64 1") == b"0 0 0 0 64 1"


def test_a_character_counts_for_the_id_that_finishes_it():
    source = LibrarySource(open_vocabulary(small_gpt2()))
    ids = source.encode("a\ua66e b")
    asked = [AFTER.takes.spell(ids[:at], ids[at:]) for at in (1, 2, 3, 4)]
    texts = [answer.data.decode() for answer in source.expect(AFTER, asked)]
    assert texts == ["\ua66e b", "\ua66e b", "\ua66e b", " b"]
    assert not source.expect(AFTER, [AFTER.takes.spell(ids[:2], ids[4:])])[0].ok


def test_an_encode_batch_with_no_side_is_not_taken_for_the_operation():
    class Usual:
        def encode(self, text): ...
        def encode_batch(self, texts): ...

    class Padding(Usual):
        def encode_batch(self, texts, side): ...

    assert BATCH not in BorrowedTokenizer(Usual, "gpt2").ops
    assert BATCH in BorrowedTokenizer(Padding, "gpt2").ops


@pytest.mark.parametrize(
    "name", ["bert", *(pytest.param(n, marks=pytest.mark.slow) for n in ("gpt2", "t5", "mistral"))]
)
def test_the_reference_agrees_with_the_library(name):
    run = check(home(name), offering(faulty(home(name)), OPS), Level.STANDARD, CORPORA)
    assert not run.findings and run.verdicts["pass"] > 200


def test_a_mask_that_is_found_by_stripping_pads_is_shown_and_explained():
    bert = faulty(home("bert"))

    def encode_batch(texts, side):
        rows = [bert.encode_wrapped(text) for text in texts]
        width = max(map(len, rows))
        for row in rows:
            padding = [0] * (width - len(row))
            kept = row = padding + row if side == "left" else row + padding
            while kept[-1] == 0:
                kept = kept[:-1]
            yield [(n, int(at < len(kept))) for at, n in enumerate(row)]

    port, data = Functions({BATCH: encode_batch}), BATCH.takes.spell(["a", "a b"], "left")
    (right,) = LibrarySource(open_vocabulary(home("bert"))).expect(BATCH, [data])
    assert (right.ids[1:8:2], port.answer(BATCH, data).ids[1:8:2]) == ([0, 1, 1, 1], [1, 1, 1, 1])
    (finding,) = check(home("bert"), port, Level.QUICK, ["batches"]).findings
    assert finding.causes == ["mask-by-stripping-pads=0"]
    assert "in its mask" in dict(evidence.observed(finding, 100))["differs"]
    words = finding.reproduce[1 : finding.reproduce.index("--op") + 2]
    shown = CliRunner().invoke(app, words)
    assert "-:0 101:1 102:1" in shown.output, shlex.join(words)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cause", ["input-trimmed", "bom-stripped-on-decode", "stream=nothing:lost"]
)
def test_a_mistake_of_another_operation_is_not_blamed_on_these(cause):
    spec = small_gpt2()
    port = offering(faulty(spec, Choice.parse(cause)), OPS)
    run = check(spec, port, Level.QUICK, ["adversarial", "decoding", *CORPORA])
    assert len(run.findings) == 1 and run.findings[0].op not in (AFTER, BATCH)


@pytest.mark.slow
def test_the_stream_of_tokenizers_sends_an_unfinished_prompt_again():
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    library = Tokenizer.from_file(str(open_vocabulary(Spec("gpt2")).files("tokenizer.json")[0]))

    def decode_after(prompt, ids):
        stream = DecodeStream(ids=prompt, skip_special_tokens=False)
        # It has no way to flush, so a full stop is sent last.
        return "".join(stream.step(library, n) or "" for n in [*ids, 13])[:-1]

    run = check(Spec("gpt2"), Functions({AFTER: decode_after}), Level.QUICK, ["after-prompt"])
    assert named(run) == {"unfinished-prompt-sent-again"}
