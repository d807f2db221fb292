"""Write the tables as JSON, or as source code with functions that look things up in them."""

import json
import textwrap
from collections.abc import Iterable, Iterator

from tokref.unicode import ASCII
from tokref.unicode_export import mappings
from tokref.unicode_export.classes import Tables

FORMAT = 1
LICENCE = "Derived from the Unicode Character Database, under the Unicode License v3."


def _ascii_masks(tables: Tables) -> list[int]:
    return [sum((c in k.members) << bit for bit, k in enumerate(tables.classes)) for c in ASCII]


def _rows(numbers: Iterable[object]) -> list[str]:
    text = ", ".join(map(str, numbers))
    return textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="    ")


def as_json(tables: Tables) -> str:
    document = {
        "tokconform": "unicode-classes",
        "format": FORMAT,
        "patterns": [
            {"source": p.source, "dialect": p.dialect, "unicode": p.unicode}
            for p in tables.patterns
        ],
        "classes": [
            {"name": found.name, "mask": 1 << bit, "means": found.means, "unicode": found.unicode}
            for bit, found in enumerate(tables.classes)
        ],
        "starts": tables.starts,
        "masks": tables.masks,
        **({"mappings": [table._asdict() for table in tables.mappings]} if tables.mappings else {}),
    }
    return json.dumps(document) + "\n"


def as_c(tables: Tables) -> str:
    width = next(bits for bits in (8, 16, 32) if len(tables.classes) <= bits)
    lines = [
        f"// Written by `tokconform export --as unicode-c`, format {FORMAT}. Do not edit.",
        f"// {LICENCE}",
        "#ifndef UNICODE_CLASSES_H",
        "#define UNICODE_CLASSES_H",
        "#include <stdint.h>",
        "",
        f"#define UNICODE_CLASSES_FORMAT {FORMAT}",
        "enum {",
        *(
            f"    UC_{found.name} = {1 << bit}, // {found.means}, in Unicode {found.unicode}"
            for bit, found in enumerate(tables.classes)
        ),
        "};",
        "",
        f"static const uint{width}_t unicode_ascii_masks[128] = {{",
        *_rows(_ascii_masks(tables)),
        "};",
        f"static const uint32_t unicode_run_starts[{len(tables.starts)}] = {{",
        *_rows(map(hex, tables.starts)),
        "};",
        f"static const uint{width}_t unicode_run_masks[{len(tables.masks)}] = {{",
        *_rows(tables.masks),
        "};",
        "",
        "// The UC_ bits of a code point, or 0 for a number above U+10FFFF.",
        "static inline uint32_t unicode_classes(uint32_t code) {",
        f"    uint32_t low = 0, high = {len(tables.starts)};",
        "    if (code < 128) return unicode_ascii_masks[code];",
        "    while (high - low > 1) {",
        "        uint32_t middle = (low + high) / 2;",
        "        if (unicode_run_starts[middle] <= code) low = middle;",
        "        else high = middle;",
        "    }",
        "    return unicode_run_masks[low];",
        "}",
        *(line for table in tables.mappings for line in _c_mapping(table)),
        "#endif",
    ]
    return "\n".join(lines) + "\n"


def _arrays(table: mappings.Table) -> dict[str, list[int]]:
    arrays = {"keys": table.keys, "starts": table.starts, "values": table.values}
    return {f"{table.name}_{part}": numbers for part, numbers in arrays.items()}


def _c_mapping(table: mappings.Table) -> Iterator[str]:
    name = f"unicode_{table.name}"
    yield ""
    for array, numbers in _arrays(table).items():
        yield from (f"static const uint32_t unicode_{array}[] = {{", *_rows(numbers), "};")
    yield from (
        f"// {table.name}: {table.means}, in Unicode {table.unicode}.",
        "// Points *values at those of a code point, and returns their count: 0 if it has none.",
        f"static inline uint32_t {name}(uint32_t code, const uint32_t **values) {{",
        f"    uint32_t low = 0, high = {len(table.keys)};",
        "    while (high - low > 1) {",
        "        uint32_t middle = (low + high) / 2;",
        f"        if ({name}_keys[middle] <= code) low = middle;",
        "        else high = middle;",
        "    }",
        f"    *values = {name}_values + {name}_starts[low];",
        f"    if ({name}_keys[low] != code) return 0;",
        f"    return {name}_starts[low + 1] - {name}_starts[low];",
        "}",
    )


