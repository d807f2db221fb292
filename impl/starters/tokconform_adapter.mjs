// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
import { createInterface } from "node:readline";

// Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in process.argv.

class Unsupported extends Error {}

const operations = {
  // The spelling of a special token is ordinary text. Add no BOS or EOS.
  encode(text) {
    throw new Unsupported(); // YOUR CALL: return the token IDs
  },
  // Special tokens are spelled out. If your decoder returns a string, rename this to decode_text.
  decode(ids) {
    throw new Unsupported(); // YOUR CALL: return the exact bytes, as a Uint8Array
  },
};

async function answer(op, payload) {
  if (!Object.hasOwn(operations, op)) throw new Unsupported();
  if (op.startsWith("encode")) {
    // Buffer keeps a leading byte order mark, which TextDecoder would drop.
    const text = Buffer.from(payload.join(""), "hex").toString("utf8");
    return Array.from(await operations[op](text), String).join(" ");
  }
  return Buffer.from(await operations[op](payload.map(Number))).toString("hex");
}

process.stdout.write(`ready 1 ${Object.keys(operations).join(" ")}\n`);
for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const [number, op, , ...payload] = line.split(" ");
  let reply;
  try {
    reply = `ok ${await answer(op, payload)}`.trimEnd();
  } catch (error) {
    const message = String(error).replace(/[^ -~]/g, " ");
    reply = error instanceof Unsupported ? "unsupported" : `error ${message}`;
  }
  process.stdout.write(`${number} ${reply}\n`);
}
