import codecs
import json
import os
from array import array
from bisect import bisect_right
from functools import cache

import pytest
import tiktoken
import tokenizers

from support import vocab
from support.folders import chat_model
from support.format_samples import TEXTS, hub_document, library_ids, real, run, saved, tiny, written
from support.table_drivers import Driver
from tokconform.cli import listing
from tokconform.core.model import CheckError
from tokconform.system import exported
from tokref import VocabularyError, formats, unicode_export
from tokref.formats import ranks
from tokref.patterns import families
from tokref.unicode import ASCII, SCALARS

END = 0x110000
C_DRIVER = """
#include <stdio.h>
#include "table"
int main(void) {
    for (uint32_t code = 0; code <= 0x110000; code++)
        fwrite(&(uint32_t){unicode_classes(code)}, 4, 1, stdout);
    return UC_LETTER != 1 || unicode_classes(UINT32_MAX);
}
"""
FORTRAN_DRIVER = """
include "table"
program driver
  use unicode_tables
  integer :: code
  open (10, file="/dev/stdout", access="stream", action="write")
  do code = 0, 1114112
    write (10) unicode_classes(code)
  end do
  if (uc_letter /= 1 .or. unicode_classes(-1) /= 0) error stop
end program
"""
GO_DRIVER = """
package main
import ("encoding/binary"; "os")
func main() {
    var masks []uint32
    for code := rune(0); code <= 0x110000; code++ { masks = append(masks, unicodeClasses(code)) }
    binary.Write(os.Stdout, binary.LittleEndian, masks)
    if ucLetter != 1 || unicodeClasses(-1) != 0 { os.Exit(1) }
}
"""
RUST_DRIVER = """
mod table;
fn main() {
    let masks = (0..=0x110000).map(|code| char::from_u32(code).map_or(0, table::unicode_classes));
    let bytes: Vec<u8> = masks.flat_map(u32::to_le_bytes).collect();
    std::io::Write::write_all(&mut std::io::stdout(), &bytes).unwrap();
    assert_eq!(table::UC_LETTER, 1);
}
"""
DRIVERS = {
    "unicode-c": C_DRIVER,
    "unicode-fortran": FORTRAN_DRIVER,
    "unicode-go": GO_DRIVER,
    "unicode-rust": RUST_DRIVER,
}


def export(name, format_name, out, *options):
    return run("export", vocab(name), "--as", format_name, "--out", out, *options).output


def tables(tmp_path, name, *options):
    export(name, "unicode-json", tmp_path / "table.json", *options)
    return json.loads((tmp_path / "table.json").read_text())


def names_at(document, code):
    mask = document["masks"][bisect_right(document["starts"], code) - 1]
    return {found["name"] for found in document["classes"] if found["mask"] & mask}


@cache
def tiktoken_members(expression):
    """tiktoken drops the text that its pattern does not match."""
    every_byte = {bytes([n]): n for n in range(256)}
    only = tiktoken.Encoding("", pat_str=expression, mergeable_ranks=every_byte, special_tokens={})
    return bytes(only.encode_ordinary(every_scalar())).decode()


@cache
def every_scalar():
    return "".join(SCALARS)


def tiktoken_masks(classes):
    masks = array("I", bytes(4 * (END + 1)))
    for found in classes:
        for char in tiktoken_members(found["means"]):
            masks[ord(char)] |= found["mask"]
    return masks


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gpt2", "o200k_base"])
@pytest.mark.parametrize("format_name", unicode_export.WRITERS)
def test_every_code_point_has_tiktokens_classes(tmp_path, name, format_name):
    if name != "gpt2":  # its pattern is all that matters here
        small = saved(tmp_path, written(tiny(), "tiktoken"))
        name, options = str(small), ("--pattern", name)
    else:
        options = ()
    document = tables(tmp_path, name, *options)
    masks = array("I")
    if format_name == "unicode-json":
        stops = [*document["starts"][1:], END + 1]
        for start, stop, mask in zip(document["starts"], stops, document["masks"], strict=True):
            masks.extend([mask] * (stop - start))
    else:
        driver = Driver(format_name, DRIVERS[format_name], tmp_path)
        export(name, format_name, driver.table, *options)
        masks.frombytes(driver.output())
    assert masks.tobytes() == tiktoken_masks(document["classes"]).tobytes()