def _fortran_array(name: str, numbers: list[int]) -> Iterator[str]:
    """In parts, because a statement may have only 255 continuation lines."""
    parts = {f"{name}_{at // 1000}": numbers[at : at + 1000] for at in range(0, len(numbers), 1000)}
    arrays: dict[str, Iterable[object]] = {**parts, name: list(parts)}
    for array, items in arrays.items():
        yield f"  integer(int32), parameter, private :: {array}(*) = [ &"
        yield " &\n".join(_rows(items)) + "]"


def as_fortran(tables: Tables) -> str:
    lines = [
        f"! Written by `tokconform export --as unicode-fortran`, format {FORMAT}. Do not edit.",
        f"! {LICENCE}",
        "module unicode_tables",
        "  use, intrinsic :: iso_fortran_env, only: int32",
        "  implicit none",
        "  private :: int32",
        "",
        f"  integer, parameter :: unicode_classes_format = {FORMAT}",
        *(
            f"  integer(int32), parameter :: uc_{found.name.lower()} = {1 << bit}"
            f" ! {found.means}, in Unicode {found.unicode}"
            for bit, found in enumerate(tables.classes)
        ),
        "",
        *_fortran_array("starts", tables.starts),
        *_fortran_array("masks", tables.masks),
        *(
            line
            for table in tables.mappings
            for array, numbers in _arrays(table).items()
            for line in _fortran_array(array, numbers)
        ),
        "contains",
        "  ! The uc_ bits of a code point, or 0 for a number that is not one.",
        "  elemental integer(int32) function unicode_classes(code)",
        "    integer(int32), intent(in) :: code",
        "    integer :: low, high, middle",
        "    low = 1",
        "    high = size(starts) + 1",
        "    do while (high - low > 1)",
        "      middle = (low + high) / 2",
        "      if (starts(middle) <= code) then",
        "        low = middle",
        "      else",
        "        high = middle",
        "      end if",
        "    end do",
        "    unicode_classes = merge(masks(low), 0_int32, code >= 0)",
        "  end function",
        *(line for table in tables.mappings for line in _fortran_mapping(table)),
        "end module",
    ]
    return "\n".join(lines) + "\n"


def _fortran_mapping(table: mappings.Table) -> list[str]:
    name = table.name
    return [
        f"  ! {name}: {table.means}, in Unicode {table.unicode}. Empty if a code point has none.",
        f"  pure function unicode_{name}(code) result(values)",
        "    integer(int32), intent(in) :: code",
        "    integer(int32), allocatable :: values(:)",
        "    integer :: low, high, middle",
        "    low = 1",
        f"    high = size({name}_keys) + 1",
        "    do while (high - low > 1)",
        "      middle = (low + high) / 2",
        f"      if ({name}_keys(middle) <= code) then",
        "        low = middle",
        "      else",
        "        high = middle",
        "      end if",
        "    end do",
        f"    high = merge(low + 1, low, {name}_keys(low) == code)",
        f"    values = {name}_values({name}_starts(low) + 1:{name}_starts(high))",
        "  end function",
    ]


def _camel_case(name: str) -> str:
    return name.title().replace("_", "")


def _go_array(name: str, numbers: Iterable[object]) -> list[str]:
    rows = "\n".join(f"\t{row.strip()}" for row in _rows(numbers))
    return ["", f"var unicode{_camel_case(name)} = []uint32{{", f"{rows},", "}"]


