// Usage: node huggingface-jinja.js TEMPLATE FOLDER
// The package only renders. What transformers does around its template is done here.
import { readFileSync } from "node:fs";
import { Template } from "@huggingface/jinja";
import { serve } from "./protocol.js";

const template = new Template(readFileSync(process.argv[2], "utf8"));
const config = JSON.parse(readFileSync(`${process.argv[3]}/tokenizer_config.json`, "utf8"));
const tokens = Object.entries(config)
  .filter(([name, token]) => name.endsWith("_token") && token && typeof token !== "boolean")
  .map(([name, token]) => [name, token.content ?? token]);
const withoutNulls = (message) =>
  Object.fromEntries(Object.entries(message).filter(([, value]) => value !== null));

await serve({
  chat_text(conversation) {
    const chat = JSON.parse(conversation);
    const messages = chat.messages.map(withoutNulls);
    return template.render({ ...Object.fromEntries(tokens), tools: null, ...chat, messages });
  },
});
