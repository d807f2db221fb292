import json
import re
import subprocess
import tomllib
from importlib import metadata
from types import SimpleNamespace

import pytest
import typer
import yaml
from typer.testing import CliRunner

from support import require
from tokconform import cli
from tokconform.cli import init
from tokconform.core.model import CheckError

LANGUAGES = ["c", "cpp", "fortran", "javascript", "python", "rust", "go", "java"]
WORKFLOW = ".github/workflows/tokconform.yml"
GIT = {"vcs": "git", "commit_id": "abc123"}


def run_init(language, folder):
    app = typer.Typer()
    app.command()(init.command)
    result = CliRunner().invoke(app, [language, "--dir", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def steps(folder):
    return yaml.safe_load((folder / WORKFLOW).read_text())["jobs"]["conformance"]["steps"]


def install_step(folder):
    return next(step for step in steps(folder) if step.get("name") == "Install tokconform")


@pytest.fixture
def installed_from(monkeypatch):
    def record(origin):
        text = json.dumps(origin) if isinstance(origin, dict) else origin
        copy = SimpleNamespace(read_text={"direct_url.json": text}.get)
        monkeypatch.setattr(metadata, "distribution", lambda name: copy)

    return record


def test_it_writes_four_files_and_the_next_steps(tmp_path):
    output = run_init("c", tmp_path / "new")
    files = contents(tmp_path / "new")
    assert set(files) == {"tokconform_adapter.c", "tokconform_test.c", "tokconform.toml", WORKFLOW}
    assert tomllib.loads(files["tokconform.toml"]) == {
        "format": 1,
        "vocabularies": ["gpt2"],
        "port": "./tokconform-adapter",
        "language": "c",
        "level": "standard",
        "baseline": "tokconform-baseline.toml",
    }
    assert "tokconform check --config tokconform.toml --strict\n" in output
    assert "tokconform check --update-baseline\n" in output


@pytest.mark.parametrize(
    ("alias", "language"),
    [("C++", "cpp"), ("js", "javascript"), ("Node", "javascript"), ("py", "python"), ("GO", "go")],
)
def test_other_spellings_give_the_same_files(alias, language, tmp_path):
    run_init(alias, tmp_path / "a")
    run_init(language, tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != {}


@pytest.mark.parametrize(
    ("language", "advice"),
    [
        ("pyhton", r"Did you mean python\?"),
        ("nodejs", "mean javascript"),
        ("zig", "'. Choose from"),
    ],
)
def test_an_unknown_language_gets_advice(language, advice, tmp_path):
    with pytest.raises(CheckError, match=advice):
        run_init(language, tmp_path)
    assert contents(tmp_path) == {}


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "tokconform.toml").write_text("mine")
    (tmp_path / "tokconform_adapter.py").symlink_to(tmp_path / "elsewhere")
    output = run_init("python", tmp_path)
    assert (tmp_path / "tokconform.toml").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()
    assert "Kept  tokconform.toml" in output
    assert "Kept  tokconform_adapter.py" in output
    assert f"Wrote {WORKFLOW}" in output
    assert 'port = "python3 tokconform_adapter.py"' in output


@pytest.mark.parametrize("obstacle", ["project", "project/.github"])
def test_a_file_in_place_of_a_folder_stops_it_before_it_writes(obstacle, tmp_path):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("mine")
    with pytest.raises(CheckError, match="is not a folder"):
        run_init("c", tmp_path / "project")
    assert contents(tmp_path) == {obstacle: "mine"}


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://example.org/a/b.git", "git+https://example.org/a/b.git@abc123"),
        ("https://me:secret@example.org:8443/b", "git+https://example.org:8443/b@abc123"),
        ("https://secret@example.org/b?token=secret", "git+https://example.org/b@abc123"),
        ("ssh://git:secret@example.org/b", "git+ssh://git@example.org/b@abc123"),
        ("https://example.org/${{x}}", "git+https://example.org/%24%7B%7Bx%7D%7D@abc123"),
    ],
)
def test_the_workflow_installs_this_commit(url, source, installed_from, tmp_path):
    installed_from({"url": url, "vcs_info": GIT})
    output = run_init("c", tmp_path)
    assert install_step(tmp_path)["env"] == {"TOKCONFORM_SOURCE": source}
    assert source in output
    assert "secret" not in output + str(install_step(tmp_path))


@pytest.mark.parametrize(
    "origin",
    [
        None,
        "not JSON",
        {"url": "file:///somewhere", "dir_info": {"editable": True}},
        {"url": "file://localhost/somewhere", "vcs_info": GIT},
        {"url": "https://example.org/t.whl", "archive_info": {}},
    ],
)
def test_without_a_git_address_the_workflow_has_a_place_for_one(origin, installed_from, tmp_path):
    installed_from(origin)
    output = run_init("c", tmp_path)
    number = int(re.search(rf"fill in line (\d+) of {WORKFLOW}:\n +TOKCONFORM_SOURCE:", output)[1])
    assert contents(tmp_path)[WORKFLOW].split("\n")[number - 1].strip() == 'TOKCONFORM_SOURCE: ""'
    assert install_step(tmp_path)["env"] == {"TOKCONFORM_SOURCE": ""}
    assert "vars." not in contents(tmp_path)[WORKFLOW]  # a fork's pull request sees none


