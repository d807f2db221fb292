// Usage: node tiktokenizer.js ENCODING RANK-FILE
// The package's `createByEncoderName` and `createByModelName` download.
import { createTokenizer, getRegexByEncoder, getSpecialTokensByEncoder } from "@microsoft/tiktokenizer";
import { serve } from "./protocol.js";

const [encoding, ranks] = process.argv.slice(2);
const specials = getSpecialTokensByEncoder(encoding);
const allowed = [...specials.keys()];
const tokenizer = createTokenizer(ranks, specials, getRegexByEncoder(encoding));

await serve({
  encode: (text) => tokenizer.encode(text),
  encode_special: (text) => tokenizer.encode(text, allowed),
  encode_truncated: (limit, text) => tokenizer.encodeTrimSuffix(text, limit, allowed).tokenIds,
  decode_text: (ids) => tokenizer.decode(ids),
});
