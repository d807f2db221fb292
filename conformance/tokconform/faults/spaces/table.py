"""The table of spaces."""

from tokconform.faults.bpe import loops
from tokconform.faults.spaces import added, classes, limits, pattern, stages, text, utf8, vocabulary

# Of inferred causes that answer alike, the one whose space comes first here is named.
SPACES = (
    stages.setting, stages.stage, pattern.pattern_edit, classes.split_sees, classes.class_table,
    loops.merge_rank, loops.merge_loop, loops.byte_table, added.wrapper, added.wrapper_rule,
    added.added_matching, utf8.ill_formed, utf8.stream, text.text_converted,
    text.text_rewritten, vocabulary.tokens_lost, vocabulary.tokens_encoded,
    vocabulary.tokens_decoded, limits.limit,
)  # fmt: skip
