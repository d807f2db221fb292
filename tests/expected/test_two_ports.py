"""--against-port: two ports are compared with each other, and neither is blamed."""

import shlex

import pytest
import tokenizers

import tokconform
from support import serving
from support import tokconform as command
from support.chat_model import write_model
from tokconform.core.model import CheckError, Verdict
from tokconform.core.operations import Op
from tokconform.report.model import Side
from tokconform.targets.python import host_command

LOSES_BOM, LOSES_NUL = "bom-stripped", "nul-dropped"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"), template=None)


def served(model, *faults):
    return serving(str(model), *(f"--fault={fault}" for fault in faults))


def compared(model, port, other, **options):
    named = {"port": port} if isinstance(port, str) else {"python": port}
    return tokconform.check(
        model, against_port=other, level="quick", corpus="adversarial", **named, **options
    )


def sides(report):
    return {(f.authority_sides_with, *f.causes) for f in report.runs[0].findings}


@pytest.mark.slow
def test_a_bug_that_both_share_is_no_difference_and_agreeing_is_not_conforming(model, tmp_path):
    port = served(model, LOSES_BOM)
    words = ["--port", port, "--against-port", port, "--level", "quick", "--corpus", "adversarial"]
    done = command("check", model, *words, "--jobs", "1", cwd=tmp_path)
    assert done.returncode == 0 and "Conforms" not in done.stdout


@pytest.mark.slow
def test_each_difference_says_which_side_the_authority_takes(model, tmp_path):
    words = ["--port", served(model, LOSES_BOM), "--against-port", served(model, LOSES_NUL)]
    done = command(
        "check", model, *words, "--level", "quick", "--corpus", "adversarial", cwd=tmp_path
    )
    assert done.returncode == 1
    assert f"differs[{LOSES_BOM}]" in done.stdout and f"differs[{LOSES_NUL}]" in done.stdout
    assert "tokenizers sides with the other port" in done.stdout
    assert "tokenizers sides with the port" in done.stdout
    assert not any(word in done.stdout for word in ("error[", "Diverges", "expected"))


@pytest.mark.slow
def test_only_the_bug_that_is_not_shared_is_named(model, tmp_path):
    old, new = served(model, LOSES_BOM, LOSES_NUL), served(model, LOSES_BOM)
    baseline = tmp_path / "baseline.toml"
    report = compared(model, new, old, baseline=baseline, update_baseline=True)
    assert sides(report) == {(Side.PORT, LOSES_NUL)}
    assert compared(model, new, old, baseline=baseline).status == 0


def test_only_common_operations_are_compared_and_an_error_is_a_difference(model, tmp_path):
    (module := tmp_path / "old.py").write_text(
        "import tokenizers\n"
        f"inner = tokenizers.Tokenizer.from_file({str(model / 'tokenizer.json')!r})\n"
        "class Old:\n"
        "    def encode_special(self, text):\n"
        "        assert '\\t' not in text\n"
        "        return inner.encode(text, add_special_tokens=False).ids\n"
    )
    other = shlex.join(host_command(f"{module}:Old", "", None))
    report = compared(model, tokenizers.Tokenizer.from_file(str(model / "tokenizer.json")), other)
    (run,) = report.runs
    (finding,) = run.findings
    assert run.operations == [Op.ENCODE_SPECIAL] and run.verdicts[Verdict.PASS] > 100
    assert (finding.input.raw, finding.authority_sides_with) == (b"\t", Side.PORT)
    assert finding.expected is None and finding.got


def test_mistakes_in_wiring_name_the_port_that_has_them(model):
    with pytest.raises(CheckError, match="--against-port: The port could not be started"):
        compared(model, lambda text: [], "no-such-program")
    with pytest.raises(CheckError, match="add --port"):
        tokconform.check(model, against_port="cat")
