"""The part of the user's texts that goes through the port's other encoding operations too."""

import re
from dataclasses import dataclass, field

from tokconform.core.model import Case
from tokconform.core.operations import Route
from tokconform.corpus_files import FilePart

# Baselines list these cases by their places, so the sample must stay as it is.
FIRST_TEXTS = 200  # of a corpus, which are all taken
ONE_IN = 16  # of the rest


@dataclass
class TextSample:
    """A unit of work: some texts of a file's part, and each one that holds an added token."""

    part: FilePart
    opens_corpus: bool
    added_tokens: tuple[bytes, ...]
    route: Route = Route.OTHER_TEXT
    skipped: dict[str, int] = field(default_factory=dict)  # the part itself counts these
    corpus: str = field(init=False)
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.corpus, self.key = self.part.corpus, f"{self.part.key}+sample"

    def cases(self) -> list[Case]:
        first = FIRST_TEXTS if self.opens_corpus else 0
        added = re.compile(b"|".join(map(re.escape, self.added_tokens)) or b"(?!)")
        return [
            case
            for place, case in enumerate(self.part.cases())
            if case.op is None and (place < first or place % ONE_IN == 0 or added.search(case.data))
        ]
