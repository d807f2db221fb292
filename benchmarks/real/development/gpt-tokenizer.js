// Usage: node gpt-tokenizer.js
import { decode, encode } from "gpt-tokenizer/encoding/cl100k_base";
import { serve } from "./protocol.js";

await serve({
  encode: (text) => encode(text, { disallowedSpecial: new Set() }),
  encode_special: (text) => encode(text, { allowedSpecial: new Set(["all"]), disallowedSpecial: new Set() }),
  decode_text: (ids) => decode(ids),
});
