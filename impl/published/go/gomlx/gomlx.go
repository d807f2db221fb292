//go:build ignore

// Usage: gomlx TOKENIZER.JSON
// The package always recognises special tokens, so there is no `encode`.
package main

import (
	"os"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
)

func init() {
	// The package's other ways to load a tokenizer download it.
	t := must(hftokenizer.NewFromFile(nil, os.Args[1]))
	with := func(options api.EncodeOptions) *hftokenizer.Tokenizer {
		return must(t, t.With(options))
	}
	operations = []operation{
		encoder("encode_special", func(text string) ([]int, error) {
			return with(api.EncodeOptions{}).Encode(text), nil
		}),
		encoder("encode_wrapped", func(text string) ([]int, error) {
			return with(api.EncodeOptions{AddSpecialTokens: true}).Encode(text), nil
		}),
		encoder("encode_offsets", func(text string) (numbers []int, _ error) {
			encoding := with(api.EncodeOptions{IncludeSpans: true}).EncodeWithAnnotations(text)
			for i, id := range encoding.IDs {
				numbers = append(numbers, id, encoding.Spans[i].Start, encoding.Spans[i].End)
			}
			return numbers, nil
		}),
		limited("encode_truncated", func(limit int, texts []string) ([]int, error) {
			return with(api.EncodeOptions{AddSpecialTokens: true, MaxLen: limit}).Encode(texts[0]), nil
		}),
		// A Go string may hold any bytes, so what is ill-formed is left to the caller.
		decoder("decode", func(ids []int) ([]byte, error) { return []byte(t.Decode(ids)), nil }),
	}
}
