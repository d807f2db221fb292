"""The git address that this copy of tokconform can be installed from again."""

import json
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

SCP_STYLE = re.compile(r"(?:[^@/]+@)?([^:/]+):/?(?!/)(.+)")  # git@HOST:PATH


class Origin(NamedTuple):
    address: str = ""  # as pip spells it, and safe to commit; empty if there is none
    commit: str = ""
    unpushed: bool = False  # the clone knows no branch at that address that holds the commit


def installed_from() -> Origin:
    """pip records the address or the folder that it installed from."""
    try:
        record = json.loads(metadata.distribution("tokconform").read_text("direct_url.json") or "")
        url = record["url"].removeprefix("git+")
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        return Origin()
    vcs, subdirectory = record.get("vcs_info", {}), record.get("subdirectory", "")
    commit = vcs.get("commit_id", "") if vcs.get("vcs") == "git" else ""
    if not url.startswith("file:"):
        return Origin(commit and _address(url, commit, subdirectory), commit)
    clone = Path(unquote(urlsplit(url).path), subdirectory)
    # An unpacked archive may lie inside the clone of some other project.
    if not _git(clone, "ls-files", "pyproject.toml"):
        return Origin()
    if not (commit or record.get("dir_info", {}).get("editable")):
        # The clone may have moved on since this file was installed.
        commit = _git(clone, "rev-parse", f"HEAD@{{{int(Path(__file__).stat().st_mtime)}}}")
    return _of_clone(clone, commit or _git(clone, "rev-parse", "HEAD"))


def _of_clone(clone: Path, commit: str) -> Origin:
    """The best remote is one that has the commit, and of several `origin`."""
    subdirectory = _git(clone, "rev-parse", "--show-prefix").rstrip("/")
    found = []
    for remote in sorted(_git(clone, "remote").split(), key=lambda name: name != "origin"):
        url = _git(clone, "config", f"remote.{remote}.url")
        if address := commit and _address(_without_ssh(url), commit, subdirectory):
            branches = _git(clone, "for-each-ref", "--contains", commit, f"refs/remotes/{remote}/")
            found.append(Origin(address, commit, unpushed=not branches))
    return min(found, key=lambda origin: origin.unpushed, default=Origin("", commit))


def _without_ssh(url: str) -> str:
    """A CI runner has no SSH key, and the common hosts serve the same path by HTTPS."""
    if url.startswith("ssh://"):
        return f"https://{urlsplit(url).hostname}{urlsplit(url).path}"
    scp_style = "://" not in url and SCP_STYLE.fullmatch(url)
    return f"https://{scp_style[1]}/{scp_style[2]}" if scp_style else url


def _address(remote: str, commit: str, subdirectory: str) -> str:
    url = urlsplit(remote)
    if url.scheme not in ("https", "http", "ssh", "git") or not url.hostname:
        return ""
    # Any other user name may be a token. So may the query, which is dropped too.
    user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
    address = f"git+{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}@{commit}"
    return f"{address}#subdirectory={subdirectory}" if subdirectory else address


def _git(clone: Path, *arguments: str) -> str:
    """What git prints, or nothing if it fails or is not installed."""
    try:
        done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
