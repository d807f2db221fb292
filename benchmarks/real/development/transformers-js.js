// Usage: node transformers-js.js TOKENIZER.JSON
// The package always recognises special tokens and wraps. Its `from_pretrained` may download.
import { readFileSync } from "node:fs";
import tokenizers from "@xenova/transformers/src/tokenizers.js";
import { serve } from "./protocol.js";

// The second argument stands in for tokenizer_config.json. T5Tokenizer adds nothing to its base class.
const file = JSON.parse(readFileSync(process.argv[2], "utf8"));
const tokenizer = new tokenizers.T5Tokenizer(file, { model_max_length: Infinity });

// The clean-up is on by default, and `tokenizers` has none.
const decoder = (skip_special_tokens) => (ids) =>
  tokenizer.decode(ids, { skip_special_tokens, clean_up_tokenization_spaces: false });

await serve({
  encode_wrapped: (text) => tokenizer.encode(text),
  encode_truncated: (max_length, text) =>
    tokenizer(text, { truncation: true, max_length, return_tensor: false }).input_ids[0],
  decode_text: decoder(false),
  decode_plain: decoder(true),
});
