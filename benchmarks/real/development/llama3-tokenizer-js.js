// Usage: node llama3-tokenizer-js.js
// The package has its vocabulary built in, and always recognises special tokens.
import tokenizer from "llama3-tokenizer-js";
import { serve } from "./protocol.js";

await serve({
  encode_special: (text) => tokenizer.encode(text, { bos: false, eos: false }),
  decode_text: (ids) => tokenizer.decode(ids),
});
