//! Usage: shimmytok GGUF
use protocol::{serve, Call::*};
use shimmytok::{EncodeOptions, Tokenizer};

#[rustfmt::skip]
fn main() {
    let tokenizer = Tokenizer::from_gguf_file(std::env::args().nth(1).unwrap()).unwrap();
    serve(tokenizer, "", &[
        ("encode", Encoder(|t, text| encode(t, text, false, false))),
        ("encode_special", Encoder(|t, text| encode(t, text, false, true))),
        ("encode_wrapped", Encoder(|t, text| encode(t, text, true, true))),
        ("decode_text", Decoder(|t, ids| t.decode(ids, false).unwrap().into_bytes())),
        ("decode_plain", Decoder(|t, ids| t.decode(ids, true).unwrap().into_bytes())),
    ]);
}

fn encode(tokenizer: &Tokenizer, text: &str, wrap: bool, parse_special: bool) -> Vec<u32> {
    let options = EncodeOptions::with_parse_special(wrap, parse_special);
    tokenizer.encode_with_options(text, &options).unwrap()
}
