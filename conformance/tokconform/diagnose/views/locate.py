"""Find by experiment the stage in which a shortest example goes wrong."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, islice

from rapidfuzz.distance import Indel

from tokconform.cases.recipe import Context
from tokconform.core.model import Stage, Verdict, well_formed
from tokconform.core.operations import Op, Route
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.variations import members_of
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import (
    HIDING,
    INSIDE_A_CHARACTER,
    NO_ANSWER,
    OF_CHANGED_TEXT,
    UNKNOWN_TEXT,
    Kind,
    class_of,
)
from tokconform.diagnose.views.tokens import Spelling
from tokconform.diagnose.views.traits import only_character
from tokconform.faults import INTENDED_ERRORS
from tokconform.faults.parameters import LEAST_LIMIT
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK

TRIED, LEAST_TRIED = 12, 3  # tokens of the vocabulary on which an experiment is made
UNLIKE_CATEGORIES = ("Lo", "Ll", "Nd", "So", "Sm")
ELSEWHERE = ("{}", "a{}", "{}a", "the{} the", "the {}")  # places in which a token is sought


def locate(evidence: Evidence, theory: Theory, example: Example) -> Stage:
    seen, difference = example.seen, example.difference
    evidence.port.begin_step()
    if difference.kind is Kind.KEPT and seen.op is Op.ENCODE_PAIR:
        uncut = seen.op.takes.spell(*seen.op.takes.arguments(seen.data)[:-1], 0)
        wrong = [s for s in evidence.try_out([uncut]) if not evidence.explaining(theory)(s)]
        return Stage.PAIR if wrong else Stage.TRUNCATE
    if seen.op.route is Route.IDS and _is_wrong_both_ways(evidence, seen):
        return Stage.LOAD
    if seen.op is Op.DECODE_STREAM and (decoder := evidence.basis.decoder):
        is_wrong_anyway = evidence.port.observe(decoder, seen.data).got == seen.got
        return Stage.DECODE if is_wrong_anyway else Stage.STREAM
    of_text = difference.stage in (Stage.NORMALIZE, Stage.SPLIT, Stage.MERGE, Stage.UNKNOWN)
    tokenizer = evidence.tokenizer(theory)
    if seen.op.route is not Route.SPECIAL or not of_text:
        return difference.stage
    if any(spelling in seen.data for spelling in evidence.port.vocabulary.added_spellings):
        return Stage.ADDED_TOKENS
    if tokenizer and well_formed(seen.data) and difference.kind is not Kind.TIMEOUT:
        with suppress(*INTENDED_ERRORS):
            return _Experiments(evidence, theory, example).stage(tokenizer)
    return Stage.UNKNOWN


def is_a_wrong_merge(example: Example, stage: Stage) -> bool:
    """The model also handles characters that no token has, but that is a matter of its own."""
    of_unknown = example.difference.kind in (*HIDING, *OF_CHANGED_TEXT) and only_character(
        example.seen.data
    )
    return stage is Stage.MERGE and not (example.is_long or of_unknown)


def _is_wrong_both_ways(evidence: Evidence, decoded: Observation) -> bool:
    """Whether a token that is decoded wrongly is not given for its own text either."""
    encoder, text = evidence.basis.encoder, decoded.expected.data
    if not (encoder and decoded.data.isdigit() and well_formed(text)):
        return False
    # A token that continues a word is given only after a letter.
    plain, *own = evidence.port.observe_all(encoder, [b"a", text, b"a" + text])
    wrong = (seen for seen in own if seen.verdict is Verdict.WRONG)
    missed = {token for seen in wrong for token in set(seen.expected.ids).difference(seen.got.ids)}
    return plain.verdict is Verdict.PASS and int(decoded.data) in missed


class _Experiments:
    def __init__(self, evidence: Evidence, theory: Theory, example: Example) -> None:
        self.evidence, self.theory, self.example = evidence, theory, example
        self.text, self.words = example.seen.data.decode(), evidence.port.session.context.words

    def stage(self, tokenizer: Tokenizer) -> Stage:
        kind, text = self.example.difference.kind, self.text
        if kind is Kind.LOST and (self.example.is_long or self._is_cut_off()):
            return Stage.TRUNCATE
        normalized = tokenizer.normalize(text)
        # If the port is right on the normalized text, it is the normalizing that goes wrong.
        if self._as_input(normalized) != text and self._all_pass([self._as_input(normalized)]):
            return Stage.NORMALIZE
        # A byte that has no token is dropped by the model, so what goes wrong there is the model's.
        if tokenizer.model.byte_level and self._has_a_byte_with_no_token(tokenizer, normalized):
            return Stage.MERGE
        if self._follows_the_vocabulary(tokenizer):
            return Stage.MERGE
        if kind in (Kind.JOINED, Kind.CUT):
            return Stage.SPLIT
        if kind in OF_CHANGED_TEXT:
            of_table = self._decodes_back() or self._is_of_the_table()
            return Stage.LOAD if of_table else Stage.NORMALIZE
        pieces = tokenizer.split(normalized, True)
        if kind in NO_ANSWER:
            # The port takes each character of this one piece, so it fails on putting them together.
            is_one_piece = len(pieces) == 1 and len(text) > 1 and not self.example.is_long
            return Stage.MERGE if is_one_piece and self._takes_them_apart() else Stage.UNKNOWN
        if pieces and self._all_pass(map(self._as_input, pieces)):
            return Stage.SPLIT
        if kind is Kind.RECUT:
            return Stage.SPLIT if self._follows_the_classes() else Stage.MERGE
        is_one_character = len(text) <= 1 and not (text.isascii() and text.isalnum())
        if stage := self._by_one_character():
            return stage
        if not is_one_character:
            return Stage.MERGE
        # If it is right between two letters, a token for it alone comes of an empty piece.
        if not pieces and self._all_pass([f"a{text}b"]):
            return Stage.SPLIT
        return Stage.SPLIT if self._has_more_unknown_words() else Stage.NORMALIZE

    def _takes_them_apart(self) -> bool:
        """Whether the port answers for the characters, each alone and with spaces between them."""
        answers = self.evidence.try_out([" ".join(self.text).encode()])
        return self._all_pass(self.text) and all(seen.got.ok for seen in answers)

    def _is_cut_off(self) -> bool:
        """Whether the answer stops early, although the port is right on each half of the text."""
        seen, half = self.example.seen, len(self.text) // 2
        whole, kept = self.evidence.predicting(self.theory)(seen).ids, seen.got.ids
        stops_early = len(kept) >= LEAST_LIMIT and kept[:-1] == whole[: len(kept) - 1]
        return stops_early and self._all_pass([self.text[:half], self.text[half:]])

    def _has_more_unknown_words(self) -> bool:
        """WordPiece gives one unknown token for a word, so further ones show further words."""
        seen, spelling = self.example.seen, self.evidence.basis.spelling
        right, got = self.evidence.predicting(self.theory)(seen).ids, seen.got.ids
        has_no_other_text = {*right, spelling.unknown}.issuperset(got)
        has_a_word = not spelling.added.issuperset(right)
        return bool(spelling.prefix) and has_a_word and has_no_other_text and len(got) > len(right)

    def _has_a_byte_with_no_token(self, tokenizer: Tokenizer, text: str) -> bool:
        starts = self.evidence.basis.spelling.starts
        return any(starts(tokenizer.merge([char]))[-1] < len(char.encode()) for char in set(text))

    def _follows_the_vocabulary(self, tokenizer: Tokenizer) -> bool:
        """Whether characters go wrong here just if they have no token, whatever their class.

        Only the model knows which characters have a token.
        """
        spelling = self.evidence.basis.spelling

        def has_token(char: str) -> bool:
            ids = tokenizer.encode(char)
            return spelling.unknown not in ids and spelling.byte_tokens.isdisjoint(ids)

        lacking = [char for char in dict.fromkeys(self.text) if not has_token(char)]
        if not lacking or self.example.is_long or self.example.difference.kind in NO_ANSWER:
            return False
        outcomes: dict[bool, list[bool]] = {True: [], False: []}
        is_astral = lacking[0] > "\uffff"
        for category in UNLIKE_CATEGORIES:
            # Those on the same side of U+FFFF come first, but above it there may be no tokens.
            chars = sorted(members_of(category), key=lambda c: (c > "\uffff") is not is_astral)
            plain = [c for c in chars if not c.isascii() and tokenizer.normalize(c).endswith(c)]
            for is_known in outcomes:
                for char in islice((c for c in plain if has_token(c) is is_known), 2):
                    text = self.text.translate(dict.fromkeys(map(ord, lacking), char))
                    outcomes[is_known].append(self._all_pass([text]))
        known, unknown = outcomes[True], outcomes[False]
        return len(unknown) > LEAST_TRIED and sum(unknown) <= 1 and 2 * sum(known) >= len(known)

    def _by_one_character(self) -> Stage | None:
        """The unknown token hides its text, but the letters around one character show its fate."""
        if not (char := only_character(self.example.seen.data).encode()):
            return None
        answer = self.evidence.answering(self.theory)
        fates = {b"": Stage.NORMALIZE, b" ": Stage.NORMALIZE, b" %b " % char: Stage.SPLIT}
        for seen in self.evidence.try_out([BETWEEN_LETTERS % char]):
            for instead, stage in fates.items():
                if seen.got == answer(BETWEEN_LETTERS % instead) != answer(seen.data):
                    return stage
        # A character that is in no token can come out as known text only by being changed.
        got = self.evidence.basis.spelling.text(self.example.seen.got.ids)
        is_changed = self.example.difference.kind is Kind.KNOWN and UNKNOWN_TEXT not in got
        return Stage.NORMALIZE if is_changed and len(got) >= len(self.text) else None

    def _as_input(self, normalized: str) -> str:
        """SentencePiece's marks are spaces again, and the one that it puts first is left out."""
        plain = normalized.replace(SPACE_MARK, " ")
        return plain.removeprefix(" ") if normalized.startswith(SPACE_MARK) else plain

    def _all_pass(self, texts: Iterable[str]) -> bool:
        inputs = {text.encode(): None for text in texts}
        answers = self.evidence.try_out(inputs)
        differences = (self.evidence.differences(self.theory, seen) for seen in answers)
        wrong = any(found.kind is not Kind.FRAME for some in differences for found in some)
        return len(answers) == len(inputs) and not wrong

    def _decodes_back(self) -> bool:
        """Whether the port's own decoding reads its wrong IDs as the right text."""
        decoder, port, seen = self.evidence.basis.decoder, self.evidence.port, self.example.seen
        if not decoder or len(seen.expected.ids) != len(seen.got.ids):
            return False
        right, own = port.observe_all(decoder, [seen.expected.payload, seen.got.payload])
        return own.got.ok and own.expected != own.got == right.expected

    def _is_of_the_table(self) -> bool:
        """Whether a token that the answer lacks goes wrong as a token, and not as a text."""
        seen = self.example.seen
        right = self.evidence.predicting(self.theory)(seen).ids
        if not (lacking := [n for n in right if n not in seen.got.ids]):
            return False
        text = self.evidence.basis.spelling.text(lacking[-1:]).replace(SPACE_MARK, " ")
        return self._is_renumbered(text) or self._never_comes(lacking[-1], text)

    def _is_renumbered(self, text: str) -> bool:
        """Whether longer tokens with this text each become one token that is nothing like them.

        A change of the text would leave the rest of each of them as it was.
        """
        evidence, spelling = self.evidence, self.evidence.basis.spelling
        longer = (word for word in self.words if text in word and len(word) > 2 * len(text) + 2)
        asked = evidence.try_out(word.encode() for word in islice(longer, TRIED))
        answers = [(evidence.predicting(self.theory)(s).ids, s.got.ids) for s in asked if s.got.ok]
        unlike = sum(
            Indel.normalized_similarity(*(_letters(spelling, ids) for ids in (right, got))) < 0.5
            for right, got in answers
            if len(right) == len(got) and spelling.unknown not in got
        )
        return unlike >= LEAST_TRIED and 3 * unlike > 2 * len(asked)

    def _never_comes(self, token: int, text: str) -> bool:
        """Whether a token never comes, while its text mostly does as a part of longer tokens."""
        evidence = self.evidence
        elsewhere = (frame.format(text).encode(errors="ignore") for frame in ELSEWHERE)
        answers = chain(evidence.try_out(elsewhere), evidence)
        if any(other.got.ok and token in other.got.ids for other in answers):
            return False
        longer = [*islice((word for word in self.words if text in word and word != text), TRIED)]
        right = sum(self._all_pass([word]) and self._spells(word, text) for word in longer)
        return right >= LEAST_TRIED and 3 * right > 2 * len(longer)

    def _spells(self, word: str, text: str) -> bool:
        """Whether the port's tokens for this word still hold the text.

        A word that is changed as the theory predicts passes too, so passing does not show that.
        """
        got = self.evidence.port.observe(self.evidence.op, word.encode()).got
        spelling = self.evidence.basis.spelling
        return got.ok and text in spelling.text(got.ids).replace(SPACE_MARK, " ")

    def _follows_the_classes(self) -> bool:
        """A cut follows the classes of characters, and a lost merge follows the tokens."""
        condition = self.example.difference.condition
        is_cut = condition != INSIDE_A_CHARACTER and self._cuts_all(self.text, condition)
        return is_cut and not self._cuts_all("ab", "LL")

    def _cuts_all(self, text: str, condition: str) -> bool:
        """Whether nearly all tokens that are made as this text is are cut between such classes."""

        alike = _words_by_shape(self.evidence.port.session.context).get(_shape(text), [])
        answers = self.evidence.try_out(word.encode() for word in islice(alike, TRIED))
        differences = (self.evidence.differences(self.theory, seen) for seen in answers)
        cut = sum(any(found.condition == condition for found in some) for some in differences)
        return len(answers) >= LEAST_TRIED and cut >= len(answers) - 1


def _letters(spelling: Spelling, ids: list[int]) -> str:
    """What the ordinary tokens spell, in one letter case."""
    return spelling.text([n for n in ids if n not in spelling.added]).casefold()


@cache
def _shape_of(char: str) -> str:
    return class_of(char) + "a" * char.isascii() + "u" * char.isupper()


def _shape(word: str) -> str:
    return "".join(map(_shape_of, word))


@lru_cache(maxsize=2)
def _words_by_shape(context: Context) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for word in context.words:
        found.setdefault(_shape(word), []).append(word)
    return found
