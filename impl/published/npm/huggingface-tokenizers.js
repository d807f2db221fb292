// Usage: node huggingface-tokenizers.js TOKENIZER.JSON
// The package always recognises special tokens, so there is no `encode`.
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";
import { serve } from "./protocol.js";

// Stands in for tokenizer_config.json. The clean-up is on by default, and `tokenizers` has none.
const config = { clean_up_tokenization_spaces: false };
const tokenizer = new Tokenizer(JSON.parse(readFileSync(process.argv[2], "utf8")), config);
await serve({
  encode_special: (text) => tokenizer.encode(text, { add_special_tokens: false }).ids,
  encode_wrapped: (text) => tokenizer.encode(text, { add_special_tokens: true }).ids,
  decode_text: (ids) => tokenizer.decode(ids, { skip_special_tokens: false }),
});
