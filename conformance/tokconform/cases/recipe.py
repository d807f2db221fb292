"""How a built-in corpus is described: recipes, each of which makes one unit of work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from tokconform.cases.editions import EDITION
from tokconform.chat.conversation import Conversation, parse, spell
from tokconform.chat.shapes import Fit, Render, fitting
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route
from tokconform.vocabularies import Vocabulary
from tokref.normalize import SPACE_MARK

T = TypeVar("T")

# Packs stay short, so that a port's size limits do not hide what is in them.
PACK_BYTES = 1000


@dataclass(frozen=True, eq=False)
class Context:
    vocabulary: Vocabulary
    level: Level
    encode: Callable[[str], list[int]]  # for making decoding cases
    seed: int = 0
    examples: int = 0
    pack_bytes: int = PACK_BYTES
    render: Render | None = None  # the chat template, to which conversations are fitted
    edition: int = EDITION
    chat_options: bool = True  # the port says so

    def packed(self, items: Iterable[tuple[str, str]], hunts: str) -> Iterator[Case]:
        """Join many (name, text) pairs into few cases, each named after its first and last."""
        names: list[str] = []
        pack = bytearray()
        for name, text in items:
            if pack and len(pack) + len(text.encode()) > self.pack_bytes:
                yield Case(bytes(pack), f"{names[0]}..{names[-1]}", hunts)
                names, pack = [], bytearray()
            names.append(name)
            pack += text.encode()
        if pack:
            yield Case(bytes(pack), f"{names[0]}..{names[-1]}", hunts)

    def fitted(self, case: Case) -> Case:
        """A conversation, in the shapes that the template accepts."""
        return replace(case, data=spell(self._fit(parse(case.data))))

    def rendered(self, conversation: Conversation) -> str | None:
        """What the template makes of a conversation once it is fitted."""
        return self.render(self._fit(conversation)) if self.render else None

    @cached_property
    def _fit(self) -> Fit:
        return fitting(self.render) if self.render else lambda conversation: conversation

    @cached_property
    def surfaces(self) -> dict[int, bytes]:
        """Each ordinary token as it would stand in the input."""
        vocabulary = self.vocabulary
        added = {token.id for token in vocabulary.added}
        tokens = {n: data for n, data in vocabulary.tokens.items() if data and n not in added}
        if vocabulary.reference and vocabulary.reference.model.byte_level:
            return tokens
        mark = SPACE_MARK.encode()
        return {n: data.replace(mark, b" ") for n, data in tokens.items()}

    @cached_property
    def words(self) -> list[str]:
        """The tokens that are text by themselves."""
        texts = (data.decode(errors="replace") for data in self.surfaces.values())
        return [text for text in texts if "\ufffd" not in text] or ["a"]


@dataclass(frozen=True)
class Recipe:
    name: str  # unique within its corpus
    level: Level  # the lowest that runs it
    make: Callable[[], Iterable[Case]]
    route: Route = Route.TEXT
    ladder: bool = False  # ever longer inputs, each timed; a case's name starts with its family
    edition: int = 1  # the first that has it: see editions.py


def text_case(text: str, name: str, hunts: str, script: str = "") -> Case:
    return Case(text.encode(), name, hunts, script)


def chunked(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