def git(clone, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    command = [require("git"), "-C", clone, *identity, *arguments]
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture
def clone(installed_from, tmp_path):
    folder = tmp_path / "a clone"
    folder.mkdir()
    (folder / "pyproject.toml").touch()
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Begin")
    installed_from({"url": folder.as_uri(), "dir_info": {}})
    return folder


@pytest.mark.parametrize(
    "remote",
    [
        "https://me:secret@example.org/a/b.git",
        "git@example.org:a/b.git",
        "ssh://git@example.org:22/a/b.git",
    ],
)
def test_a_copy_from_a_clone_has_the_clones_address(remote, clone, tmp_path):
    source = f"git+https://example.org/a/b.git@{git(clone, 'rev-parse', 'HEAD')}"
    git(clone, "remote", "add", "fork", remote)
    assert "Push it first" in run_init("c", tmp_path / "early")
    git(clone, "remote", "add", "origin", "https://example.org/lacks-the-commit")
    git(clone, "update-ref", "refs/remotes/fork/main", "HEAD")
    git(clone, "commit", "--quiet", "--allow-empty", "--message", "After the install")
    output = run_init("c", tmp_path)
    assert install_step(tmp_path)["env"] == {"TOKCONFORM_SOURCE": source}
    assert source in output and "Push" not in output


def test_a_clone_of_a_local_folder_gives_only_the_commit(clone, tmp_path):
    git(clone, "remote", "add", "origin", str(tmp_path))
    assert f'HOST/PATH@{git(clone, "rev-parse", "HEAD")}"' in run_init("c", tmp_path)
    assert install_step(tmp_path)["env"] == {"TOKCONFORM_SOURCE": ""}


def test_another_projects_clone_gives_no_address(clone, installed_from, tmp_path):
    git(clone, "remote", "add", "origin", "https://example.org/other")
    (clone / "unpacked").mkdir()
    installed_from({"url": (clone / "unpacked").as_uri(), "dir_info": {}})
    assert "HOST/PATH@COMMIT" in run_init("c", tmp_path)


def test_the_go_test_joins_the_package_of_its_folder(tmp_path):
    (tmp_path / "a.go").write_text("//go:build ignore\n\npackage main\n")
    (tmp_path / "b_test.go").write_text("/*\npackage of mine\n*/\npackage bpe_test\n")
    run_init("go", tmp_path)
    assert "\npackage bpe\n" in contents(tmp_path)["tokconform_test.go"]


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        ("", 1, "::error::Write tokconform's address"),
        ("git+https://example.org/b", 0, "-m|pip|install|tokconform @ git+https://example.org/b|"),
    ],
)
def test_the_install_step_never_asks_for_a_bare_name(source, status, said, tmp_path):
    run_init("c", tmp_path)
    script = 'python() { printf "%s|" "$@"; }\n' + install_step(tmp_path)["run"]
    ran = subprocess.run(
        [require("bash"), "-ec", script],
        env={"TOKCONFORM_SOURCE": source},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == status
    assert ran.stdout.startswith(said)


def test_the_workflow_caches_vocabularies_and_always_keeps_the_report(tmp_path):
    run_init("python", tmp_path)
    actions = {step["uses"].partition("@")[0]: step for step in steps(tmp_path) if "uses" in step}
    for action in ("actions/cache/restore", "actions/cache/save"):
        cached = actions[action]["with"]["path"].split()
        assert cached == ["~/.cache/tokconform", "~/.cache/huggingface/hub"]  # and no token file
    assert actions["actions/cache/save"]["if"].startswith("always()")
    check = next(step for step in steps(tmp_path) if step.get("name") == "Check the tokenizer")
    assert check["run"] == "tokconform check --config tokconform.toml --strict"
    assert check["env"] == {"HF_TOKEN": "${{ secrets.HF_TOKEN }}"}
    upload = actions["actions/upload-artifact"]
    assert (upload["if"], upload["with"]["path"]) == ("always()", "tokconform-report/")


def test_the_workflow_caches_nothing_that_a_token_may_have_fetched(tmp_path):
    run_init("python", tmp_path)
    (job,) = yaml.safe_load((tmp_path / WORKFLOW).read_text())["jobs"].values()
    assert job["env"] == {"HAS_HF_TOKEN": "${{ secrets.HF_TOKEN != '' }}"}
    (save,) = (step for step in job["steps"] if "cache/save" in step.get("uses", ""))
    assert "env.HAS_HF_TOKEN == 'false'" in save["if"].split(" && ") and "||" not in save["if"]


@pytest.mark.parametrize("words", [["cobol"], ["c", "--sorce", "x"]])
def test_a_usage_error_writes_nothing(words, tmp_path):
    assert CliRunner().invoke(cli.app, ["init", *words, "--dir", str(tmp_path / "new")]).exit_code
    assert not list(tmp_path.iterdir())


def test_actionlint_accepts_every_workflow(installed_from, tmp_path):
    for language in LANGUAGES:
        run_init(language, tmp_path / language)
    installed_from({"url": "https://example.org/b", "vcs_info": GIT, "subdirectory": "sub"})
    assert "@abc123#subdirectory=sub" in run_init("c", tmp_path / "from-git")
    workflows = list(tmp_path.glob(f"*/{WORKFLOW}"))
    assert len(workflows) == len(LANGUAGES) + 1
    linted = subprocess.run([require("actionlint"), *workflows], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")
