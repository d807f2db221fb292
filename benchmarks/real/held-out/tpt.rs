//! Usage: tpt TOKENIZER.JSON
//! The package always recognises special tokens. It wraps only with IDs that the caller gives.
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let path = std::env::args().nth(1).unwrap();
    serve(tpt_tokenizer_core::from_tokenizer_json_file(&path).unwrap(), "", &[
        ("encode_special", Encoder(|t, text| t.as_tokenizer().encode(text).unwrap())),
        ("decode_text", Decoder(|t, ids| t.as_tokenizer().decode(ids).unwrap().into_bytes())),
    ]);
}
