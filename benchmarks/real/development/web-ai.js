// Usage: node web-ai.js TOKENIZER.JSON
// The package always wraps. Its models download their files, and then make this same call.
import { readFileSync } from "node:fs";
import { serve } from "./protocol.js";

// The file is a module, but its package does not say so, since it is meant for a bundler.
const source = readFileSync(new URL(import.meta.resolve("@visheratin/web-ai/dist/text/tokenizer.js")));
const { default: Tokenizer } = await import(`data:text/javascript;base64,${source.toString("base64")}`);
const tokenizer = Tokenizer.fromConfig(JSON.parse(readFileSync(process.argv[2], "utf8")));

await serve({
  encode_wrapped: (text) => tokenizer.encode(text),
  decode_text: (ids) => tokenizer.decode(ids, false),
  decode_plain: (ids) => tokenizer.decode(ids, true),
});
