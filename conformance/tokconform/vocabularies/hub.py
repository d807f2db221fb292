"""Fetch a model's tokenizer from the Hugging Face hub: never its weights, and never code."""

import glob
import re
import sys
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from time import sleep
from typing import Any, NamedTuple, TypeVar

from tokconform.core.model import CheckError
from tokconform.system.storage import cache_dir, digest, write_atomically
from tokconform.vocabularies.folder import CONFIGURATION_FILES, VOCABULARY_FILES
from tokref import VocabularyError
from tokref.formats.files import MAX_BYTES
from tokref.formats.gguf.container import Container

T = TypeVar("T")

ADDRESS = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?P<path>(?:/\w[\w.+-]*)*)/?(?:@(?P<revision>[\w./-]+))?"
)
SMALL_FILES = (*CONFIGURATION_FILES, *VOCABULARY_FILES)
NOT_A_VOCABULARY = re.compile(
    r"mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$"
)  # a projector; later shards
FIRST_RANGE = 4 << 20  # bytes of a GGUF file that are asked for; then four times as many, and so on
TENSOR_COUNT = slice(8, 16)  # in a GGUF header
ATTEMPTS = 5
FIRST_WAIT = 1.0  # seconds before a second attempt, unless the hub says; it doubles each time
LONGEST_WAIT = 300  # seconds, which is the window of the hub's rate limits
TIMEOUT = 30  # seconds of silence


class Address(NamedTuple):
    repository: str
    path: str = ""  # a file or folder within it
    revision: str | None = None

    @classmethod
    def parse(cls, name: str) -> "Address | None":
        found = ADDRESS.fullmatch(name)
        return cls(found["repository"], found["path"][1:], found["revision"]) if found else None


def fetch(address: Address) -> Path:
    """The local copy of the folder or file. If the hub is out of reach, an earlier copy serves."""
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            return _fetch(address)
    except (CheckError, VocabularyError):
        raise
    except Exception as error:  # each HTTP client has its own family of errors
        response = _response(error)
        if (response is None or _is_busy(response)) and (earlier := _earlier_copy(address)):
            return earlier
        raise CheckError(
            f"{address.repository} is not a local path, and could not be fetched from the Hugging "
            f"Face hub. {_remedy(error, address)}"
        ) from None


def _fetch(address: Address) -> Path:
    from huggingface_hub import HfApi, snapshot_download

    repository, path, revision = address
    info = _retrying(
        lambda: HfApi().model_info(
            repository, revision=revision, files_metadata=True, timeout=TIMEOUT
        )
    )
    sizes = {file.rfilename: file.size for file in info.siblings or ()}
    folder = PurePosixPath(path).parent if path in sizes else PurePosixPath(path)
    within = {
        name: PurePosixPath(name).relative_to(folder)
        for name in sizes
        if PurePosixPath(name).is_relative_to(folder)
    }
    if not within:
        raise CheckError(f"{repository} has no file or folder {path!r}. {_elsewhere(sizes)}")
    small = [
        n for n in within if _matches(within[n], *SMALL_FILES) and (sizes[n] or 0) <= MAX_BYTES
    ]
    if path not in sizes and all(_matches(within[n], *CONFIGURATION_FILES) for n in small):
        path = _only_gguf(address, [n for n in within if _matches(within[n], "*.gguf")], sizes)
    if path.endswith(".gguf") and path in sizes:
        return _gguf_header(address, path, str(info.sha))
    if (sizes.get(path) or 0) > MAX_BYTES:
        raise CheckError(
            f"{path} in {repository} is over {MAX_BYTES >> 20} MiB, the limit for a vocabulary. "
            "Is it a weights file? Name the repository alone."
        )
    wanted = [glob.escape(name) for name in sizes if name in small or name == path]
    snapshot = _retrying(
        lambda: snapshot_download(repository, revision=revision, allow_patterns=wanted)
    )
    return Path(str(snapshot), path)


def _matches(path: PurePosixPath, *globs: str) -> bool:
    """As in a local folder, `*` does not reach into subfolders."""
    name = path.as_posix()
    return any(fnmatchcase(name, g) and name.count("/") == g.count("/") for g in globs)


def _only_gguf(address: Address, names: list[str], sizes: Mapping[str, object]) -> str:
    names = [name for name in names if not NOT_A_VOCABULARY.search(name)]
    where = "/".join(filter(None, address[:2]))
    if not names:
        raise CheckError(f"{where} holds no vocabulary. {_elsewhere(sizes)}")
    if len(names) > 1:
        raise CheckError(
            f"{where} holds several vocabularies ({', '.join(names[:5])}). Name one, such as "
            f"{address.repository}/{names[0]}. Only its header will be downloaded."
        )
    return names[0]


