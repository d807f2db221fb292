"""A bug that has no cause still gets a rule: which inputs go wrong, where, and how."""

import re
import zlib
from itertools import pairwise, product

import pytest
import regex

from support.diagnosis import evidence_of, losing_merges
from support.harness import faulty, home
from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import Example
from tokconform.diagnose.findings.attribute import Edits, Left
from tokconform.diagnose.findings.titles import title_of
from tokconform.diagnose.findings.unnamed import Unnamed
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.locate import locate
from tokconform.faults import Failure
from tokconform.faults.edits import in_model, on_decoded, on_ids, on_input, override
from tokref.models.bpe import NEVER


def bugs_of(vocabulary, vary, *inputs, op=Op.ENCODE, also_asked=()):
    """The bugs that are made of these failures, when no cause has been found."""
    spec = home(vocabulary)
    evidence = evidence_of(spec, vary(faulty(spec)), {op: inputs})
    own, none = evidence[op], dict.fromkeys(evidence, ())
    traits = own.basis.traits.of
    left = {Left(op, essential(own.differences((), s)), 0, traits(s)): s for s in own}
    own.ask(text.encode() for text in also_asked)
    unnamed = Unnamed(evidence, Edits(none, none), left)
    return [*map(unnamed.bug, dict.fromkeys(unnamed.keys.values()))]


def rewriting(pattern, replacement=""):
    return lambda t: on_input(t, lambda text: re.sub(pattern, replacement, text))


def ids_of(vocabulary, *tokens):
    return [faulty(home(vocabulary)).model.vocab[token] for token in tokens]


@pytest.mark.parametrize(
    ("pattern", "place"),
    [
        ("~", ""),
        (r"\A~", " at the start of the input"),
        (r"~\Z", " at the end of the input"),
        (r"\A~\Z", " as the whole input"),
        (r"(?<! )~", ""),
    ],
)
def test_a_title_gives_a_place_only_if_the_bug_needs_it(pattern, place):
    (bug,) = bugs_of("gpt2", rewriting(pattern), "~")
    assert bug.title == f'text is lost, as for "~"{place}'


def test_a_place_is_not_measured_with_words_on_which_the_port_is_wrong_anyway():
    (bug,) = bugs_of("gpt2", rewriting(r"\A~|[a-z]{3}"), "~")
    assert "before" not in bug.detail


def test_a_class_leaves_out_ascii_if_the_port_is_right_there():
    def dropping(t):
        is_kept = re.compile(r"[\x00-\x7f\w\s]").match
        return on_input(t, lambda text: "".join(filter(is_kept, text)))

    (bug,) = bugs_of("gpt2", dropping, "\xbf")
    assert "punctuation marks outside ASCII" in bug.title + bug.detail


def test_a_character_of_ascii_keeps_its_wider_class_where_another_class_leaves_ascii_out():
    def dropping(t):
        return on_input(t, lambda text: regex.sub(r"\p{Cc}|(?![ -~])\p{P}", "", text))

    (bug,) = bugs_of("gpt2", dropping, "\x00")
    assert "punctuation marks outside ASCII and control characters" in bug.title


def test_a_class_keeps_ascii_if_the_port_is_wrong_on_all_of_it_that_it_answers():
    def dropping(text):
        if re.search(r"[!-/:-@]", text):
            raise NotImplementedError
        return regex.sub(r"\p{P}", "", text)

    (bug,) = bugs_of("gpt2", lambda t: on_input(t, dropping), "\xbf")
    assert bug.title == "text is lost, for punctuation marks"


def test_punctuation_of_ascii_that_has_no_class_is_listed():
    (bug,) = bugs_of("gpt2", rewriting("[<>&]"), "<")
    assert bug.title == "text is lost, for 3 of 32 punctuation marks of ASCII"
    assert 'The 3 are "&" "<" ">".' in bug.detail


def test_a_rule_is_found_although_the_unknown_token_hides_the_bug_in_most_of_a_class():
    def doubling(t):
        wide = {n for token, n in t.model.vocab.items() if len(token) == 1 and token > "\x7f"}
        return on_ids(t, lambda ids: [m for n in ids for m in [n] * (1 + (n in wide))])

    (bug,) = bugs_of("bert", doubling, "\u2192")
    assert "characters outside ASCII that are tokens" in bug.title


