// Tests a tokenizer against the vectors in tokconform-fixtures/.
// Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import test from "node:test";
import { inspect, isDeepStrictEqual } from "node:util";

const FOLDER = new URL("tokconform-fixtures/", import.meta.url);
const SKIP = Symbol("not offered");

// Returns IDs, or for decoding a Uint8Array or a string.
async function answer(v) {
  // Use your tokenizer for v.vocabulary. If there is a v.probe, load the files in that folder
  // of FOLDER instead. Ill-formed text comes as v.hex.
  if ("probe" in v || "hex" in v) return SKIP;
  switch (v.op) {
    case "encode": // The spelling of a special token is ordinary text. Add no BOS or EOS.
      return SKIP; // YOUR CALL: return the token IDs of v.text
    case "decode": // If your decoder returns a string, this is "decode_text".
      return SKIP; // YOUR CALL: return the exact bytes of v.ids
  }
  // Add a case for each other operation of your adapter. Some take v.second and v.limit.
  // For offsets and pairs, return an object in the shape of v.expected.
  return SKIP;
}

// The rest reads the files.

function* vectors() {
  for (const name of existsSync(FOLDER) ? readdirSync(FOLDER).sort() : []) {
    if (!name.endsWith(".jsonl")) continue;
    let vocabulary;
    for (const [at, line] of readFileSync(new URL(name, FOLDER), "utf8").split("\n").entries()) {
      if (!line.trim()) continue;
      const v = { vocabulary, ...JSON.parse(line.trim()) };
      if (v.tokconform) vocabulary = v.vocabulary;
      else yield [`${name}:${at + 1}`, line, v];
    }
  }
}

async function answerAsInFile(v) {
  const got = await answer(v);
  if (got === SKIP || v.expected?.ids) return got;
  return v.ids ? { hex: Buffer.from(got).toString("hex") } : Array.from(got, Number);
}

test("tokconform's fixtures", async (t) => {
  let [judged, known, skipped] = [0, 0, 0];
  const failures = [];
  for (const [place, line, v] of vectors()) {
    assert(v.op, `${place}: this vector has no "op"`);
    const got = await answerAsInFile(v).catch(String);
    if (got === SKIP) {
      skipped++;
      continue;
    }
    judged++;
    // A vector that expects nothing must only not crash the process.
    const right = !v.expected || isDeepStrictEqual(got, v.expected);
    if (right && v.known_to_fail) failures.push(`${place} passes now: remove its "known_to_fail"`);
    else if (v.known_to_fail) known++;
    else if (!right) failures.push(`${place}: got ${inspect(got, { compact: true })}\n${line.slice(0, 400)}`);
  }
  t.diagnostic(`${judged} vectors judged, ${known} known to fail, ${skipped} skipped`);
  assert(judged, "No vector was judged. Fill in YOUR CALL, and export fixtures to tokconform-fixtures/.");
  assert(!failures.length, failures.join("\n"));
});