@pytest.mark.parametrize(
    "source", [families.GPT2, families.CL100K, families.KIMI, r"[一-龥é]+|é|(?i:k)|\\p|\PL\d|\w"]
)
def test_the_classes_tell_apart_all_that_the_pattern_does(source):
    tokenizer = ranks.assemble({"a": 0}, source, {})
    document = json.loads(unicode_export.as_json(unicode_export.tables(tokenizer)))
    owners = {}
    for kind in tokenizer.splitters[0].pattern.kinds:
        wide = kind - ASCII
        inner = [start for start in document["starts"][:-1] if chr(start) in wide]
        for code in [*wide.edges[::2], *inner]:
            assert owners.setdefault(frozenset(names_at(document, code)), id(kind)) == id(kind)


def test_tables_follow_each_patterns_unicode_version(tmp_path):
    plain = tables(tmp_path, "gpt2")
    assert (plain["format"], plain["patterns"][0]["unicode"]) == (1, "16.0")
    assert [found["name"] for found in plain["classes"]] == ["LETTER", "NUMBER", "SPACE"]
    assert names_at(plain, 0x88F) == set()
    assert names_at(tables(tmp_path, "gpt2", "--unicode", "17"), 0x88F) == {"LETTER"}
    assert names_at(tables(tmp_path, "smollm2"), 0x11DE0) == {"NUMBER_17_0"}
    with pytest.raises(VocabularyError, match="needs no table"):
        tables(tmp_path, "mistral-v1")


@pytest.mark.slow
def test_gpt2_in_each_library_that_has_a_format(tmp_path):
    expected = library_ids(json.dumps(hub_document("hub-gpt2")).encode())
    export("gpt2", "tokenizer.json", tmp_path / "tokenizer.json")
    assert library_ids((tmp_path / "tokenizer.json").read_bytes()) == expected

    export("gpt2", "vocab-merges", tmp_path / "pair")
    pair = tokenizers.ByteLevelBPETokenizer(
        str(tmp_path / "pair/vocab.json"), str(tmp_path / "pair/merges.txt")
    )
    pair.add_special_tokens(["<|endoftext|>"])
    assert [pair.encode(text).ids for text in TEXTS] == expected

    said = export("hub-gpt2", "tiktoken", tmp_path / "ranks")
    assert "no split pattern and no special tokens" in said and "pattern is: gpt2" in said
    assert (tmp_path / "ranks").read_bytes() == real("gpt2").source.paths[0].read_bytes()


@pytest.mark.slow
def test_cl100k_keeps_its_digits_and_special_ids_in_tokenizers(tmp_path):
    export("cl100k_base", "tokenizer.json", tmp_path / "out")
    encoding = tiktoken.get_encoding("cl100k_base")
    expected = [encoding.encode(text, allowed_special="all") for text in TEXTS]
    assert library_ids((tmp_path / "out").read_bytes()) == expected


def test_gguf_warns_that_llama_cpp_skips_the_normalizer(tmp_path):
    assert "llama.cpp itself applies no normalizer" in export("pythia", "gguf", tmp_path / "a")
    assert "normalizer" not in export("mistral-v1", "gguf", tmp_path / "b")


@pytest.mark.parametrize("format_name", ["vectors-jsonl", "vectors-lines", "vectors-llamacpp"])
def test_vectors_are_written_and_counted(tmp_path, format_name):
    source = saved(tmp_path, written(tiny(), "tokenizer.json"))
    said = export(str(source), format_name, tmp_path / "out")
    count = int(said.splitlines()[0].split()[-2].replace(",", ""))
    if format_name == "vectors-llamacpp":
        assert (tmp_path / "out.out").read_bytes().count(b"\n") == count > 100
        assert "Skipped" in said
    else:
        assert (tmp_path / "out").read_bytes().count(b"\n") - 1 == count > 100


