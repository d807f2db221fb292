"""The table of spaces."""

from tokconform.faults.bpe import alphabet, loops
from tokconform.faults.spaces import (
    added,
    classes,
    cleanup,
    limits,
    memory,
    pattern,
    prefix,
    room,
    sequences,
    stages,
    stored,
    text,
    utf8,
    vocabulary,
    wrapping,
)

# Of inferred causes that answer alike, the one whose space comes first here is named.
SPACES = (
    stages.setting, stages.stage, pattern.pattern_edit, classes.split_sees, classes.class_table,
    loops.merge_rank, loops.merge_loop, alphabet.byte_table, wrapping.wrapper,
    wrapping.wrapper_rule, added.added_matching, added.added_missed, utf8.ill_formed, utf8.stream,
    sequences.sequence, sequences.decoded_sequence, cleanup.cleanup, text.text_converted,
    text.text_rewritten, wrapping.empty_text, alphabet.bytes_of, vocabulary.tokens_lost,
    vocabulary.tokens_encoded, vocabulary.tokens_decoded, stored.tokens_stored, prefix.dummy_prefix,
    room.room, limits.limit, memory.memory,
)  # fmt: skip
