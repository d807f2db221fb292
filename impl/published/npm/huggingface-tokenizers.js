// Usage: node huggingface-tokenizers.js TOKENIZER.JSON
// The package always recognises special tokens, so there is no `encode`.
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";
import { serve, Unsupported } from "./protocol.js";

// Stands in for tokenizer_config.json. The clean-up is on by default, and `tokenizers` has none.
const config = { clean_up_tokenization_spaces: false };
const tokenizer = new Tokenizer(JSON.parse(readFileSync(process.argv[2], "utf8")), config);

const pair = (first, second) => tokenizer.encode(first, { text_pair: second, return_token_type_ids: true });

// The package cannot cut, so a pair that is over its limit is declined.
function encode_pair(limit, first, second) {
  const { ids, token_type_ids: types } = pair(first, second);
  if (limit && ids.length > limit) throw new Unsupported();
  return ids.map((id, at) => [id, types[at]]);
}

await serve({
  encode_special: (text) => tokenizer.encode(text, { add_special_tokens: false }).ids,
  encode_wrapped: (text) => tokenizer.encode(text, { add_special_tokens: true }).ids,
  decode_text: (ids) => tokenizer.decode(ids, { skip_special_tokens: false }),
  decode_plain: (ids) => tokenizer.decode(ids, { skip_special_tokens: true }),
  // It has type IDs only with some post-processors.
  ...(pair("a", "b").token_type_ids && { encode_pair }),
});
