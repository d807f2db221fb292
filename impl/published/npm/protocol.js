// The port protocol, shared by the npm adapters. An encode operation takes a string and returns
// IDs; a decode operation takes IDs and returns a string or bytes.
import { createInterface } from "node:readline";

function answer(op, call, payload) {
  if (op.startsWith("encode")) {
    // Buffer keeps a leading byte order mark, which TextDecoder would drop.
    const text = Buffer.from(payload.join(""), "hex").toString("utf8");
    // A bare join would spell an undefined ID as nothing, and so hide it.
    return Array.from(call(text), String).join(" ");
  }
  return Buffer.from(call(payload.map(Number))).toString("hex");
}

export async function serve(operations) {
  process.stdout.write(`ready 1 ${Object.keys(operations).join(" ")}\n`);
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const [number, op, , ...payload] = line.split(" ");
    let reply = "unsupported";
    try {
      if (Object.hasOwn(operations, op)) reply = `ok ${answer(op, operations[op], payload)}`;
    } catch (error) {
      reply = `error ${String(error).replace(/[^ -~]/g, " ")}`;
    }
    process.stdout.write(`${number} ${reply.trimEnd()}\n`);
  }
}
