// Usage: node gpt-tokenizer.js NAME
import { serve } from "./protocol.js";

const { encode, decode, decodeGenerator } = await import(`gpt-tokenizer/encoding/${process.argv[2]}`);
await serve({
  encode: (text) => encode(text, { disallowedSpecial: new Set() }),
  encode_special: (text) => encode(text, { allowedSpecial: "all" }),
  decode_text: (ids) => decode(ids),
  decode_stream: (ids) => [...decodeGenerator(ids)].join(""),
});
