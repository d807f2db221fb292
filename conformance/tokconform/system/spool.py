"""A list kept on disk, so that memory does not grow with the number of divergences."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self) -> None:
        # Unbuffered, so that a forked worker has nothing of it to flush.
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed by `close`
        self.ends = [0]

    def append(self, item: T) -> None:
        data = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
        end = self.file.seek(self.ends[-1]) + len(data)
        while data:
            data = data[self.file.write(data) :]
        self.ends.append(end)

    def __len__(self) -> int:
        return len(self.ends) - 1

    def __getitem__(self, index: int) -> T:
        self.file.seek(self.ends[index])
        item: T = pickle.loads(self.file.read(self.ends[index + 1] - self.ends[index]))
        return item

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def close(self) -> None:
        self.file.close()
