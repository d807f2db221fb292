//! Usage: tiktoken-crate ENCODING
//! The package ships its vocabularies.
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    serve(tiktoken::get_encoding(&std::env::args().nth(1).unwrap()).unwrap(), "", &[
        ("encode", Encoder(|t, text| t.encode(text))),
        ("encode_special", Encoder(|t, text| t.encode_with_special_tokens(text))),
        ("decode", Decoder(|t, ids| t.decode(ids))),
    ]);
}
