// Usage: node js-tiktoken.js NAME
import { getEncoding } from "js-tiktoken";
import { serve } from "./protocol.js";

const encoding = getEncoding(process.argv[2]);
await serve({
  encode: (text) => encoding.encode(text, [], []),
  encode_special: (text) => encoding.encode(text, "all"),
  decode_text: (ids) => encoding.decode(ids),
});