@pytest.mark.parametrize(
    ("name", "format_name", "options", "message"),
    [
        ("gpt2", "ggfu", [], "Did you mean gguf"),
        ("gpt2", "gguf", ["--unicode", "15"], "Leave out --unicode"),
        ("gpt2", "unicode-c", ["--level", "full"], "Leave out --level"),
        ("pythia", "tiktoken", [], "cannot hold the normalizer"),
        ("mistral-v3", "gguf", [], "user-defined piece"),
        ("gpt2", "vocab-merges", [], "Name a folder"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, format_name, options, message):
    out = saved(tmp_path, b"old")
    with pytest.raises(CheckError, match=message):
        export(name, format_name, out, *options)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_neither_the_source_nor_a_folder_is_overwritten(tmp_path):
    source = saved(tmp_path, written(tiny(), "gguf"))
    with pytest.raises(CheckError, match="being read"):
        export(str(source), "gguf", source)
    with pytest.raises(CheckError, match="is a folder"):
        export(str(source), "gguf", tmp_path)


@pytest.mark.parametrize(
    ("format_name", "out", "mine"),
    [
        *((name, "mine", "mine") for name in ("tokenizer.json", "gguf", "unicode-c", "fixtures")),
        ("vectors-jsonl", "mine", "mine"),
        ("vectors-llamacpp", "mine", "mine.inp"),
        ("vectors-llamacpp", "mine.inp", "mine.out"),
        ("vocab-merges", ".", "merges.txt"),
    ],
)
def test_a_file_that_is_no_export_is_never_replaced(tmp_path, format_name, out, mine):
    source = saved(tmp_path, written(tiny(), "tokenizer.json"))
    cases = b'{"tokconform": "cases", "format": 1}\n{"name": "mine", "text": "a"}\n'
    kept = saved(tmp_path, cases, mine)
    with pytest.raises(CheckError, match="not known to be an earlier export"):
        export(str(source), format_name, tmp_path / out)
    assert kept.read_bytes() == cases and set(tmp_path.iterdir()) == {source, kept}


def test_line_vectors_of_the_users_own_are_no_export(tmp_path):
    assert not exported.is_export(saved(tmp_path, b"tokconform-vectors 1 -\nencode 1 61 1 64\n"))


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    source = saved(tmp_path, written(tiny(), "tokenizer.json"))
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(CheckError, match="not known to be an earlier export"):
        export(str(source), "gguf", pipe)


def test_an_exported_vocabulary_can_be_exported_again(tmp_path, monkeypatch):
    first = saved(tmp_path, written(tiny(), "tokenizer.json"), "first")
    second = saved(tmp_path, written(tiny(merges=["a b"]), "tokenizer.json"), "second")
    out = saved(tmp_path, b"", "out")  # as mktemp leaves it
    export(str(first), "gguf", out)
    before = out.read_bytes()
    export(str(second), "gguf", out)
    assert out.read_bytes() != before
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "another machine"))
    assert "Wrote" in export(str(second), "gguf", out)
    out.write_bytes(out.read_bytes() + b"weights")
    with pytest.raises(CheckError, match="not known to be an earlier export"):
        export(str(second), "gguf", out)


@pytest.mark.parametrize(
    "format_name", [*unicode_export.WRITERS, "vectors-jsonl", "vectors-lines", "vectors-llamacpp"]
)
def test_tables_and_vectors_are_known_for_exports_on_any_machine(
    tmp_path, monkeypatch, format_name
):
    monkeypatch.setattr(exported, "remember", lambda path: None)
    monkeypatch.setattr(exported, "cache_dir", lambda: tmp_path)
    source = saved(tmp_path, written(tiny(), "tokenizer.json"))
    options = ["--op", "encode"] * format_name.startswith("vectors")
    for _ in range(2):
        assert "Wrote" in export(str(source), format_name, tmp_path / "out", *options)
        for path in tmp_path.glob("out*"):
            path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))


def test_the_list_of_formats_names_each_writer_and_placeholder(capsys):
    listing.command(listing.Kind.FORMATS)
    words = capsys.readouterr().out.replace(",", " ").split()
    assert {*formats.WRITERS, *formats.PLACEHOLDERS, "unicode-c", "vectors-jsonl"} <= set(words)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["vectors-jsonl", "--op", "chat"], "hold no conversations"),
        (["vectors-lines", "--op", "encode", "--op", "chat_text"], "hold no conversations"),
        (["vectors-llamacpp", "--op", "decode_plain"], "no vector to write"),
        (["tokenizer.json", "--level", "full"], "Leave out --level"),
        (["vocab.txt"], "cannot be written|no format"),
    ],
)
def test_a_usage_error_writes_nothing(words, said, tmp_path):
    model = chat_model(tmp_path / "model")
    with pytest.raises(CheckError, match=said):
        run("export", model, "--out", tmp_path / "new" / "file", "--as", *words)
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize(
    ("format_name", "out"), [("tokenizer.json", "vocab.json"), ("gguf", "config.json")]
)
def test_no_file_of_the_model_is_overwritten(format_name, out, tmp_path):
    before = {path: path.read_bytes() for path in chat_model(tmp_path).iterdir()}
    with pytest.raises(CheckError, match="a file of the model"):
        run("export", tmp_path, "--as", format_name, "--out", tmp_path / out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
