"""The comparison of two vocabularies that `diff-vocab` prints, and that `lint --base` judges."""

from collections.abc import Callable, Container, Iterable

from tokconform.vocabularies import download
from tokconform.vocabularies.difference import Difference, compare
from tokconform.vocabularies.evidence import Evidence, search
from tokconform.vocabularies.metadata import compare_metadata, metadata_of
from tokconform.vocabularies.resolve import Spec, open_vocabulary
from tokconform.vocabularies.vocabulary import Vocabulary
from tokref.formats.files import NeedsPattern


class Comparison:
    """The differences between the original, A, and the copy, B, by aspect."""

    def __init__(self, a: Vocabulary, b: Vocabulary) -> None:
        self.a, self.b = (side.require_reference(f"Comparing {side.name}") for side in (a, b))
        self.metadata = stated_a, stated_b = metadata_of(a), metadata_of(b)
        self.of_tokenizers = compare(self.a, self.b)
        self.of_metadata = compare_metadata(stated_a, stated_b) if stated_a and stated_b else {}

    def leave_out(self, aspect: str, tokens: Container[str]) -> None:
        """Forget the differences of this aspect that concern only these tokens."""
        kept = []
        for found in self.of_tokenizers.get(aspect, ()):
            if len(found.tokens) != len(found.examples):  # it does not list them one by one
                kept.append(found)
            elif rest := [n for n, token in enumerate(found.tokens) if token not in tokens]:
                summary = f"{len(rest):,} {found.summary.partition(' ')[2]}"
                examples = [found.examples[n] for n in rest]
                kept.append(Difference(summary, examples, [found.tokens[n] for n in rest]))
        self.of_tokenizers[aspect] = kept

    def evidence(
        self,
        aspect: str,
        counts: Callable[[str], bool] = lambda text: True,
        likely: Iterable[str] = (),
    ) -> Evidence | None:
        return search(self.a, self.b, aspect, self.of_tokenizers[aspect], counts, likely)


def open_side(name: str, pattern: str | None, authority: str | None = None) -> Vocabulary:
    """`pattern` serves both sides, so it must not displace one that a side has of its own."""
    own, patterned = (Spec(name, given, authority=authority) for given in (None, pattern))
    try:
        vocabulary = open_vocabulary(own)
    except NeedsPattern:
        if not pattern:
            raise
        return open_vocabulary(patterned)
    only_implied = ("tiktoken", "llmc", "vocab-merges")
    implies = vocabulary.source and vocabulary.source.format in only_implied
    return open_vocabulary(patterned) if implies and name not in download.ENCODINGS else vocabulary
