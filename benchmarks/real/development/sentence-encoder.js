// Usage: node sentence-encoder.js SENTENCEPIECE
// The package has no decoder and no special tokens. Its `load` functions download.
import { readFileSync } from "node:fs";
import use from "@tensorflow-models/universal-sentence-encoder/dist/tokenizer/index.js";
import { serve } from "./protocol.js";

const RESERVED = 3; // T5 begins with <pad>, </s> and <unk>.
const UNKNOWN = 2;

// A SentencePiece model begins with its pieces, which are field 1, and a piece with its text and
// then its score. Each piece is under 128 bytes, so its length takes one byte.
function* pieces(model) {
  const firstField = 0x0a;
  for (let at = 0; model[at] === firstField; at += 2 + model[at + 1]) {
    const end = at + 4 + model[at + 3];
    yield [model.toString("utf8", at + 4, end), model.readFloatLE(end + 1)];
  }
}

// The package needs the unknown token to come first, spelled as one character.
const vocabulary = Array.from(pieces(readFileSync(process.argv[2])));
vocabulary[0] = ["\ufffd", 0];
const tokenizer = new use.Tokenizer(vocabulary, RESERVED);

await serve({ encode: (text) => tokenizer.encode(text).map((id) => (id === 0 ? UNKNOWN : id)) });