def _elsewhere(sizes: Mapping[str, object]) -> str:
    globs = (*VOCABULARY_FILES, "*.gguf")
    found = [name for name in sizes if _matches(PurePosixPath(PurePosixPath(name).name), *globs)]
    if not found:
        return "If it is an adapter or a fine-tuned model, name the model that it is based on."
    return f"Add the file or its folder to the name. There is: {', '.join(found[:5])}."


def _header_path(address: Address) -> Path:
    return cache_dir() / "hub" / digest(*address) / "vocabulary.gguf"


def _gguf_header(address: Address, name: str, commit: str) -> Path:
    """The start of a GGUF file, saved as a whole GGUF file that has no tensors."""
    from huggingface_hub import hf_hub_url

    path = _header_path(address)
    stamp = path.with_name("commit.txt")
    if path.is_file() and stamp.is_file() and stamp.read_text() == commit:
        return path
    url = hf_hub_url(address.repository, name, revision=commit)
    size = FIRST_RANGE
    while True:
        data = _retrying(lambda: _first_bytes(url, size))  # noqa: B023 - it is called at once
        if len(data) < size:
            break  # that is all of it
        data[TENSOR_COUNT] = bytes(8)
        try:
            Container(bytes(data))
            break
        except VocabularyError as error:
            if size >= MAX_BYTES or not data.startswith(b"GGUF"):
                raise VocabularyError(f"{address.repository}/{name}: {error}") from None
        size *= 4
    write_atomically(path, bytes(data))
    write_atomically(stamp, commit)
    return path


def _first_bytes(url: str, size: int) -> bytearray:
    from huggingface_hub import utils

    hub: Any = utils
    headers = {**hub.build_hf_headers(), "Range": f"bytes=0-{size - 1}"}
    data = bytearray()
    with hub.get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT
    ) as response:
        hub.hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) >= size:  # a mirror may ignore the range
                break
    return data[:size]


def _earlier_copy(address: Address) -> Path | None:
    from huggingface_hub import snapshot_download

    if _header_path(address).is_file():
        return _header_path(address)
    try:
        snapshot = snapshot_download(
            address.repository, revision=address.revision, allow_patterns=[], local_files_only=True
        )
    except (OSError, ValueError):
        return None
    path = Path(str(snapshot), address.path)
    return path if path.exists() else None


def _retrying(request: Callable[[], T]) -> T:
    for attempt in range(ATTEMPTS - 1):
        try:
            return request()
        except Exception as error:
            response = _response(error)
            if response is None or not _is_busy(response):
                raise
            asked = _wait_asked(response)
            wait = FIRST_WAIT * 2**attempt if asked is None else asked
            if wait > LONGEST_WAIT:
                raise
            print(f"The hub answers {response.status_code}; waiting {wait:g} s.", file=sys.stderr)
            sleep(wait)
    return request()


def _response(error: BaseException | None) -> Any:
    """The hub's response behind an error, if it gave one."""
    while error and getattr(error, "response", None) is None:
        error = error.__cause__
    return getattr(error, "response", None)


def _is_busy(response: Any) -> bool:
    return bool(response.status_code == 429 or response.status_code >= 500)


def _wait_asked(response: Any) -> int | None:
    """The seconds in Retry-After, or in a RateLimit such as `"api";r=0;t=55`."""
    found = re.fullmatch(r"\s*(\d+)\s*", response.headers.get("Retry-After", ""))
    found = found or re.search(r"\br=0;\s*t=(\d+)", response.headers.get("RateLimit", ""))
    return int(found[1]) if found else None


def _remedy(error: Exception, address: Address) -> str:
    from huggingface_hub import errors

    response = _response(error)
    if response is not None and response.status_code == 429:
        return "The hub limits how often it is asked (429). Try again later, or set HF_TOKEN."
    if response is not None and _is_busy(response):
        return f"The hub is failing ({response.status_code}). Try again later."
    if isinstance(error, errors.GatedRepoError):
        return "It is gated: accept its terms on the hub, and set HF_TOKEN."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"It has no revision {address.revision}."
    if isinstance(error, errors.HFValidationError) or (
        response is not None and response.status_code in (401, 403, 404)
    ):
        return "Check the spelling; a private model needs HF_TOKEN."
    line = next(filter(None, map(str.strip, str(error).splitlines())), "")[:200].rstrip(".")
    return f"{type(error).__name__}: {line}. Check the network, or give a local path."
