// Usage: node llama2-tokenizer.js SENTENCEPIECE
// The package never wraps. No special tokens are added to it.
import { readFileSync } from "node:fs";
import { Llama2Tokenizer } from "@lenml/llama2-tokenizer";
import { serve } from "./protocol.js";

// A SentencePiece model begins with its pieces, which are field 1, and a piece with its text.
// Each piece is under 128 bytes, so its length takes one byte.
function* pieces(model) {
  const firstField = 0x0a;
  for (let at = 0; model[at] === firstField; at += 2 + model[at + 1]) {
    yield model.toString("utf8", at + 4, at + 4 + model[at + 3]);
  }
}

// The package's own vocabularies are such tables, with a space for each U+2581.
const entries = Array.from(pieces(readFileSync(process.argv[2])), (piece, id) => [piece.replaceAll("\u2581", " "), id]);
const tokenizer = new Llama2Tokenizer();
tokenizer.install_vocab(Object.fromEntries(entries));

await serve({
  encode: (text) => tokenizer.encode(text),
  decode_text: (ids) => tokenizer.decode(ids),
});
