"""Inputs and answers, as a saved report holds them."""

from collections.abc import Sequence

from msgspec import Struct

from tokconform.core.model import Answer
from tokconform.core.operations import (
    BATCH,
    LIMITED_PAIR,
    LIMITED_TEXT,
    MASKED_IDS,
    PROMPT_AND_IDS,
    SPANS,
    TYPED_IDS,
    Op,
    Route,
    parse_ids,
    spell_ids,
)


class Data(Struct, frozen=True, omit_defaults=True):
    """Bytes (`hex`) or token IDs (`ids`): exactly one is set. The rest go with one of those."""

    hex: str | None = None  # a text, or decoded bytes
    ids: list[int] | None = None  # token IDs
    second: str | None = None  # the second text of a pair, in hex
    limit: int | None = None  # that the texts are cut to; 0 for a pair that is not cut
    spans: list[tuple[int, int]] | None = None  # of each ID, in bytes of the input
    types: list[int] | None = None  # the type ID of each ID
    chat: bool = False  # the bytes are a conversation, as JSON
    prompt: list[int] | None = None  # that the stream is primed with before `ids`
    others: list[str] = []  # the texts of a batch after the first, in hex
    side: str | None = None  # on which that batch is padded
    masks: list[int] | None = None  # the attention mask of each ID; where it is 0, so is the ID

    @classmethod
    def of_input(cls, op: Op, data: bytes) -> "Data":
        if op is Op.DECODE_AFTER:
            prompt, ids = op.takes.arguments(data)
            return cls(ids=ids, prompt=prompt)
        if op is Op.ENCODE_BATCH:
            first, *others = map(bytes.hex, op.takes.texts(data))
            return cls(first, others=others, side=op.takes.arguments(data)[1])
        if op.takes_limit:
            first, *second = map(bytes.hex, op.takes.texts(data))
            return cls(first, second=next(iter(second), None), limit=op.takes.limit(data))
        return (
            cls(ids=parse_ids(data))
            if op.takes_ids
            else cls(data.hex(), chat=op.route is Route.CHAT)
        )

    @property
    def texts(self) -> list[bytes]:
        texts = (self.hex, self.second, *self.others)
        return [bytes.fromhex(text) for text in texts if text is not None]

    @property
    def rows(self) -> list[tuple[int, ...]]:
        """Each ID with its span, its type ID or its mask. Nothing if it has none of them."""
        more: Sequence[tuple[int, ...]] = self.spans or [
            (n,) for n in self.types or self.masks or ()
        ]
        return [(token_id, *rest) for token_id, rest in zip(self.ids or (), more, strict=False)]

    @property
    def raw(self) -> bytes:
        """As `Case.data` holds it."""
        if self.prompt is not None:
            return PROMPT_AND_IDS.spell(self.prompt, self.ids)
        if self.side:
            return BATCH.spell([*map(bytes.decode, self.texts)], self.side)
        if self.limit is not None:
            takes = LIMITED_TEXT if self.second is None else LIMITED_PAIR
            return takes.spell(*map(bytes.decode, self.texts), self.limit)
        return spell_ids(self.ids) if self.ids is not None else bytes.fromhex(self.hex or "")


# What an operation returned: IDs, decoded bytes as {"hex": ...}, IDs with their spans or types as
# {"ids": ..., "spans": ...} or {"ids": ..., "types": ...}, or null for no answer.
Output = list[int] | Data | None


def output_of(op: Op, answer: Answer) -> Output:
    if not answer.ok:
        return None
    if op.gives is SPANS:
        rows = SPANS.rows(answer.payload)
        return Data(ids=[row[0] for row in rows], spans=[(start, end) for _, start, end in rows])
    if op.gives is TYPED_IDS:
        return Data(ids=answer.ids[::2], types=answer.ids[1::2])
    if op.gives is MASKED_IDS:
        return Data(ids=answer.ids[::2], masks=answer.ids[1::2])
    return answer.ids if op.gives_ids else Data(hex=answer.payload.decode())
