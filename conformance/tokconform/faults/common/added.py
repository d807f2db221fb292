"""Mistakes with added tokens, and with the tokens that wrap the text."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import guesses, values
from tokconform.faults.edits import in_scanner, on_ids, override, owner, seeking
from tokconform.faults.fault import fail, fault
from tokconform.faults.values import NamedToken, Several
from tokref import Tokenizer, unicode
from tokref.added import AddedToken, Scanner, Segment
from tokref.unicode import CharSet

ADDED, WRAP = Stage.ADDED_TOKENS, Stage.WRAP
Match = tuple[int, int, AddedToken]


@fault(ADDED, "special tokens are not recognised",
    "Text is split before special tokens are cut out, so they fall apart into ordinary pieces.",
    "Cut out special tokens first.")  # fmt: skip
def specials_not_extracted(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: None if token.special else token)


@fault(ADDED, "special tokens are recognised in ordinary text",
    "Plain `encode` turns the spelling of a special token into that token, so users can forge it.",
    "Treat it as text; if the port cannot, offer encode_special and not encode.")  # fmt: skip
def special_policy_default(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: replace(token, special=False))


@fault(ADDED, "ordinary text is cut at the spelling of a special token",
    "Plain `encode` still cuts out each special token, and then encodes its spelling by itself.",
    "Do not look for special tokens at all there: the spelling may merge with its neighbours.",
)  # fmt: skip
def special_text_cut_out(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, True)
        return [
            s._replace(token=None) if s.token and s.token.special > special else s for s in found
        ]

    return in_scanner(t, cut=cut)


@fault(ADDED, "fails on the spelling of a special token",
    "Text that spells a special token is refused, as by tiktoken's default `encode`.",
    "Call the equivalent of encode_ordinary for `encode`, and allow all for `encode_special`.",
)  # fmt: skip
def special_text_refused(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        spelled = any(token.special for _, _, token in owner(inherited).find(text))
        return fail() if spelled and not special else inherited(text, special)

    return in_scanner(t, cut=cut)


@fault(ADDED, "added token {value} is not recognised",
    "The token with ID {value} is missing from the list of added tokens.",
    "Copy the whole list from the vocabulary.",
    home="cl100k_base", example=100276, guess=guesses.added_ids,
    several=True, read=values.ids)  # fmt: skip
def added_token_missing(t: Tokenizer, lost: Several[int]) -> Tokenizer | None:
    if len(t.added) == 1:
        return None  # that is specials-not-extracted
    return seeking(t, lambda token: None if token.id in lost else token)


@fault(ADDED, "knows special tokens that the vocabulary lacks",
    "The port has special tokens, as spelling:ID, that this vocabulary does not: {value}.",
    "Keep the tokens of chat formats and of other encodings out of this one.",
    example="<|im_end|>:50300", guess=guesses.invented_tokens,
    several=True, read=Several.of(NamedToken.read))  # fmt: skip
def special_invented(t: Tokenizer, tokens: Several[NamedToken]) -> Tokenizer:
    return replace(t, added=(*t.added, *(AddedToken(new.spelling, new.id) for new in tokens)))


@fault(ADDED, "added tokens that are not special are ignored",
    "Only special tokens are cut out, and plain added ones, such as runs of spaces, are not.",
    "Cut out every entry of added_tokens, in plain `encode` too.", home="pythia")  # fmt: skip
def plain_added_tokens_ignored(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: token if token.special else None)


@fault(ADDED, "a shorter added token wins over a longer",
    "The first added token that matches is taken, not the longest.",
    "Sort the tokens by length, longest first.", home="pythia")  # fmt: skip
def added_token_not_longest(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, spellings_at=lambda found, text, start: reversed([*found(text, start)]))


@fault(ADDED, "a special token wins over a longer added token",
    "Special tokens are cut out in one pass, and the other added tokens in a second.",
    "Look for both at once, and take the leftmost and longest.",
    home="probe:added-tokens")  # fmt: skip
def specials_matched_first(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        tokens = owner(inherited).tokens
        specials = Scanner({spelling: a for spelling, a in tokens.items() if a.special})
        done = 0
        for start, stop, token in [*specials.find(text), (len(text), 0, None)]:
            yield from ((done + a, done + b, plain) for a, b, plain in inherited(text[done:start]))
            if token:
                yield start, stop, token
            done = stop

    mixed = len({token.special for token in t.added}) > 1
    return in_scanner(t, find=find) if mixed else None


@fault(ADDED, "only the first added token in a text is found",
    "The search for added tokens stops after one match.",
    "Search again after each match.")  # fmt: skip
def first_added_token_only(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, find=lambda find, text: list(find(text))[:1])


@fault(ADDED, "an added token is missed if one with a lower ID comes later",
    "The matches are sorted by ID and not by place, and any that lies before the last is skipped.",
    "Go through the matches from left to right.", home="cl100k_base")  # fmt: skip
def added_tokens_in_id_order(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        done = 0
        for start, stop, token in sorted(inherited(text), key=lambda match: match[2].id):
            if start >= done:
                yield start, stop, token
                done = stop

    return in_scanner(t, find=find) if len(t.added) > 1 else None


@fault(ADDED, "an added token between a word and another added token is lost",
    "A match waits in one slot until the piece before it is done, and the next match replaces it.",
    "Finish the piece and emit the token before searching on.")  # fmt: skip
def added_token_overwritten(t: Tokenizer) -> Tokenizer | None:
    def is_open(varied: Tokenizer, text: str) -> bool:
        """Whether the last piece would go on, if its last character came again."""
        now, longer = varied.split(text, True), varied.split(text + text[-1:], True)
        return len(now) == len(longer) and now != longer

    def segments(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        lost = {
            at
            for at in range(1, len(found) - 1)
            if found[at].token and found[at + 1].token and not found[at - 1].token
            if is_open(owner(inherited), found[at - 1].text)
        }
        return [segment for at, segment in enumerate(found) if at not in lost]

    return override(t, segments=segments) if t.added else None


@fault(ADDED, "lstrip is ignored",
    "White space is left before a token marked lstrip.",
    "Let the token swallow it.", home="roberta")  # fmt: skip
def lstrip_ignored(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: replace(token, lstrip=False))


@fault(ADDED, "rstrip is ignored",
    "White space is left after a token marked rstrip.",
    "Let the token swallow it.", home="probe:added-tokens")  # fmt: skip
def rstrip_ignored(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: replace(token, rstrip=False))


@fault(ADDED, "single_word is ignored",
    "A token marked single_word is matched inside words.",
    "Turn down a match that touches a word character.", home="probe:added-tokens")  # fmt: skip
def single_word_ignored(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: replace(token, single_word=False))


@fault(ADDED, "single_word has another idea of a word",
    "A neighbour counts if it is alphanumeric or _, which takes ² and leaves combining marks.",
    r"Use Unicode's \w: alphabetic, marks, decimal digits, connectors and joiners.",
    home="probe:added-tokens")  # fmt: skip
def single_word_alphanumeric(t: Tokenizer) -> Tokenizer | None:
    version = unicode.REGEX_ENGINES
    word = unicode.alphabetic(version) | unicode.category("N", version) | CharSet.of("_")

    def touches_word(_: Any, text: str, start: int, stop: int) -> bool:
        return any(char in word for char in text[max(start - 1, 0) : start] + text[stop : stop + 1])

    flagged = any(token.single_word for token in t.added)
    return in_scanner(t, touches_word=touches_word) if flagged else None


@fault(ADDED, "white space around special tokens is lost",
    "The text on each side of a special token is trimmed.",
    "Strip only for tokens marked lstrip or rstrip.")  # fmt: skip
def specials_strip_spaces(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda a: replace(a, lstrip=True, rstrip=True) if a.special else a)


@fault(ADDED, "white space before an added token is lost",
    "The end of the text before each added token is trimmed, and belongs to no token.",
    "Strip only for tokens marked lstrip.")  # fmt: skip
def text_before_added_trimmed(t: Tokenizer) -> Tokenizer | None:
    spaces = "".join(unicode.white_space())

    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        trimmed = (s if s.token else s._replace(text=s.text.rstrip(spaces)) for s in found[:-1])
        return [segment for segment in trimmed if segment.text] + found[-1:]

    return in_scanner(t, cut=cut)


@fault(ADDED, "lstrip and rstrip take U+0020 only",
    "A stripping token swallows spaces, but no tabs, line ends or wide spaces.",
    "Swallow all of White_Space.", home="roberta")  # fmt: skip
def strip_spaces_only(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, is_space=lambda _, char: char == " ")


@fault(ADDED, "lstrip and rstrip take JavaScript's white space",
    "A stripping token trims as JavaScript does, which leaves U+0085 and takes U+FEFF.",
    r"Strip \p{White_Space}.", home="roberta")  # fmt: skip
def strip_js_whitespace(t: Tokenizer) -> Tokenizer | None:
    return in_scanner(t, is_space=lambda is_space, char: is_space(char) != (char in "\x85\ufeff"))


@fault(ADDED, "a token marked rstrip needs white space after it",
    'rstrip is read as "match only before white space".',
    "Match anywhere, and swallow white space if there is some.",
    home="probe:added-tokens")  # fmt: skip
def strip_flag_as_condition(t: Tokenizer) -> Tokenizer | None:
    def find(inherited: Callable[[str], Iterator[Match]], text: str) -> Iterator[Match]:
        return (m for m in inherited(text) if not m[2].rstrip or not text[m[1] : m[1] + 1].strip())

    return in_scanner(t, find=find)


@fault(ADDED, "different special tokens in one text get the same ID",
    "Special tokens are shielded behind one placeholder, so all become the last of them.",
    "Cut the text at each token; placeholders are not needed.", home="roberta")  # fmt: skip
def special_placeholder_collision(t: Tokenizer) -> Tokenizer | None:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        segments = inherited(text, special)
        found = [s.token for s in segments if s.token and s.token.special]
        return [s._replace(token=found[-1]) if s.token and s.token.special else s for s in segments]

    return in_scanner(t, cut=cut)


@fault(ADDED, "added tokens outside ASCII are not recognised",
    "The added tokens are joined into a regex with an escape that breaks non-ASCII characters.",
    "Use the engine's own quoting function, or a trie.", home="probe:added-tokens")  # fmt: skip
def added_token_bad_regex_escape(t: Tokenizer) -> Tokenizer | None:
    return seeking(t, lambda token: token if token.content.isascii() else None)


@fault(ADDED, "text is normalized before added tokens are cut out",
    "The whole text is normalized first, so a mark after a token can change the token.",
    "Cut out tokens with normalized=false first, then normalize each segment.",
    home="pythia")  # fmt: skip
def normalized_before_added(t: Tokenizer) -> Tokenizer | None:
    if not t.added or not t.normalizers or not t.model.byte_level:
        return None
    return override(t, segments=lambda inner, text, special: inner(t.normalize(text), special))


@fault(WRAP, "wrapper tokens are missing",
    "The BOS, EOS, CLS or SEP tokens of the post-processor are left out.",
    "Add them in encode_wrapped, even to empty text.", home="roberta")  # fmt: skip
def wrapper_tokens_missing(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=((), ())) if any(t.wrapper) else None


@fault(WRAP, "the closing wrapper token is missing",
    "Only the tokens before the text are added.",
    "Add the post-processor's closing tokens too.", home="roberta")  # fmt: skip
def wrapper_end_missing(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=(t.wrapper[0], ())) if all(t.wrapper) else None


@fault(WRAP, "empty text gets no wrapper tokens",
    "Encoding returns early for empty text, before the post-processor's tokens are added.",
    "Wrap empty text too.", home="roberta")  # fmt: skip
def wrapper_skipped_on_empty(t: Tokenizer) -> Tokenizer | None:
    if not any(t.wrapper):
        return None
    return override(t, encode_wrapped=lambda wrapped, text: wrapped(text) if text else [])


@fault(WRAP, "wrapper tokens are doubled",
    "The post-processor's tokens are added twice.",
    "Add them once.", home="roberta")  # fmt: skip
def wrapper_tokens_doubled(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=(t.wrapper[0] * 2, t.wrapper[1] * 2)) if any(t.wrapper) else None


@fault(WRAP, "adds BOS ({value}) to every answer",
    "ID {value} is put before every answer.",
    "Turn off BOS: only encode_wrapped adds tokens, and only those of the post-processor.",
    example=50256, guess=guesses.first_id, read=int)  # fmt: skip
def bos_added(t: Tokenizer, bos: int) -> Tokenizer:
    return on_ids(t, lambda ids: [bos, *ids])


@fault(WRAP, "adds EOS ({value}) to every answer",
    "ID {value} is put after every answer.",
    "Turn off EOS: only encode_wrapped adds tokens, and only those of the post-processor.",
    example=50256, guess=guesses.last_id, read=int)  # fmt: skip
def eos_added(t: Tokenizer, eos: int) -> Tokenizer:
    return on_ids(t, lambda ids: [*ids, eos])
