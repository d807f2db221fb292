//! Usage: rten-text TOKENIZER.JSON
//! The package always adds the wrapping tokens, and its offsets are only the starts of tokens.
use protocol::{serve, Call::*};
use rten_text::tokenizer::{EncodeOptions, Tokenizer};

#[rustfmt::skip]
fn main() {
    let tokenizer = Tokenizer::from_file(std::env::args().nth(1).unwrap()).unwrap();
    serve(tokenizer, "", &[
        ("encode_wrapped", Encoder(|t, text| t.encode(text, None).unwrap().into_token_ids())),
        ("encode_truncated", Limited(|t, limit, texts| t.encode(&texts[0], cut_to(limit)).unwrap().into_token_ids())),
        ("encode_pair", Limited(|t, limit, texts| {
            let pair = t.encode((texts[0].as_str(), texts[1].as_str()), cut_to(limit)).unwrap();
            pair.token_ids().iter().zip(pair.token_type_ids()).flat_map(|(&id, kind)| [id, kind as u32]).collect()
        })),
        ("decode_text", Decoder(|t, ids| t.decode(ids).unwrap().into_bytes())),
    ]);
}

fn cut_to(limit: usize) -> Option<EncodeOptions> {
    (limit > 0).then_some(EncodeOptions { max_chunk_len: Some(limit), overlap: 0 })
}
