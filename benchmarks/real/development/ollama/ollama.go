//go:build ignore

// Usage: ollama llama3 GGUF, or ollama bert VOCAB.TXT
// Each tokenizer is set up as the package's model of that name sets it up.
package main

import (
	"os"
	"strings"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/ollama/ollama/tokenizer"
)

const llamaPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

func init() {
	switch os.Args[1] {
	case "llama3": // A rank file does not say which tokens wrap a text.
		t := llama(os.Args[2])
		operations = []operation{
			encoder("encode_special", encoding(t, false)),
			decoder("decode", decoding(t)),
		}
	case "bert":
		t := bert(os.Args[2])
		operations = []operation{
			encoder("encode", encoding(t, false)),
			encoder("encode_wrapped", encoding(t, true)),
			decoder("decode_text", decoding(t)),
		}
	}
}

func llama(path string) tokenizer.Tokenizer {
	const wholeArrays = -1
	fields := must(ggml.Decode(must(os.Open(path)), wholeArrays)).KV()
	return tokenizer.NewBytePairEncoding(&tokenizer.Vocabulary{
		Values: fields.Strings("tokenizer.ggml.tokens"),
		Types:  fields.Ints("tokenizer.ggml.token_type"),
		Merges: fields.Strings("tokenizer.ggml.merges"),
	}, llamaPattern)
}

// The package's converter marks the start of a word, where BERT marks its continuation.
func bert(path string) tokenizer.Tokenizer {
	words := &tokenizer.Vocabulary{AddBOS: true, AddEOS: true}
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		token, continues := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "##")
		bracketed := strings.HasPrefix(token, "[") && strings.HasSuffix(token, "]")
		if !continues && !bracketed {
			token = "\u2581" + token
		}
		words.Values = append(words.Values, token)
	}
	words.BOS, words.EOS = []int32{words.Encode("[CLS]")}, []int32{words.Encode("[SEP]")}
	return tokenizer.NewWordPiece(words, true)
}

func encoding(t tokenizer.Tokenizer, wrap bool) func(string) ([]int, error) {
	return func(text string) ([]int, error) { return convert[int](must(t.Encode(text, wrap))), nil }
}

func decoding(t tokenizer.Tokenizer) func([]int) ([]byte, error) {
	return func(ids []int) ([]byte, error) { return []byte(must(t.Decode(convert[int32](ids)))), nil }
}

func convert[To, From int | int32](ids []From) (converted []To) {
	for _, id := range ids {
		converted = append(converted, To(id))
	}
	return converted
}
