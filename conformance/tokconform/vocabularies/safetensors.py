"""The shapes of a model's tensors, from the headers of its safetensors files. No weight is read."""

from collections.abc import Callable, Iterator
from fnmatch import filter as matching
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from tokconform.vocabularies import hub
from tokconform.vocabularies.folder import naming
from tokref import VocabularyError
from tokref.formats.files import LFS_POINTER

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
LENGTH_BYTES = 8  # a file begins with the length of its JSON header
MOST_HEADER_BYTES = 100_000_000  # the format's own limit, which serves for an index too

T = TypeVar("T")
Shapes = dict[str, list[int]]  # by the tensor's name


class _Tensor(msgspec.Struct):
    shape: list[int]


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def headers(
    model: str, folder: Path, is_wanted: Callable[[str], object]
) -> Iterator[tuple[str, Shapes]]:
    """Each file that transformers would load, by name. Of shards, those with a wanted tensor."""
    names, fetch = [path.name for path in folder.iterdir()], None
    if not Path(model).expanduser().exists() and (address := hub.Address.parse(model)):
        names, fetch = hub.files_in(address, folder)

    def read(name: str, size: int) -> bytes:
        """Up to so many of a file's first bytes. Another program may have downloaded all of it."""
        is_here = (folder / name).exists()
        return _first_bytes(folder / name, size) if is_here or not fetch else fetch(name, size)

    chosen = [SINGLE] if SINGLE in names else sorted(matching(names, "*.safetensors"))
    if chosen and SINGLE not in names and INDEX in names:
        with naming(Path(INDEX)):
            shards = _decoded(read(INDEX, MOST_HEADER_BYTES), _Index).weight_map
            wanted = {file for tensor, file in shards.items() if is_wanted(tensor)}
            if absent := wanted.difference(names):
                raise VocabularyError(f"it lists {min(absent)}, which is not there.")
        chosen = sorted(wanted) or chosen
    for name in chosen:
        with naming(Path(name)):
            yield name, _shapes(partial(read, name))


def _shapes(read: Callable[[int], bytes]) -> Shapes:
    start = read(len(LFS_POINTER))
    if start == LFS_POINTER.encode():
        raise VocabularyError("it is a Git LFS pointer, not the file. Run `git lfs pull`.")
    length = int.from_bytes(start[:LENGTH_BYTES], "little")
    if length > MOST_HEADER_BYTES:
        raise VocabularyError("it does not begin as a safetensors file does.")
    tensors = _decoded(read(LENGTH_BYTES + length)[LENGTH_BYTES:], dict[str, msgspec.Raw])
    tensors.pop("__metadata__", None)
    return {name: _decoded(bytes(entry), _Tensor).shape for name, entry in tensors.items()}


def _decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise VocabularyError(f"its list of tensors cannot be read: {error}.") from None


def _first_bytes(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise VocabularyError(f"{error.strerror}.") from None
