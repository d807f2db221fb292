//! Usage: rust_tokenizers CLASS FILE...
//! The package always recognises special tokens, so there is no `encode`.
use protocol::{serve, Call::*};
use rust_tokenizers::tokenizer::{TruncationStrategy::LongestFirst, *};
use rust_tokenizers::{vocab::Vocab, TokenizedInput};

#[rustfmt::skip]
fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args[0].as_str() {
        "bert-uncased" => offer::<true, _>(BertTokenizer::from_file(&args[1], true, true).unwrap()),
        "gpt2" => offer::<false, _>(Gpt2Tokenizer::from_file(&args[1], &args[2], false).unwrap()),
        "t5" => offer::<false, _>(T5Tokenizer::from_file(&args[1], false).unwrap()),
        "sentencepiece-bpe" => offer::<false, _>(SentencePieceBpeTokenizer::from_file(&args[1], false).unwrap()),
        "xlm-roberta" => offer::<false, _>(XLMRobertaTokenizer::from_file(&args[1], false).unwrap()),
        class => panic!("the adapter has no class {class}"),
    }
}

/// `TIDY` says whether the vocabulary's decoder removes spaces before punctuation.
#[rustfmt::skip]
fn offer<const TIDY: bool, V: Vocab>(tokenizer: impl Tokenizer<V>) {
    serve(tokenizer, "offsets=chars", &[
        ("encode_special", Encoder(|t, text| narrow(t.convert_tokens_to_ids(&t.tokenize(text))))),
        ("encode_wrapped", Encoder(|t, text| narrow(wrapped(t, 0, text, None).token_ids))),
        ("encode_offsets", Encoder(|t, text| {
            let found = t.tokenize_with_offsets(text);
            let ids = narrow(t.convert_tokens_to_ids(&found.tokens));
            let spans = found.offsets.into_iter().map(|span| span.expect("a token has no span"));
            ids.into_iter().zip(spans).flat_map(|(id, span)| [id, span.begin, span.end]).collect()
        })),
        ("encode_truncated", Limited(|t, limit, texts| narrow(wrapped(t, limit, &texts[0], None).token_ids))),
        ("encode_pair", Limited(|t, limit, texts| {
            let pair = wrapped(t, limit, &texts[0], Some(&texts[1]));
            narrow(pair.token_ids).into_iter().zip(pair.segment_ids).flat_map(|(id, kind)| [id, kind as u32]).collect()
        })),
        ("decode_text", Decoder(|t, ids| t.decode(&widen(ids), false, TIDY).into_bytes())),
        ("decode_plain", Decoder(|t, ids| t.decode(&widen(ids), true, TIDY).into_bytes())),
    ]);
}

fn wrapped<V: Vocab>(t: &impl Tokenizer<V>, limit: usize, first: &str, second: Option<&str>) -> TokenizedInput {
    t.encode(first, second, if limit == 0 { usize::MAX } else { limit }, &LongestFirst, 0)
}

fn narrow(ids: Vec<i64>) -> Vec<u32> {
    ids.into_iter().map(|id| id.try_into().unwrap()).collect()
}

fn widen(ids: &[u32]) -> Vec<i64> {
    ids.iter().map(|&id| id.into()).collect()
}