def test_a_bug_of_characters_that_have_no_token_is_not_told_by_their_categories():
    def doubling(t):
        return on_ids(t, lambda ids: [m for n in ids for m in [n] * (1 + (n == 2))])

    (bug,) = bugs_of("t5", doubling, "\u2603")
    assert bug.title == "there is an unknown token too many, for characters that are not tokens"


def test_an_unknown_token_that_only_moves_is_not_one_too_many():
    (bug,) = bugs_of("bert", lambda t: on_ids(t, sorted), "a \u2603")
    assert "too many" not in bug.title


def test_added_tokens_are_varied_whole_and_those_that_fail_are_listed():
    vary = rewriting(r"\[(CLS|SEP)\]", r"[ \1 ]")
    (bug,) = bugs_of("bert", vary, "[CLS]", op=Op.ENCODE_SPECIAL)
    assert bug.title == "an added token is missed, for 2 of 5 added tokens"
    assert 'The 2 are "[CLS]" "[SEP]".' in bug.detail


@pytest.mark.parametrize(
    ("replacement", "title"),
    [
        ("[SEP]", "one added token is given in place of another"),
        ("[CLS][CLS]", "there is an added token that should not be there"),
    ],
)
def test_a_title_says_what_became_of_an_added_token(replacement, title):
    (bug,) = bugs_of("bert", rewriting(r"\[CLS\]", replacement), "a[CLS]a", op=Op.ENCODE_SPECIAL)
    assert bug.title.startswith(title)


@pytest.mark.parametrize(
    ("vocabulary", "pattern", "tokens", "inputs"),
    [
        ("bert", " (?=[\u4e00-\u9fff])", ["a", "\u5bb6"], "single characters of the Han script"),
        ("bert", r"(?<=[(\[]) ", ["(", "a"], "for 2 of "),
        ("gpt2", "^ab", ["ab"], 'for tokens that begin with "ab" at the start of the input'),
    ],
)
def test_tokens_are_varied_over_the_widest_class_that_fails(vocabulary, pattern, tokens, inputs):
    def vary(t):
        return on_decoded(t, lambda text: re.sub(pattern, "", text))

    (bug,) = bugs_of(vocabulary, vary, ids_of(vocabulary, *tokens), op=Op.DECODE_TEXT)
    assert inputs in bug.title


def test_byte_tokens_are_a_class_of_their_own():
    def vary(t):
        return override(t, decode_text=lambda decode, ids: decode([n for n in ids if n > 258]))

    (bug,) = bugs_of("mistral", vary, ids_of("mistral", "<0x41>"), op=Op.DECODE_TEXT)
    assert bug.title == "in decoding, text is lost, for byte tokens"


def test_a_title_spells_the_tokens_of_a_wrong_decoding():
    def vary(t):
        return on_decoded(t, lambda text: "cat" if text == "dog" else text)

    (bug,) = bugs_of("gpt2", vary, ids_of("gpt2", "dog"), op=Op.DECODE_TEXT)
    assert bug.title.endswith('as for the token "dog" as the whole input')


def test_two_findings_with_one_rule_are_one():
    def vary(t):
        return on_input(t, lambda text: re.sub(r"[^\x00-\x7f]", "", text))

    assert len(bugs_of("gpt2", vary, "\u0301", "\u4e2d", "\u200b")) == 1


def test_an_error_on_a_character_in_any_company_is_not_put_down_to_merging():
    def refusing(text):
        if "\xe9" in text[1:]:
            raise Failure("ill-formed text")
        return text

    (bug,) = bugs_of("gpt2", lambda t: on_input(t, refusing), "a\xe9")
    assert bug.stage is Stage.UNKNOWN


def test_a_stray_token_for_a_space_beside_one_word_is_not_put_down_to_merging():
    def split(inherited, text, first):
        return inherited(text, first) + ["\u2603"] * bool(re.search("[e-z] $", text))

    (bug,) = bugs_of("bert", lambda t: override(t, split=split), "z ")
    assert bug.stage is Stage.SPLIT
    assert bug.title.startswith("there is an unknown token too many")


def test_a_token_for_blank_text_is_one_bug_of_splitting_for_any_white_space():
    def vary(t):
        return override(t, encode=lambda encode, text: [100] if text.isspace() else encode(text))

    (bug,) = bugs_of("bert", vary, " ", "\u3000", "\t")
    assert bug.stage is Stage.SPLIT
    assert bug.title.endswith("for white-space characters as the whole input")


