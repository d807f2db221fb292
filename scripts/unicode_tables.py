"""Regenerate the tables in reference/tokref/unicode/ from the Unicode Character Database.

Needs Node.js with npm, and `pip install unicodedata2==18.0.0`. The database comes from the npm
packages @unicode/unicode-VERSION; unicodedata2 adds the combining classes, which they lack.
"""

import json
import subprocess
import tempfile
from itertools import groupby, pairwise
from pathlib import Path

import unicodedata2

# 8.0 is here because two components of `tokenizers` still use it.
VERSIONS = "8.0 9.0 10.0 11.0 12.0 12.1 13.0 14.0 15.0 15.1 16.0 17.0 18.0".split()  # noqa: SIM905
OLDEST_HOST = "14.0"  # Python 3.11's unicodedata
TARGET = Path(__file__).parents[1] / "reference/tokref/unicode/tables.json"
GRAPHEMES_VERSION = "17.0"  # that of the unicode-segmentation crate in `tokenizers`

DUMP = """
import fs from "node:fs";
const root = `./node_modules/@unicode/unicode-${process.argv[1]}.0`;
const load = async (path) => {
  const file = [".mjs", ".js"].map((end) => `${root}/${path}${end}`).find(fs.existsSync);
  return (await import(file)).default;
};
const values = (property) => fs.readdirSync(`${root}/${property}`, { withFileTypes: true })
  .filter((entry) => entry.isDirectory()).map((entry) => `${property}/${entry.name}`);
const sets = {};
for (const name of [...values("General_Category"), ...values("Script"),
                    "Binary_Property/Alphabetic", "Binary_Property/White_Space"])
  sets[name] = (await load(`${name}/ranges`)).map((range) => [range.begin, range.end]);
const lower = [...await load("Simple_Case_Mapping/Lowercase/code-points")];
const breaks = {};
if (process.argv[2] === "breaks")
  for (const name of [...values("Grapheme_Cluster_Break"), ...values("Indic_Conjunct_Break"),
                      "Binary_Property/Extended_Pictographic"])
    breaks[name] = (await load(`${name}/ranges`)).flatMap((range) => [range.begin, range.end]);
console.log(JSON.stringify({ sets, lower, breaks }));
"""
GROUPS = {"Letter", "Cased_Letter", "Mark", "Number", "Punctuation", "Symbol", "Separator", "Other"}


def dump(folder: str, version: str) -> dict:
    package = f"@unicode/unicode-{version}.0"
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, package], check=True)
    node = ["node", "--input-type=module", "-e", DUMP, version]
    node += ["breaks"] if version == GRAPHEMES_VERSION else []
    return json.loads(subprocess.run(node, cwd=folder, check=True, capture_output=True).stdout)


def history(ranges_by_version: list[list[list[int]]]) -> list[list[int]]:
    """Rows of [start, stop, mask], where bit N of the mask says: a member in VERSIONS[N]."""
    flips: dict[int, int] = {}
    for bit, ranges in enumerate(ranges_by_version):
        for edge in (edge for span in ranges for edge in span):
            flips[edge] = flips.get(edge, 0) ^ (1 << bit)
    rows, mask = [], 0
    for start, stop in pairwise(sorted(edge for edge in flips if flips[edge])):
        mask ^= flips[start]
        if mask:
            rows.append([start, stop, mask])
    return rows


def late_normalization(unassigned: list[list[int]]) -> dict:
    """Normalization data for the characters that the oldest supported Python does not know."""
    late = [chr(point) for start, stop in unassigned for point in range(start, stop)]
    tables: dict[str, dict] = {"combining": {}, "NFD": {}, "NFKD": {}, "compose": {}}
    for char in late:
        if unicodedata2.combining(char):
            tables["combining"][char] = unicodedata2.combining(char)
        for form in ("NFD", "NFKD"):
            if unicodedata2.normalize(form, char) != char:
                tables[form][char] = unicodedata2.normalize(form, char)
        if char in tables["NFD"] and unicodedata2.normalize("NFC", char) == char:
            pair = "".join(chr(int(n, 16)) for n in unicodedata2.decomposition(char).split())
            tables["compose"][pair] = char
    return tables


def write(path: Path, tables: dict[str, object]) -> None:
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in tables.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_graphemes(breaks: dict[str, list[int]]) -> None:
    """Write each class as the code points at which membership flips."""
    classes: dict[str, object] = {}
    for name, edges in sorted(breaks.items()):
        kind, value = name.split("/")
        if value not in ("Other", "None"):
            classes[f"InCB_{value}" if kind == "Indic_Conjunct_Break" else value] = edges
    write(TARGET.with_name("graphemes.json"), classes)


def main() -> None:
    assert unicodedata2.unidata_version.startswith(VERSIONS[-1])
    with tempfile.TemporaryDirectory() as folder:
        dumps = [dump(folder, version) for version in VERSIONS]
    tables: dict[str, object] = {"versions": VERSIONS}
    for name, ranges in sorted(dumps[-1]["sets"].items()):
        kind, value = name.split("/")
        rows = history([d["sets"].get(name, []) for d in dumps])
        if kind != "General_Category":
            tables[f"{'sc' if kind == 'Script' else 'is'}={value}"] = rows
        elif value not in GROUPS:
            tables[f"gc={unicodedata2.category(chr(ranges[0][0]))}"] = rows
    mappings = sorted((*pair, bit) for bit, d in enumerate(dumps) for pair in d["lower"])
    tables["lower"] = [
        [*pair, sum(1 << row[2] for row in rows)]
        for pair, rows in groupby(mappings, key=lambda row: row[:2])
    ]
    unassigned = dumps[VERSIONS.index(OLDEST_HOST)]["sets"]["General_Category/Unassigned"]
    tables |= late_normalization(unassigned)
    write(TARGET, tables)
    write_graphemes(dumps[VERSIONS.index(GRAPHEMES_VERSION)]["breaks"])


if __name__ == "__main__":
    main()
