"""The exported mappings are enough to normalize as tokenizers does, in each language."""

import json
from functools import cache
from itertools import groupby, pairwise

import pytest
import tokenizers

from support.reference_samples import document, reference_of
from support.table_drivers import Driver
from tokref import unicode_export as export
from tokref.unicode import CharSet

UNCASED = {
    "type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True,
}  # fmt: skip
DRIVERS = {
    "unicode-c": """
#include <stdio.h>
#include "table"
int main(void) {
    const uint32_t *values;
    for (uint32_t code = 0; code <= 0x110000; code++)
        for (uint32_t at = 0, count = unicode_nfd(code, &values); at < count; at++)
            printf("%u %u\\n", code, values[at]);
}
""",
    "unicode-fortran": """
include "table"
program driver
  use unicode_tables
  integer :: code, at
  integer, allocatable :: values(:)
  do code = 0, 1114112
    values = unicode_nfd(code)
    do at = 1, size(values)
      print *, code, values(at)
    end do
  end do
end program
""",
    "unicode-go": """
package main
import "fmt"
func main() {
    for code := rune(0); code <= 0x110000; code++ {
        for _, value := range unicodeNfd(code) { fmt.Println(code, value) }
    }
}
""",
    "unicode-rust": """
mod table;
fn main() {
    for character in char::from(0)..=char::MAX {
        for value in table::unicode_nfd(character) { println!("{} {value}", character as u32) }
    }
}
""",
}


@cache
def tables():
    return export.tables(reference_of(document(normalizer=UNCASED)))


def mapping(name):
    (table,) = (t for t in json.loads(export.as_json(tables()))["mappings"] if t["name"] == name)
    values = (table["values"][start:stop] for start, stop in pairwise(table["starts"]))
    return dict(zip(table["keys"], values, strict=True))


def test_a_port_can_decompose_and_lowercase_by_the_tables_alone():
    nfd, combining, lowercase = map(mapping, ("nfd", "combining_class", "lowercase"))
    text = "".join(CharSet((0x20, 0xD800, 0xE000, 0x1F000, 0x2F800, 0x2FA20)))
    parts = (part for code in map(ord, text) for part in nfd.get(code, [code]))
    runs = (list(run) for _, run in groupby(parts, combining.__contains__))
    ordered = (code for run in runs for code in sorted(run, key=lambda c: combining.get(c, [0])))
    assert "".join(map(chr, ordered)) == tokenizers.normalizers.NFD().normalize_str(text)
    lowered = (part for code in map(ord, text) for part in lowercase.get(code, [code]))
    assert "".join(map(chr, lowered)) == tokenizers.normalizers.Lowercase().normalize_str(text)


@pytest.mark.slow
@pytest.mark.parametrize("language", DRIVERS)
def test_the_compiled_look_up_gives_what_the_json_holds(language, tmp_path):
    driver = Driver(language, DRIVERS[language], tmp_path)
    source = export.WRITERS[language](tables())
    driver.table.write_text(source.replace("package tokenizer", "package main"))
    printed = driver.output()
    expected = [n for code, parts in mapping("nfd").items() for part in parts for n in (code, part)]
    assert list(map(int, printed.split())) == expected
