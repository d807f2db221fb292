// Usage: node tiktoken-wasm.js NAME
import { get_encoding } from "tiktoken";
import { serve } from "./protocol.js";

const encoding = get_encoding(process.argv[2]);
await serve({
  encode: (text) => encoding.encode_ordinary(text),
  encode_special: (text) => encoding.encode(text, "all"),
  decode: (ids) => encoding.decode(Uint32Array.from(ids)),
});
