// Usage: node mistral-tokenizer-js.js
// The package never recognises special tokens. Each call's second argument says whether there is a BOS.
import tokenizer from "mistral-tokenizer-js";
import { serve } from "./protocol.js";

await serve({
  encode: (text) => tokenizer.encode(text, false),
  encode_wrapped: (text) => tokenizer.encode(text, true),
  decode_text: (ids) => tokenizer.decode(ids, false),
});
