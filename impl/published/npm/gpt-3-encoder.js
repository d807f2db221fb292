// Usage: node gpt-3-encoder.js
// The package holds GPT-2's vocabulary alone, and never recognises a special token.
import { decode, encode } from "gpt-3-encoder";
import { serve } from "./protocol.js";

await serve({ encode, decode_text: decode });
