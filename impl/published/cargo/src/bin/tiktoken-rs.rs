//! Usage: tiktoken-rs NAME
//! `decode` refuses bytes that are not UTF-8, so there is no `decode_text`.
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let encoding = match std::env::args().nth(1).unwrap().as_str() {
        "r50k_base" => tiktoken_rs::r50k_base(),
        "p50k_base" => tiktoken_rs::p50k_base(),
        "p50k_edit" => tiktoken_rs::p50k_edit(),
        "cl100k_base" => tiktoken_rs::cl100k_base(),
        "o200k_base" => tiktoken_rs::o200k_base(),
        "o200k_harmony" => tiktoken_rs::o200k_harmony(),
        name => panic!("tiktoken-rs has no {name}"),
    };
    serve(encoding.unwrap(), "", &[
        ("encode", Encoder(|t, text| t.encode_ordinary(text))),
        ("encode_special", Encoder(|t, text| t.encode_with_special_tokens(text))),
        ("decode", Decoder(|t, ids| t.decode_bytes(ids).unwrap())),
    ]);
}
