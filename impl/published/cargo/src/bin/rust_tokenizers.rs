//! Usage: rust_tokenizers CLASS FILE...
//! The package always recognises special tokens, so there is no `encode`. It follows the Python
//! tokenizers of transformers 4, which had no offsets and a decoder that no authority equals.
use protocol::{serve, Call::*};
use rust_tokenizers::tokenizer::{TruncationStrategy::LongestFirst, *};
use rust_tokenizers::{vocab::Vocab, TokenizedInput};

#[rustfmt::skip]
fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args[0].as_str() {
        "bert-uncased" => offer(BertTokenizer::from_file(&args[1], true, true).unwrap(), true),
        "gpt2" => offer(Gpt2Tokenizer::from_file(&args[1], &args[2], false).unwrap(), true),
        "t5" => offer(T5Tokenizer::from_file(&args[1], false).unwrap(), true),
        "xlm-roberta" => offer(XLMRobertaTokenizer::from_file(&args[1], false).unwrap(), true),
        "sentencepiece-bpe" => offer(SentencePieceBpeTokenizer::from_file(&args[1], false).unwrap(), false),
        class => panic!("the adapter has no class {class}"),
    }
}

/// A class that is for no particular model cannot know the tokens around a text.
#[rustfmt::skip]
fn offer<V: Vocab, T: Tokenizer<V>>(tokenizer: T, knows_the_model: bool) {
    let operations: [(&str, protocol::Call<T>); 4] = [
        ("encode_special", Encoder(|t, text| narrow(t.convert_tokens_to_ids(&t.tokenize(text))))),
        ("encode_wrapped", Encoder(|t, text| narrow(wrapped(t, 0, text, None).token_ids))),
        ("encode_truncated", Limited(|t, limit, texts| narrow(wrapped(t, limit, &texts[0], None).token_ids))),
        ("encode_pair", Limited(|t, limit, texts| {
            let pair = wrapped(t, limit, &texts[0], Some(&texts[1]));
            narrow(pair.token_ids).into_iter().zip(pair.segment_ids).flat_map(|(id, kind)| [id, kind as u32]).collect()
        })),
    ];
    serve(tokenizer, "", if knows_the_model { &operations } else { &operations[..1] });
}

fn wrapped<V: Vocab>(t: &impl Tokenizer<V>, limit: usize, first: &str, second: Option<&str>) -> TokenizedInput {
    t.encode(first, second, if limit == 0 { usize::MAX } else { limit }, &LongestFirst, 0)
}

fn narrow(ids: Vec<i64>) -> Vec<u32> {
    ids.into_iter().map(|id| id.try_into().unwrap()).collect()
}
