//! Usage: sentencepiece-rust SENTENCEPIECE
//! Like the library that it ports, the package finds no control token in text, and decodes none.
use protocol::{serve, Call::*};
use sentencepiece_rust::SentencePieceProcessor;

#[rustfmt::skip]
fn main() {
    let processor = SentencePieceProcessor::open(std::env::args().nth(1).unwrap()).unwrap();
    serve(processor, "", &[
        ("encode", Encoder(|p, text| p.encode(text).unwrap().into_iter().map(|id| id as u32).collect())),
        ("decode_plain", Decoder(|p, ids| {
            let ids: Vec<i32> = ids.iter().map(|&id| id as i32).collect();
            p.decode(&ids).unwrap().into_bytes()
        })),
    ]);
}
