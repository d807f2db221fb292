//! Usage: aprender TOKENIZER.JSON
//! The package always recognises special tokens, and its decoder always skips them.
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let json = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    serve(aprender::text::bpe::load_from_json(&json).unwrap(), "", &[
        ("encode_special", Encoder(|t, text| t.encode(text))),
        ("decode_plain", Decoder(|t, ids| t.decode(ids).into_bytes())),
    ]);
}
