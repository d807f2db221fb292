//! Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
//! A call may unwrap: a panic becomes that one case's error.
use std::io::{stdin, BufRead};
use std::panic::{catch_unwind, AssertUnwindSafe};

/// Change this to "decode_text" if your decoder returns a String, and return its `into_bytes()`.
const DECODE: &str = "decode";

#[allow(unused_mut, unused_variables)]
fn main() {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in env::args.

    let mut answer = |op: &str, payload: &[&str]| -> Option<String> {
        if op == "encode" {
            let hex = payload.concat();
            let byte = |i| u8::from_str_radix(&hex[2 * i..2 * i + 2], 16).unwrap();
            let text = String::from_utf8((0..hex.len() / 2).map(byte).collect()).unwrap();
            // The spelling of a special token is ordinary text. Add no BOS or EOS.
            let ids: Vec<u32> = None?; // YOUR CALL: the token IDs
            Some(ids.iter().map(|id| format!("{id} ")).collect())
        } else if op == DECODE {
            let ids: Vec<u32> = payload.iter().map(|id| id.parse().unwrap()).collect();
            // Special tokens are spelled out.
            let bytes: Vec<u8> = None?; // YOUR CALL: the exact bytes
            Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
        } else {
            None
        }
    };

    println!("ready 1 encode {DECODE}"); // Rust flushes standard output at each line's end.
    for line in stdin().lock().lines() {
        let line = line.unwrap();
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        let reply = match catch_unwind(AssertUnwindSafe(|| answer(words[1], &words[3..]))) {
            Ok(Some(payload)) => format!("ok {payload}"),
            Ok(None) => "unsupported".to_string(),
            Err(panic) => {
                let owned = panic.downcast_ref::<String>().map(String::as_str);
                let message = owned.or(panic.downcast_ref::<&str>().copied());
                format!("error {}", message.unwrap_or("panic").escape_default())
            }
        };
        println!("{} {}", words[0], reply.trim_end());
    }
}
