//! Usage: bpe-openai NAME
//! The package has no special tokens, so there is no `encode_special`.
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let tokenizer = match std::env::args().nth(1).unwrap().as_str() {
        "cl100k_base" => bpe_openai::cl100k_base(),
        "o200k_base" => bpe_openai::o200k_base(),
        name => panic!("bpe-openai has no {name}"),
    };
    serve(tokenizer, "", &[
        ("encode", Encoder(|t, text| t.encode(text))),
        ("decode", Decoder(|t, ids| t.bpe.decode_tokens(ids))),
    ]);
}
