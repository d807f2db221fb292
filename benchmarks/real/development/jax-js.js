// Usage: node jax-js.js unigram SENTENCEPIECE, or node jax-js.js ENCODING TIKTOKEN
import { readFileSync } from "node:fs";
import { opfs, tokenizers } from "@jax-js/loaders";
import { serve } from "./protocol.js";

// The package looks in a browser's cache before it downloads a vocabulary. The file stands in for that cache.
const [kind, path] = process.argv.slice(2);
opfs.read = async () => new Uint8Array(readFileSync(path));

if (kind === "unigram") {
  // This class does not mean to recognise special tokens, nor to wrap.
  const tokenizer = await tokenizers.loadSentencePiece(path);
  await serve({
    encode: (text) => tokenizer.encode(text),
    decode_text: (ids) => tokenizer.decode(ids),
  });
} else {
  const tokenizer = await tokenizers.getBpe(kind);
  await serve({
    encode: (text) => tokenizer.encode(text),
    encode_special: (text) => tokenizer.encodeWithSpecialTokens(text),
    decode: (ids) => tokenizer.decodeBytes(ids),
    decode_text: (ids) => tokenizer.decode(ids),
  });
}
