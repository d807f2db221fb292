//! Usage: lattice wordpiece TOKENIZER.JSON, or lattice unigram SENTENCEPIECE
//! The package has no decoder for these models. It always wraps WordPiece, and never Unigram.
//! It cuts and pads every text to a limit, but pads a batch only to its longest text.
use lattice_inference::{SentencePieceTokenizer, Tokenizer, WordPieceTokenizer};
use protocol::{serve, Call::*};
use std::collections::HashMap;
use std::path::Path;

const NO_LIMIT: usize = usize::MAX;

/// Setting a limit copies the vocabulary, so each copy is kept.
struct WordPiece {
    loaded: WordPieceTokenizer,
    by_limit: HashMap<usize, WordPieceTokenizer>,
}

impl WordPiece {
    fn with_limit(&mut self, limit: usize) -> &WordPieceTokenizer {
        self.by_limit.entry(limit).or_insert_with(|| self.loaded.with_max_seq_len(limit))
    }
}

#[rustfmt::skip]
fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let path = Path::new(&arguments[2]);
    if arguments[1] == "unigram" {
        let tokenizer = SentencePieceTokenizer::from_model_file(path).unwrap().with_max_seq_len(NO_LIMIT);
        return serve(tokenizer, "", &[("encode", Encoder(|t, text| encode(t, text)))]);
    }
    let loaded = WordPieceTokenizer::from_tokenizer_json(path).unwrap();
    serve(WordPiece { loaded, by_limit: HashMap::new() }, "", &[
        ("encode_wrapped", Encoder(|t, text| encode(t.with_limit(NO_LIMIT), text))),
        ("encode_truncated", Limited(|t, limit, texts| encode(t.with_limit(limit), &texts[0]))),
        ("encode_pair", Limited(encode_pair)),
    ]);
}

fn encode(tokenizer: &impl Tokenizer, text: &str) -> Vec<u32> {
    tokenizer.tokenize_batch(&[text]).remove(0).input_ids
}

fn encode_pair(tokenizer: &mut WordPiece, limit: usize, texts: &[String]) -> Vec<u32> {
    // A pair is always padded, so no limit is one that the pair cannot reach.
    let ample = (2 * (texts[0].len() + texts[1].len()) + 3).next_power_of_two();
    let limit = if limit == 0 { ample } else { limit };
    let pair = tokenizer.with_limit(limit).tokenize_pair(&texts[0], &texts[1]);
    (0..pair.real_length).flat_map(|n| [pair.input_ids[n], pair.token_type_ids[n]]).collect()
}
