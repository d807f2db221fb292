"""Fixed buffers, caps and chunking. Each takes its size as a parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import guesses, values
from tokconform.faults.edits import on_decoded, on_ids, override
from tokconform.faults.fault import fail, fault
from tokconform.faults.spaces import limits
from tokconform.faults.values import Value
from tokref import Tokenizer

input_truncated = limits.limit.known_as(
    "input-truncated", "input-bytes:{value}:first",
    Stage.NORMALIZE, "text is cut at {value} bytes",
    "The input is copied into a buffer of {value} bytes.",
    "Size buffers from the input, or declare the cap with --max-bytes.",
    example="4096", guess=guesses.cut_place, read=values.size, sized=True)  # fmt: skip
input_truncated_in_characters = limits.limit.known_as(
    "input-truncated-in-characters", "input-characters:{value}:first",
    Stage.NORMALIZE, "text is cut at {value} characters",
    "Only the first {value} characters of the input are encoded.",
    "Encode all of it; the context length is the caller's concern.",
    example="1000", guess=guesses.char_count, read=values.size, sized=True)  # fmt: skip
long_input_fails = limits.limit.known_as(
    "long-input-fails", "input-bytes:{value}:fails",
    Stage.NORMALIZE, "fails above {value} bytes",
    "Input of more than {value} bytes is refused, or overruns a buffer.",
    "Size buffers from the input, or declare the cap with --max-bytes.",
    example="2048", guess=guesses.input_size, read=values.size, sized=True)  # fmt: skip
input_chunked = limits.limit.known_as(
    "input-chunked", "input-bytes:{value}:chunks",
    Stage.SPLIT, "text is encoded in chunks of {value} bytes",
    "Long text is cut every {value} bytes, wherever that falls, and each chunk is encoded alone.",
    "Cut only where the pattern ends a piece whatever follows.",
    example="1024", guess=guesses.cut_place, read=values.size, sized=True)  # fmt: skip
input_chunked_in_characters = limits.limit.known_as(
    "input-chunked-in-characters", "input-characters:{value}:chunks",
    Stage.SPLIT, "text is encoded in chunks of {value} characters",
    "Long text is cut every {value} characters, and each chunk is encoded alone.",
    "Cut only where the pattern ends a piece whatever follows.",
    example="1000", guess=guesses.cut_place_in_characters, read=values.size,
    sized=True)  # fmt: skip
piece_truncated = limits.limit.known_as(
    "piece-truncated", "piece-bytes:{value}:first",
    Stage.MERGE, "a piece is cut at {value} bytes",
    "Each piece is copied into a buffer of {value} bytes, and the rest of it is lost.",
    "A piece can be as long as the input.",
    example="64", guess=guesses.cut_place, read=values.size, sized=True)  # fmt: skip
piece_chunked = limits.limit.known_as(
    "piece-chunked", "piece-bytes:{value}:chunks",
    Stage.MERGE, "a piece is merged in chunks of {value} bytes",
    "A long piece is cut every {value} bytes, to bound the time of a quadratic merge loop.",
    "Merge the whole piece, with a heap.",
    example="256", guess=guesses.cut_place, read=values.size, sized=True)  # fmt: skip
regex_stack_overflow = limits.limit.known_as(
    "regex-stack-overflow", "piece-bytes:{value}:fails",
    Stage.SPLIT, "fails on a piece above {value} bytes",
    "A run of more than {value} bytes of one class overflows the regex engine or a buffer.",
    "Use possessive repeats or a hand-coded splitter, and size buffers from the piece.",
    example="1000", guess=guesses.input_size, read=values.size, sized=True)  # fmt: skip
output_truncated = limits.limit.known_as(
    "output-truncated", "ids:{value}:first",
    Stage.WRAP, "answers are cut at {value} tokens",
    "At most {value} IDs are returned, from a fixed array or a saved truncation setting.",
    "Return all IDs; the context length is the caller's concern.",
    example="1024", guess=guesses.token_count, read=values.size, sized=True)  # fmt: skip


@fault(Stage.WRAP, "answers are cut to fit {value} tokens, with the wrapper's kept",
    "Truncation is on, so at most {value} IDs are returned, the closing token among them.",
    "Turn truncation off; the context length is the caller's concern.", home="roberta",
    example=512, guess=guesses.token_count, read=values.size, sized=True)  # fmt: skip
def output_truncated_to_fit(t: Tokenizer, size: int) -> Tokenizer | None:
    room = size - sum(map(len, t.wrapper))
    if room == size:
        return None  # that is output-truncated
    return override(on_ids(t, lambda ids: ids[:size]), wrap=lambda wrap, ids: wrap(ids[:room]))


too_many_tokens_fails = limits.limit.known_as(
    "too-many-tokens-fails", "ids:{value}:fails",
    Stage.WRAP, "fails above {value} tokens",
    "IDs go into an array of {value}, and more than that stops the port.",
    "There can be as many tokens as bytes.",
    example="2048", guess=guesses.token_count, read=values.size, sized=True)  # fmt: skip


@dataclass(frozen=True)
class Estimate(Value):
    """How a port sizes a buffer from its input."""

    ratio: int  # bytes for each ID
    spare: int

    def __post_init__(self) -> None:
        if self.ratio < 1 or self.spare < 0:
            raise ValueError("a buffer must grow with its input")


def _estimates(ratios: tuple[int, ...], spares: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(f"{ratio}:{spare}" for ratio in ratios for spare in spares)


@fault(Stage.WRAP, "IDs are lost where a text has more than was estimated",
    "The array for IDs is sized by an estimate, and what does not fit is lost. Its bytes for each "
    "ID, and its spare places, are {value}.",
    "There can be as many tokens as bytes. Report a full array, so that the caller can grow it.",
    example="2:16", tries=_estimates((2, 3, 4), (8, 10, 16, 32, 64)), read=Estimate.read,
    shows_when_long=True)  # fmt: skip
def output_buffer_estimated(t: Tokenizer, estimate: Estimate) -> Tokenizer:
    def fitting(inherited: Callable[[str], list[int]], text: str) -> list[int]:
        return inherited(text)[
            : len(text.encode(errors="replace")) // estimate.ratio + estimate.spare
        ]

    return override(t, encode=fitting, encode_special=fitting, encode_wrapped=fitting)


@fault(Stage.DECODE, "fails where tokens are longer than was estimated",
    "The buffer for decoded text is sized by an estimate, which long tokens overrun. Its bytes for "
    "each ID, and its spare bytes, are {value}.",
    "Add up the tokens' lengths first, or grow the buffer until the text fits.",
    example="8:128", tries=_estimates((4, 8, 16), (64, 128, 256)), read=Estimate.read,
    shows_when_long=True)  # fmt: skip
def decode_buffer_estimated(t: Tokenizer, estimate: Estimate) -> Tokenizer:
    def whole(inherited: Callable[[list[int]], Any], ids: list[int]) -> Any:
        decoded = inherited(ids)
        size = len(decoded.encode() if isinstance(decoded, str) else decoded)
        return fail() if size > len(ids) * estimate.ratio + estimate.spare else decoded

    return override(t, decode=whole, decode_text=whole)


@fault(Stage.DECODE, "a token is decoded to at most {value} bytes",
    "Each token is decoded into a buffer of {value} bytes.",
    "Size the buffer from the longest token.",
    example=32, guess=guesses.decoded_size, read=values.size, sized=True)  # fmt: skip
def long_token_buffer(t: Tokenizer, size: int) -> Tokenizer:
    return override(t, spelling=lambda spelling, n: spelling(n)[:size])


@fault(Stage.DECODE, "decoded text is cut at {value} bytes",
    "Text is decoded into a buffer of {value} bytes.",
    "Add up the tokens' lengths first.",
    example=4096, guess=guesses.decoded_size, read=values.size, sized=True)  # fmt: skip
def decoded_truncated(t: Tokenizer, size: int) -> Tokenizer:
    def cut(text: str) -> str:
        return text.encode(errors="surrogateescape")[:size].decode(errors="surrogateescape")

    exact = on_decoded(t, cut)
    return override(
        exact,
        decode_text=lambda _, ids: exact.decode(ids).decode(errors="replace"),
        decode_stream=lambda _, ids: [exact.decode(ids).decode(errors="replace")],
    )


too_many_ids_fails = limits.limit.known_as(
    "too-many-ids-fails", "decoded-ids:{value}:fails",
    Stage.DECODE, "fails above {value} IDs",
    "Decoding more than {value} IDs overruns an array, or the stack through spread arguments.",
    "Size the array from the request, and append in a loop.",
    example="2048", guess=guesses.input_size, read=values.size, sized=True)  # fmt: skip
