//! Usage: oxibonsai TOKENIZER.JSON
//! The package has a limit only as a setting, which its reader of this format never sets.
use oxibonsai_tokenizer::OxiTokenizer;
use protocol::{serve, Call::*};

#[rustfmt::skip]
fn main() {
    let tokenizer = OxiTokenizer::from_json_file(std::env::args().nth(1).unwrap()).unwrap();
    serve(tokenizer, "", &[
        ("encode_special", Encoder(|t, text| t.encode(text).unwrap())),
        ("decode_text", Decoder(|t, ids| t.decode(ids).unwrap().into_bytes())),
        ("decode_stream", Decoder(|t, ids| stream(t, ids).into_bytes())),
    ]);
}

fn stream(tokenizer: &OxiTokenizer, ids: &[u32]) -> String {
    let mut decoder = tokenizer.streaming_decoder();
    let text: String = ids.iter().filter_map(|&id| decoder.push_token(id)).collect();
    text + &decoder.finish_lossy()
}
