//! Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
//! A call may unwrap: a panic becomes that one case's error.
#![allow(dead_code, unused_variables)]
use std::io::{stdin, BufRead};
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use Call::*;

#[rustfmt::skip]
fn main() {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in env::args.
    let tokenizer = ();

    serve(tokenizer, "", &[
        // The spelling of a special token is ordinary text. Add no BOS or EOS.
        ("encode", Encoder(|tokenizer, text| {
            let ids: Vec<u32> = unsupported(); // YOUR CALL: the token IDs
            ids
        })),
        // Special tokens are spelled out. If your decoder returns a String, rename this to
        // "decode_text" and return its `into_bytes()`.
        ("decode", Decoder(|tokenizer, ids| {
            let bytes: Vec<u8> = unsupported(); // YOUR CALL: the exact bytes
            bytes
        })),
        // Add a row for whatever else your tokenizer does:
        // "encode_special"    Encoder  special tokens are recognised
        // "encode_wrapped"    Encoder  and BOS, EOS and the like are added
        // "encode_offsets"    Encoder  as encode_special: ID, first byte, end, for each token
        // "encode_truncated"  Limited  as encode_wrapped, cut to the limit
        // "encode_pair"       Limited  two texts: ID, type ID, for each token. A limit of 0 is none
        // "decode_plain"      Decoder  as decode_text, with special tokens skipped
    ]);
}

// The rest is the protocol.

pub enum Call<T> {
    Encoder(fn(&mut T, &str) -> Vec<u32>),
    Limited(fn(&mut T, usize, &[String]) -> Vec<u32>),
    Decoder(fn(&mut T, &[u32]) -> Vec<u8>),
}

struct Unsupported;

/// Declines the case at hand.
pub fn unsupported<T>() -> T {
    resume_unwind(Box::new(Unsupported))
}

/// Each text is a count of bytes and, unless that is 0, their hex.
fn read_texts(words: &[&str]) -> Vec<String> {
    let (mut words, mut texts) = (words.iter(), Vec::new());
    while let Some(&count) = words.next() {
        let hex = if count == "0" { "" } else { words.next().unwrap() };
        let byte = |i| u8::from_str_radix(&hex[2 * i..2 * i + 2], 16).unwrap();
        texts.push(String::from_utf8((0..hex.len() / 2).map(byte).collect()).unwrap());
    }
    texts
}

fn answer<T>(tokenizer: &mut T, call: &Call<T>, words: &[&str]) -> String {
    let spell = |numbers: Vec<u32>| numbers.iter().map(|number| format!("{number} ")).collect();
    match call {
        Encoder(call) => spell(call(tokenizer, &read_texts(words)[0])),
        Limited(call) => spell(call(tokenizer, words[0].parse().unwrap(), &read_texts(&words[1..]))),
        Decoder(call) => {
            let ids: Vec<u32> = words[1..].iter().map(|id| id.parse().unwrap()).collect();
            call(tokenizer, &ids).iter().map(|byte| format!("{byte:02x}")).collect()
        }
    }
}

/// `flags` ends the ready line: "offsets=chars", if spans count characters.
pub fn serve<T>(mut tokenizer: T, flags: &str, operations: &[(&str, Call<T>)]) {
    let names: String = operations.iter().map(|(name, _)| format!("{name} ")).collect();
    println!("ready 1 {}", (names + flags).trim_end()); // Rust flushes at each line's end.
    for line in stdin().lock().lines() {
        let line = line.unwrap();
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        let attempt = || match operations.iter().find(|(name, _)| *name == words[1]) {
            Some((_, call)) => answer(&mut tokenizer, call, &words[2..]),
            None => unsupported(),
        };
        let reply = match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(payload) => format!("ok {payload}"),
            Err(panic) if panic.is::<Unsupported>() => "unsupported".to_string(),
            Err(panic) => {
                let owned = panic.downcast_ref::<String>().map(String::as_str);
                let message = owned.or(panic.downcast_ref::<&str>().copied());
                format!("error {}", message.unwrap_or("panic").escape_default())
            }
        };
        println!("{} {}", words[0], reply.trim_end());
    }
}