def as_go(tables: Tables, package: str = "tokenizer") -> str:
    lines = [
        f"// Code generated by `tokconform export --as unicode-go`, format {FORMAT}. DO NOT EDIT.",
        f"// {LICENCE}",
        "",
        f"package {package}",
        "",
        'import "sort"',
        "",
    ]
    for bit, found in enumerate(tables.classes):
        lines += [
            f"// {found.means}, in Unicode {found.unicode}",
            f"const uc{_camel_case(found.name)} = {1 << bit}",
            "",
        ]
    lines += [
        "// unicodeClasses returns the uc bits of a code point, or 0 for a number that is not one.",
        "func unicodeClasses(char rune) uint32 {",
        "\tcode := uint32(char)",
        "\tif code < 128 {",
        "\t\treturn unicodeAsciiMasks[code]",
        "\t}",
        "\tisAbove := func(at int) bool { return unicodeRunStarts[at] > code }",
        "\treturn unicodeRunMasks[sort.Search(len(unicodeRunStarts), isAbove)-1]",
        "}",
        *_go_array("ascii_masks", _ascii_masks(tables)),
        *_go_array("run_starts", map(hex, tables.starts)),
        *_go_array("run_masks", tables.masks),
    ]
    for table in tables.mappings:
        name = f"unicode{_camel_case(table.name)}"
        lines += [
            "",
            f"// {name} gives {table.means}, in Unicode {table.unicode}, or nil if it has none.",
            f"func {name}(char rune) []uint32 {{",
            f"\tkeys, starts := {name}Keys, {name}Starts",
            "\tat := sort.Search(len(keys), func(at int) bool { return keys[at] >= uint32(char) })",
            "\tif at == len(keys) || keys[at] != uint32(char) {",
            "\t\treturn nil",
            "\t}",
            f"\treturn {name}Values[starts[at]:starts[at+1]]",
            "}",
        ]
        for array, numbers in _arrays(table).items():
            lines += _go_array(array, numbers)
    return "\n".join(lines) + "\n"


def _rust_array(name: str, numbers: Iterable[object]) -> list[str]:
    return ["", "#[rustfmt::skip]", f"static {name.upper()}: &[u32] = &[", *_rows(numbers), "];"]


def as_rust(tables: Tables) -> str:
    lines = [
        f"// Written by `tokconform export --as unicode-rust`, format {FORMAT}. Do not edit.",
        f"// {LICENCE}",
        "#![allow(dead_code)]",
        "",
    ]
    for bit, found in enumerate(tables.classes):
        lines += [
            f"// {found.means}, in Unicode {found.unicode}",
            f"pub const UC_{found.name}: u32 = {1 << bit};",
        ]
    lines += [
        "",
        "/// The UC_ bits of a character.",
        "pub fn unicode_classes(character: char) -> u32 {",
        "    let code = u32::from(character);",
        "    if code < 128 {",
        "        return ASCII_MASKS[code as usize];",
        "    }",
        "    RUN_MASKS[RUN_STARTS.partition_point(|&start| start <= code) - 1]",
        "}",
        *_rust_array("ascii_masks", _ascii_masks(tables)),
        *_rust_array("run_starts", map(hex, tables.starts)),
        *_rust_array("run_masks", tables.masks),
    ]
    for table in tables.mappings:
        name = table.name.upper()
        lines += [
            "",
            f"/// Gives {table.means}, in Unicode {table.unicode}. Empty if it has none.",
            f"pub fn unicode_{table.name}(character: char) -> &'static [u32] {{",
            f"    let starts = {name}_STARTS;",
            f"    match {name}_KEYS.binary_search(&u32::from(character)) {{",
            f"        Ok(at) => &{name}_VALUES[starts[at] as usize..starts[at + 1] as usize],",
            "        Err(_) => &[],",
            "    }",
            "}",
        ]
        for array, numbers in _arrays(table).items():
            lines += _rust_array(array, numbers)
    return "\n".join(lines) + "\n"