def in_any_order(t):
    """Equal pairs are merged in an order that no edit predicts, as a heap of ranks does."""

    def merge(_, parts):
        while True:
            ranks = [t.model.rank(left, right) for left, right in pairwise(parts)]
            if (best := min(ranks, default=NEVER)) == NEVER:
                return parts
            ties = [at for at, rank in enumerate(ranks) if rank == best]
            at = ties[zlib.crc32(" ".join(parts).encode()) % len(ties)]
            parts = [*parts[:at], parts[at] + parts[at + 1], *parts[at + 2 :]]

    return in_model(t, merge=merge)


@pytest.mark.parametrize(("vary", "is_of_ties"), [(in_any_order, True), (losing_merges, False)])
def test_ties_that_fall_in_any_order_are_told_from_lost_merges(vary, is_of_ties):
    texts = [start + char * size for start, char, size in product("xyz", "abcdelos", range(3, 8))]
    right = faulty(home("gpt2"))
    wrong = next(text for text in texts if vary(right).encode(text) != right.encode(text))
    (bug,) = bugs_of("gpt2", vary, wrong, also_asked=texts)
    assert bug.title.startswith("of two pairs with the same rank") is is_of_ties


def test_a_place_in_a_title_holds_for_the_whole_class_and_not_only_for_the_example():
    (bug,) = bugs_of("gpt2", rewriting(r"\A<|[>&]"), "<")
    assert bug.title == "text is lost, for 3 of 32 punctuation marks of ASCII"


def test_a_member_of_a_class_that_the_port_does_not_answer_is_not_counted_as_right():
    def dropping(text):
        if "~" in text:
            raise NotImplementedError
        return re.sub("[<>&]", "", text)

    (bug,) = bugs_of("gpt2", lambda t: on_input(t, dropping), "<")
    assert bug.title == "text is lost, for at least 3 of 32 punctuation marks of ASCII"


def title_for_a_missed_mask(second_bug):
    spec, op = home("bert"), Op.ENCODE_WRAPPED
    port = second_bug(rewriting(r"\[MASK\]", "mask")(faulty(spec)))
    evidence = evidence_of(spec, port, {op: ["a[MASK]a"]})[op]
    (seen,) = evidence
    example = Example(seen, essential(evidence.differences((), seen)))
    return title_of(evidence, (), example, Stage.ADDED_TOKENS)


def test_a_bug_in_the_wrapper_does_not_change_what_is_said_of_an_added_token():
    def padding(t):
        return override(t, wrap=lambda wrap, ids: [0, *wrap(ids)])

    assert title_for_a_missed_mask(padding) == "an added token is missed"


def test_a_wrapper_that_cannot_be_seen_is_not_taken_for_stray_added_tokens():
    def refusing(text):
        if len(text) == 1:
            raise Failure("too short")
        return text

    assert title_for_a_missed_mask(lambda t: on_input(t, refusing)) == Kind.ADDED.value


def test_a_class_is_as_wide_as_the_bug_and_no_wider():
    def refusing(text):
        if text[-1:] > "\uffff":
            raise Failure("half of a surrogate pair")
        return text

    (bug,) = bugs_of("cl100k_base", lambda t: on_input(t, refusing), "\U00010400")
    assert bug.title.endswith("for characters above U+FFFF at the end of the input")


def test_a_token_that_the_port_gives_elsewhere_is_not_missing_from_its_table():
    def vary(t):
        return on_ids(t, lambda ids: ids[1:] if ids[:1] == [3] else ids)

    (bug,) = bugs_of("t5", vary, "a", also_asked=["the a"])
    assert bug.stage is not Stage.LOAD


def test_a_missed_split_is_not_put_down_to_the_model_for_want_of_tokens_above_ffff():
    spec = home("bert")
    port = override(faulty(spec), split=lambda _, text, first: text.split())
    evidence = evidence_of(spec, port, {Op.ENCODE: ["a'\U000111db"]})[Op.ENCODE]
    (seen,) = evidence
    example = Example(seen, essential(evidence.differences((), seen)))
    assert locate(evidence, (), example) is Stage.SPLIT


@pytest.mark.parametrize(
    ("vary", "stage"),
    [
        (lambda t: on_ids(t, lambda ids: [n - (n > 1001) for n in ids]), Stage.LOAD),
        (rewriting("a", "e"), Stage.NORMALIZE),
    ],
)
def test_tokens_that_are_numbered_otherwise_are_told_from_a_changed_text(vary, stage):
    (bug,) = bugs_of("bert", vary, "a", also_asked=["b"])
    assert bug.stage is stage
