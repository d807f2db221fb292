// GPT-2 from vocab.json and merges.txt, with a hand-written scanner in place of the pattern.
// Usage: node scanner.mjs VOCAB_JSON MERGES_TXT UNICODE_CLASSES_JSON
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [vocabFile, mergesFile, classesFile] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const END_OF_TEXT = "<|endoftext|>";
const CONTRACTIONS = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];
const [OTHER, LETTER, NUMBER, SPACE] = [0, 1, 2, 4]; // as in the table's masks

const idOf = new Map(Object.entries(JSON.parse(vocabFile)));
const tokenOf = [];
for (const [token, id] of idOf) tokenOf[id] = token;

const ranks = new Map();
const lines = mergesFile.split("\n").filter((line) => line && !line.startsWith("#version"));
lines.forEach((line, rank) => ranks.set(line, rank));

const charOf = [];
const byteOf = new Map();
for (let byte = 0, spare = 256; byte < 256; byte++) {
  const visible = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  charOf[byte] = String.fromCharCode(visible ? byte : spare++);
  byteOf.set(charOf[byte], byte);
}

const { starts, masks } = JSON.parse(classesFile);
const classes = new Uint8Array(0x110000);
starts.forEach((start, run) => classes.fill(masks[run], start, starts[run + 1]));

function classOf(char) {
  const code = char.codePointAt(0);
  return classes[code];
}

function pieceEnd(chars, start) {
  if (chars[start] === "'") {
    const ahead = chars.slice(start, start + 3).join("");
    const found = CONTRACTIONS.find((ending) => ahead.startsWith(ending));
    if (found) return start + found.length;
  }
  let end = start;
  if (chars[end] === " " && end + 1 < chars.length && classOf(chars[end + 1]) !== SPACE) end++;
  const kind = classOf(chars[end]);
  while (end < chars.length && classOf(chars[end]) === kind) end++;
  if (kind === SPACE && end < chars.length && end - start > 1) end--;
  return end;
}

function bpe(piece) {
  const symbols = Array.from(Buffer.from(piece, "utf8"), (byte) => charOf[byte]);
  const rankAt = (i) => ranks.get(symbols[i] + " " + symbols[i + 1]) ?? Infinity;
  const pairs = symbols.slice(1).map((_, i) => rankAt(i));
  for (;;) {
    let at = -1;
    let best = Infinity;
    for (let i = 0; i < pairs.length; i++) {
      if (pairs[i] < best) [at, best] = [i, pairs[i]];
    }
    if (at < 0) break;
    symbols.splice(at, 2, symbols[at] + symbols[at + 1]);
    pairs.splice(at, 1);
    if (at > 0) pairs[at - 1] = rankAt(at - 1);
    if (at < pairs.length) pairs[at] = rankAt(at);
  }
  return symbols.map((symbol) => idOf.get(symbol));
}

const cache = new Map();

function encode(text) {
  const chars = Array.from(text);
  const ids = [];
  for (let start = 0, end; start < chars.length; start = end) {
    end = pieceEnd(chars, start);
    const piece = chars.slice(start, end).join("");
    if (!cache.has(piece)) cache.set(piece, bpe(piece));
    for (const id of cache.get(piece)) ids.push(id);
  }
  return ids;
}

function encodeSpecial(text) {
  const segments = text.split(END_OF_TEXT);
  return segments.flatMap((segment, n) => (n ? [idOf.get(END_OF_TEXT)] : []).concat(encode(segment)));
}

function decode(ids) {
  const spelled = ids.map((id) => tokenOf[id]).join("");
  return Buffer.from(Array.from(spelled, (char) => byteOf.get(char)));
}

function decodeText(ids) {
  return Buffer.from(decode(ids).toString("utf8"));
}

function decodeStream(ids) {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let text = "";
  for (const id of ids) text += decoder.decode(decode([id]), { stream: true });
  return Buffer.from(text + decoder.decode());
}

const encoders = { encode, encode_special: encodeSpecial };
const decoders = { decode, decode_text: decodeText, decode_stream: decodeStream };

function answer(op, payload) {
  if (op in decoders) return decoders[op](payload.map(Number)).toString("hex");
  const input = Buffer.from(payload.join(""), "hex").toString("utf8");
  return encoders[op](input).join(" ");
}

console.log(["ready 1", ...Object.keys(encoders), ...Object.keys(decoders)].join(" "));
createInterface({ input: process.stdin }).on("line", (line) => {
  const [number, op, , ...payload] = line.trim().split(" ");
  try {
    process.stdout.write(`${number} ok ${answer(op, payload)}\n`);
  } catch (error) {
    process.stdout.write(`${number} error ${error.name}\n`);
  }
});
