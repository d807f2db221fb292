"""Fetch a model's tokenizer from the Hugging Face hub: never its weights, and never code.

Only the files that a local folder may hold are fetched. Of a GGUF file only the header is fetched,
and it is saved as a GGUF with no tensors. Where a repository has several, name one as
`org/model/PATH`. On 408, 429 or 5xx, huggingface_hub asks up to five more times, after the wait
that the hub asks for.

If the hub stays out of reach, an earlier download is used, provided that the cache also holds the
hub's list of files and every file that is needed. Another program may have cached only a part of a
model, and then the status is 2. A cached file whose size is not the hub's is refused too.
"""

import glob
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from tokconform.core.model import CheckError
from tokconform.system.cached_files import cached, store, verified
from tokconform.system.storage import cache_dir, digest
from tokconform.vocabularies.folder import CONFIGURATION_FILES, TOKENIZER_CONFIG, VOCABULARY_FILES
from tokref import VocabularyError
from tokref.formats import foreign
from tokref.formats.files import MAX_BYTES
from tokref.formats.gguf.container import Container

ADDRESS = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?P<path>(?:/\w[\w.+-]*)*)/?(?:@(?P<revision>[\w./-]+))?"
)
SMALL_FILES = (*CONFIGURATION_FILES, *VOCABULARY_FILES)
NOT_A_VOCABULARY = re.compile(
    r"mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$"
)  # a projector; later shards
FIRST_RANGE = 4 << 20  # bytes of a GGUF file that are asked for; then four times as many, and so on
TENSOR_COUNT = slice(8, 16)  # in a GGUF header
HEADER, COMMIT = "vocabulary.gguf", "commit.txt"  # what is cached of a GGUF file
TIMEOUT = 30  # seconds of silence


class NoVocabulary(CheckError):
    """A repository, or the folder that was named in it, has no file that holds a vocabulary."""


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
        out_of_reach = response is None or _is_busy(response)
        if out_of_reach and (earlier := _earlier_copy(address)):
            return earlier
        raise CheckError(
            f"{address.repository} is not a local path, and could not be fetched from the Hugging "
            f"Face hub. {'The cache holds no copy that is known to be whole. ' * out_of_reach}"
            + _remedy(error, address)
        ) from None


def _fetch(address: Address) -> Path:
    from huggingface_hub import HfApi, hf_hub_download, snapshot_download
    from huggingface_hub.errors import RevisionResolutionError

    commit, sizes = _listing(address)
    try:
        path, wanted = _choose(address, sizes)
    except NoVocabulary:
        if (name := str(PurePosixPath(address.path, TOKENIZER_CONFIG))) in sizes:
            settings = hf_hub_download(address.repository, name, revision=commit)
            foreign.refuse_folder(Path(str(settings)).parent, address.repository)
        raise
    if not wanted:
        return _gguf_header(address, path, commit)
    patterns = [*map(glob.escape, wanted)]
    snapshot = snapshot_download(address.repository, revision=commit, allow_patterns=patterns)
    # This records the revision's commit, for a later run with no network.
    with suppress(OSError, RevisionResolutionError):
        HfApi().resolve_revision(address.repository, revision=address.revision)
    _check_sizes(address, Path(str(snapshot)), wanted)
    return Path(str(snapshot), path)


def _listing(address: Address) -> tuple[str, dict[str, int | None]]:
    """The commit and each file's size. `model_info` asks the same, but only once."""
    from huggingface_hub import constants, utils

    hub: Any = utils
    hub.validate_repo_id(address.repository)
    revision = quote(address.revision or constants.DEFAULT_REVISION, safe="")
    response = hub.http_backoff(
        "GET",
        f"{constants.ENDPOINT}/api/models/{address.repository}/revision/{revision}",
        params={"blobs": True},
        headers=hub.build_hf_headers(),
        timeout=TIMEOUT,
        retry_on_exceptions=(),  # with no network, an earlier copy serves at once
    )
    hub.hf_raise_for_status(response)
    info = response.json()
    return info["sha"], {file["rfilename"]: file.get("size") for file in info.get("siblings") or ()}


def _choose(address: Address, sizes: Mapping[str, int | None]) -> tuple[str, dict[str, int | None]]:
    """The path that is meant, and the files to download, with their sizes. A GGUF has none."""
    repository, path, _ = address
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
        return path, {}
    if (sizes.get(path) or 0) > MAX_BYTES:
        raise CheckError(
            f"{path} in {repository} is over {MAX_BYTES >> 20} MiB, the limit for a vocabulary. "
            "Is it a weights file? Name the repository alone."
        )
    return path, {name: size for name, size in sizes.items() if name in small or name == path}


