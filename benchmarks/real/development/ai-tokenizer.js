// Usage: node ai-tokenizer.js
// The package ships cl100k_base.
import { Tokenizer } from "ai-tokenizer";
import * as cl100k from "ai-tokenizer/encoding/cl100k_base";
import { serve } from "./protocol.js";

const tokenizer = new Tokenizer(cl100k);

await serve({
  encode: (text) => tokenizer.encode(text, [], []),
  encode_special: (text) => tokenizer.encode(text, "all"),
  decode_text: (ids) => tokenizer.decode(ids),
});
