// Usage: node nlpjs.js VOCAB.TXT
// This is for a cased model. The package has no decoder.
import { readFileSync } from "node:fs";
import bert from "@nlpjs/bert-tokenizer";
import { serve } from "./protocol.js";

const vocabContent = readFileSync(process.argv[2], "utf8");
const tokenizer = new bert.BertWordPieceTokenizer({ vocabContent, lowercase: false });

// The benchmark does not read UTF-16 indices. One that is past the end stays so.
const characters = (text, index) => [...text.slice(0, index)].length + Math.max(0, index - text.length);

await serve(
  {
    encode: (text) => tokenizer.tokenizeSentence(text).ids,
    encode_wrapped: (text) => tokenizer.encode(text).ids,
    encode_offsets(text) {
      const { ids, offsets } = tokenizer.tokenizeSentence(text);
      return ids.map((id, index) => [id, ...offsets[index].map((end) => characters(text, end))]);
    },
    encode_truncated: (limit, text) => tokenizer.encode(text, undefined, 0, limit).ids,
    encode_pair(limit, first, second) {
      const { ids, typeIds } = tokenizer.encode(first, second, 0, limit);
      return ids.map((id, index) => [id, typeIds[index]]);
    },
  },
  ["offsets=chars"],
);
