r"""The answers of tokenizers 1.x, and inputs on which they are not those of 0.23.

tokenizers 1.0 is a rewrite. A port may follow either release, on a file of either format, but must
follow the same one throughout a vocabulary and its probes. Compared with 0.23.3, in 1.0.1:

- `BertPreTokenizer`, and a `Punctuation` that isolates or removes, follow Unicode 16.0 instead of
  8.0.
- The normal forms follow 17.0 instead of 9.0, in `BertNormalizer` too.
- `Digits` and `Lowercase` follow 18.0 instead of 17.0.
- A `single_word` token must not touch letters of 18.0, or marks, digits and connectors of 8.0,
  instead of `\w` of 16.0.
- A match that `single_word` turns down is searched for other tokens, instead of being passed over.
- White space that `rstrip` swallowed can no longer match another token.
- `Metaspace` with `first` prepends to the first segment, instead of to what came from offset 0.
- A byte-level model is decoded as bytes whatever the file's decoder, and the added token `café`
  decodes correctly.
- A special token that normalizing changes is skipped with the other special tokens, instead of
  being kept.
- A `RobertaProcessing` that lacks a flag is RoBERTa's template, instead of BERT's.
- `Replace` of the empty string does nothing, instead of matching everywhere.

A check first asks the port a few inputs on which the two differ, and a note says which release it
follows. A port that sides with both, or with neither, is judged by the release that saves the
file's format: 0.23 for 1.0, and 1.x for 2.0. `export` gives that release's answers, and `explain`
shows both where they differ. The port has no choice under `--unicode`, under
`--authority transformers`, or with a baseline from before edition 3.

The two cannot be installed side by side, and transformers needs 0.23. So 0.23 is asked, and its
answer is changed only where the reference gives that same answer as 0.23 and another as 1.x. Tests
compare the result with the real 1.0.1. For a file that the reference cannot follow, 0.23 alone
judges. 1.x matches patterns with `fancy-regex` set to imitate Oniguruma, and the reference knows of
no difference that this leaves.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from tokconform.core.model import Answer
from tokconform.core.operations import Op, spell_ids
from tokconform.expected.library import LibrarySource
from tokconform.expected.source import Source
from tokconform.targets.base import as_target
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, tokenizers_1, unicode
from tokref.normalize import Lowercase, NormalForm
from tokref.split import Split
from tokref.unicode import CharSet, forms

NAMES = {False: "tokenizers 0.23", True: "tokenizers 1.x"}
CHARACTERS_TRIED = 40  # of each table that differs
TOKENS_TRIED = 20  # of each kind of added token
MOST_DISPUTES = 8  # of each kind, so that a slow port is not kept long
# A character is put beside each class that a stage might join it to, and before marks to reorder.
SETTING = "a{0}a {0}{0} 1{0}1.{0}'s a{0}\u0334\u0301"
# Texts whose start a normalizer or an earlier cut may delete or expand.
MOVED_STARTS = (" a", "  a b", "\ta", "\0a", "\u200ba", "\ufb01 a", "\u0301a", ".a", "1 a", "\xbda")


class Tokenizers1Source(LibrarySource):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        assert vocabulary.reference and vocabulary.before_1 and vocabulary.before_1.reference
        self.name = self.cache_key = NAMES[True]
        self.earlier = LibrarySource(vocabulary.before_1)
        self.old, self.new = map(as_target, (vocabulary.before_1.reference, vocabulary.reference))

    def answers(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        answers = zip(inputs, self.earlier.answers(op, inputs), strict=True)
        return [self._changed(op, data, answer) for data, answer in answers]

    def _changed(self, op: Op, data: bytes, earlier: Answer) -> Answer:
        later = self.new.answer(op, data)
        if later.ok and later != earlier == self.old.answer(op, data):
            return later
        return earlier


class Dispute(NamedTuple):
    op: Op
    data: bytes
    earlier: Answer  # as 0.23 gives it
    later: Answer


def disputes(later: Vocabulary, ops: Sequence[Op]) -> list[Dispute]:
    """A few inputs for each way in which the two differ on a vocabulary, opened as 1.x runs it."""
    assert later.reference and later.before_1 and later.before_1.reference
    old, new = later.before_1.reference, later.reference
    encodings = [op for op in ops if op.takes_text and op.gives_ids][-1:]
    decodings = [op for op in ops if op.takes_ids]
    kinds = [
        *product(encodings, ([text.encode() for text in texts] for texts in _texts(old, new))),
        *product(decodings, [[spell_ids(ids) for ids in _id_lists(old, new)]]),
    ]
    if Op.ENCODE_PAIR in ops:
        kinds.append((Op.ENCODE_PAIR, [Op.ENCODE_PAIR.takes.spell("a", "b", 0)]))
    source = Tokenizers1Source(later)
    one, other, sources = source.old, source.new, (source.earlier, source)
    found = []
    for op, inputs in kinds:
        differing = [data for data in inputs if one.answer(op, data) != other.answer(op, data)]
        found += _confirmed(op, _spread(differing, MOST_DISPUTES), sources)
    return found


def _confirmed(op: Op, inputs: list[bytes], sources: Sequence[Source]) -> list[Dispute]:
    rows = zip(inputs, *(source.expect(op, inputs) for source in sources), strict=True)
    return [Dispute(op, data, a, b) for data, a, b in rows if a.ok and b.ok and a != b]


def _spread(items: Sequence[bytes], count: int) -> list[bytes]:
    return list(items[:: len(items) // count + 1])


def _some(characters: Iterable[str]) -> list[str]:
    listed = list(characters)
    return listed[:: len(listed) // CHARACTERS_TRIED + 1]


def _either(one: CharSet, other: CharSet) -> CharSet:
    return (one - other) | (other - one)


def _texts(old: Tokenizer, new: Tokenizer) -> Iterator[Sequence[str]]:
    """For each kind of difference, texts that may show it."""
    stages = zip(
        (*old.normalizers, *old.splitters), (*new.normalizers, *new.splitters), strict=True
    )
    for before, after in stages:
        if before != after:
            yield [SETTING.format(char) for char in _some(_treated_otherwise(before, after))]
    if old.first_by_span:
        yield MOVED_STARTS
    words = [token.content for token in old.added if token.single_word][:TOKENS_TRIED]
    stripping = [token.content for token in old.added if token.rstrip][:TOKENS_TRIED]
    spaced = [token.content for token in old.added if token.content[0].isspace()][:TOKENS_TRIED]
    yield [f"{first}{gap}{second}" for first, gap, second in product(stripping, ("", " "), spaced)]
    yield [text for word in words for text in (f"a{word}", f"{word}a", f"a{word}{word}")]
    if words:
        disputed = _either(unicode.word(unicode.REGEX_ENGINES), tokenizers_1.word_characters())
        yield [char + words[0] for char in _some(disputed)]


def _treated_otherwise(before: object, after: object) -> Iterable[str]:
    match before, after:
        case Split(one), Split(other) if one.sole_class and other.sole_class:
            return _either(one.sole_class, other.sole_class)
        case Lowercase(one_version), Lowercase(other_version):
            known = unicode.lowercase(one_version)
            return (chr(point) for point in unicode.lowercase(other_version) if point not in known)
        case NormalForm(form, one_version), NormalForm(_, other_version):
            newer = unicode.category("Cn", one_version) - unicode.category("Cn", other_version)
            return (char for char in newer if forms.is_affected(form, char))
    return "a"


def _id_lists(old: Tokenizer, new: Tokenizer) -> Iterator[list[int]]:
    changed = (
        token.id
        for token in old.added
        if old.is_special(token.id) != new.is_special(token.id)
        or not token.content.isascii()
        or token.normalized
    )
    yield from ([token_id] for token_id in islice(changed, CHARACTERS_TRIED * TOKENS_TRIED))
    if old.decoders != new.decoders:
        yield from (old.encode(text) for text in ("Hello, world !", " a  b\n", "é's"))