def _check_sizes(address: Address, snapshot: Path, sizes: Mapping[str, int | None]) -> None:
    """The hub's cache is shared with other programs, so a file in it is not replaced."""
    for name, size in sizes.items():
        if size not in (None, found := (snapshot / name).stat().st_size):
            raise CheckError(
                f"{name} of {address.repository} has {found:,} bytes in the cache, and {size:,} on "
                f"the hub. Delete {(snapshot / name).resolve()}, so that it is fetched again."
            )


def _matches(path: PurePosixPath, *globs: str) -> bool:
    """As in a local folder, `*` does not reach into subfolders."""
    name = path.as_posix()
    return any(fnmatchcase(name, g) and name.count("/") == g.count("/") for g in globs)


def _only_gguf(address: Address, names: list[str], sizes: Mapping[str, object]) -> str:
    names = [name for name in names if not NOT_A_VOCABULARY.search(name)]
    where = "/".join(filter(None, address[:2]))
    if not names:
        raise NoVocabulary(f"{where} holds no vocabulary. {_elsewhere(sizes)}")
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


def _header_folder(address: Address) -> Path:
    from huggingface_hub import constants

    return cache_dir() / "hub" / digest(constants.ENDPOINT, *address)


def _gguf_header(address: Address, name: str, commit: str) -> Path:
    """The start of a GGUF file, saved as a whole GGUF file that has no tensors."""
    from huggingface_hub import hf_hub_url

    earlier = verified(_header_folder(address))
    if earlier and earlier[COMMIT].read_text() == commit:
        return earlier[HEADER]
    url = hf_hub_url(address.repository, name, revision=commit)
    size = FIRST_RANGE
    while True:
        data = _first_bytes(url, size)
        is_all = len(data) < size
        if not is_all:
            data[TENSOR_COUNT] = bytes(8)
        try:
            Container(bytes(data))
            break
        except VocabularyError as error:
            if is_all or size >= MAX_BYTES or not data.startswith(b"GGUF"):
                raise VocabularyError(f"{address.repository}/{name}: {error}") from None
        size *= 4
    return store(_header_folder(address), {HEADER: bytes(data), COMMIT: commit.encode()})[HEADER]


def files_in(address: Address, snapshot: Path) -> tuple[list[str], Callable[[str, int], bytes]]:
    """The names in the fetched folder on the hub, and a reader of any file's first bytes."""
    from huggingface_hub import get_cached_repo_tree, hf_hub_url

    repository, folder = address.repository, PurePosixPath(address.path)
    commit = snapshot.parts[-1 - len(folder.parts)]
    paths = (PurePosixPath(f.path) for f in get_cached_repo_tree(repository, revision=commit))

    def read(name: str, size: int) -> bytes:
        url = hf_hub_url(repository, str(folder / name), revision=commit)
        place = cache_dir() / "hub" / digest(url, size)
        try:
            files = cached(place, lambda: {"start": bytes(_first_bytes(url, size))})
        except Exception as error:  # each HTTP client has its own family of errors
            raise VocabularyError(f"it could not be fetched. {_remedy(error, address)}") from None
        return files["start"].read_bytes()

    return [path.name for path in paths if path.parent == folder], read


def _first_bytes(url: str, size: int) -> bytearray:
    from huggingface_hub import utils

    hub: Any = utils
    headers = {**hub.build_hf_headers(), "Range": f"bytes=0-{size - 1}"}
    data = bytearray()
    with hub.http_stream_backoff(
        "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT
    ) as response:
        hub.hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) >= size:  # a mirror may ignore the range
                break
    return data[:size]


def _earlier_copy(address: Address) -> Path | None:
    """Another program may have cached only some of the files, and those are not the model.

    So a copy serves only if the cache also holds the hub's list of its files.
    """
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    if header := verified(_header_folder(address)):
        return header[HEADER]
    repository, _, revision = address
    try:
        sizes = {
            file.path: file.size for file in get_cached_repo_tree(repository, revision=revision)
        }
        path, wanted = _choose(address, sizes)
        if not wanted:
            return None
        snapshot = snapshot_download(
            repository, revision=revision, allow_patterns=[], local_files_only=True
        )
        _check_sizes(address, Path(str(snapshot)), wanted)
    except (OSError, ValueError, CachedRepoTreeNotFoundError):  # something is missing
        return None
    return Path(str(snapshot), path)


def _response(error: BaseException | None) -> Any:
    """The hub's response behind an error, if it gave one."""
    while error and getattr(error, "response", None) is None:
        error = error.__cause__
    return getattr(error, "response", None)


def _is_busy(response: Any) -> bool:
    return bool(response.status_code == 429 or response.status_code >= 500)


def _remedy(error: Exception, address: Address) -> str:
    from huggingface_hub import errors

    response = _response(error)
    if response is not None and response.status_code == 429:
        return "The hub limits how often it is asked (429). Try again later, or set HF_TOKEN."
    if response is not None and _is_busy(response):
        return f"The hub is failing ({response.status_code}). Try again later."
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set: run once without it, or give a local path."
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
