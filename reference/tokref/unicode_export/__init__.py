r"""A tokenizer's Unicode tables, for a port to compile in.

In C, `unicode_classes(code)` gives a bit for each class that holds a code point, as in
`unicode_classes(0x4e2d) & UC_LETTER`. In Go the names are `unicodeClasses` and `ucLetter`, and the
file joins the package of its folder. In Rust the file is a module. GPT-2's table has 1,611 runs and
takes 8 kB. `--unicode VERSION` chooses another version of Unicode.

A table holds only the classes that its vocabulary asks about, so compare ASCII literals yourself:

- `LETTER`, `NUMBER` and `SPACE` are `\p{L}`, `\p{N}` and `\s`.
- `FOLDS_TO_S` is `(?i:s)`: s, S and U+017F. cl100k, o200k, Llama 3 and Qwen need it.
- `UPPER`, `LOWER`, `TITLE`, `MODIFIER_LETTER`, `OTHER_LETTER` and `MARK` are the categories Lu, Ll,
  Lt, Lm, Lo and M. o200k and Tekken need them.
- `NUMBER_17_0` is `\p{N}` in a step that follows another Unicode version, such as SmolLM2's
  `Digits`.
- `CONTROL`, `IDEOGRAPH`, `ACCENT` and `PUNCTUATION` are what BERT deletes, pads, strips and
  isolates.
- `CLUSTER_EXTEND`, `CLUSTER_L` and so on are the break classes of grapheme clusters, for a
  character map.
- `PUNCTUATION`, `SYMBOL`, `DIGIT`, `WORD`, `HAN` and so on are a class or a script that the pattern
  names.
- `SINGLE_WORD` is what a `single_word` added token must not touch.
- `SET_1`, `SET_2` and so on are other characters outside ASCII that the pattern tells apart.

Where a normalizer lowercases or decomposes, as uncased BERT's does, the file also has
`unicode_lowercase`, `unicode_nfd` (or `unicode_nfkd`) and `unicode_combining_class`. No table
covers composing, or a character map.

In the JSON form, `format` is 1, `patterns` lists the split steps, and each of `classes` has a
`name`, a `mask`, what it `means` and its `unicode` version. A code point's bits are `masks[i]`, for
the last `i` whose `starts[i]` is at or below it.
"""

from collections.abc import Callable

from tokref.unicode_export.classes import Tables, tables
from tokref.unicode_export.languages import as_c, as_fortran, as_go, as_json, as_rust

__all__ = ["WRITERS", "Tables", "as_go", "as_json", "tables"]

WRITERS: dict[str, Callable[[Tables], str]] = {
    "unicode-c": as_c,
    "unicode-fortran": as_fortran,
    "unicode-go": as_go,
    "unicode-rust": as_rust,
    "unicode-json": as_json,
}
