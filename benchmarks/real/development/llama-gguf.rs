//! Usage: llama-gguf TOKENIZER.JSON
//! Unless it is asked for BOS, the package applies the file's template. Its decoder skips special tokens.
use llama_gguf::tokenizer::Tokenizer;
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let tokenizer = Tokenizer::from_hf_json(std::env::args().nth(1).unwrap()).unwrap();
    serve(tokenizer, "", &[
        ("encode_wrapped", Encoder(|t, text| t.encode(text, false).unwrap())),
        ("decode_plain", Decoder(|t, ids| t.decode(ids).unwrap().into_bytes())),
    ]);
}
