// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
import { realpathSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

// Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in process.argv.

export class Unsupported extends Error {}

const operations = {
  // The spelling of a special token is ordinary text. Add no BOS or EOS.
  encode(text) {
    throw new Unsupported(); // YOUR CALL: return the token IDs
  },
  // Special tokens are spelled out. If your decoder returns a string, rename this to decode_text.
  decode(ids) {
    throw new Unsupported(); // YOUR CALL: return the exact bytes, as a Uint8Array
  },
  // Add a method for whatever else your tokenizer does:
  //   encode_special(text)               special tokens are recognised
  //   encode_wrapped(text)               and BOS, EOS and the like are added
  //   encode_offsets(text)               as encode_special: [ID, start, end] for each token
  //   encode_truncated(limit, text)      as encode_wrapped, cut to the limit
  //   encode_pair(limit, first, second)  [ID, type ID] for each token. A limit of 0 is none
  //   decode_plain(ids)                  as decode_text, with special tokens skipped
  //   chat(json), chat_text(json)        a conversation's IDs, or its text. Honour the keys
  //                                      chat_template_kwargs, continue_final_message and documents
};
// With "offsets=utf16", spans are indices of the string, and not of its UTF-8.
// With "sanitize_control_tokens", chat keeps the special tokens in content as text.
const flags = operations.chat || operations.chat_text ? ["chat_options"] : [];

// The rest is the protocol.

function readArguments(op, words) {
  if (op.startsWith("decode")) return [words.slice(1).map(Number)];
  const values = ["encode_truncated", "encode_pair"].includes(op) ? [Number(words.shift())] : [];
  // Each text is a count of bytes and, unless that is 0, their hex.
  // Buffer keeps a leading byte order mark, which TextDecoder would drop.
  while (words.length) values.push(words.shift() === "0" ? "" : Buffer.from(words.shift(), "hex").toString("utf8"));
  return values;
}

function spell(op, result) {
  if (op.startsWith("decode") || op === "chat_text") return Buffer.from(result).toString("hex");
  // A bare join would spell an undefined ID as nothing, and so hide it.
  return Array.from(result).flat().map(String).join(" ");
}

export async function serve(operations, flags = []) {
  process.stdout.write(`ready 1 ${[...Object.keys(operations), ...flags].join(" ")}\n`);
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const [number, op, ...words] = line.split(" ");
    let reply;
    try {
      if (!Object.hasOwn(operations, op)) throw new Unsupported();
      reply = `ok ${spell(op, await operations[op](...readArguments(op, words)))}`.trimEnd();
    } catch (error) {
      const message = String(error).replace(/[^ -~]/g, " ");
      reply = error instanceof Unsupported ? "unsupported" : `error ${message}`;
    }
    process.stdout.write(`${number} ${reply}\n`);
  }
}

// Another script may import `serve` instead, and pass its own operations.
if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) await serve(operations, flags);
