//go:build ignore

// Usage: sugarme TOKENIZER.JSON [decode_text]
// The package always recognises special tokens, so there is no `encode`.
package main

import (
	"os"

	"github.com/sugarme/tokenizer"
	"github.com/sugarme/tokenizer/pretrained"
)

func init() {
	// The package's other ways to load a tokenizer download it.
	t := must(pretrained.FromFile(os.Args[1]))
	t.WithPadding(nil)
	cutTo := func(limit int) *tokenizer.Tokenizer {
		t.WithTruncation(nil)
		if limit > 0 {
			t.WithTruncation(&tokenizer.TruncationParams{MaxLength: limit, Strategy: tokenizer.LongestFirst})
		}
		return t
	}
	// A Go string may hold any bytes, so what is ill-formed is left to the caller. But the
	// package's ByteFallback decoder replaces it, so a file that has one is judged as text.
	decoding := append(os.Args, "decode")[2]
	operations = []operation{
		encoder("encode_special", func(text string) ([]int, error) { return must(cutTo(0).EncodeSingle(text, false)).Ids, nil }),
		encoder("encode_wrapped", func(text string) ([]int, error) { return must(cutTo(0).EncodeSingle(text, true)).Ids, nil }),
		encoder("encode_offsets", func(text string) (numbers []int, _ error) {
			encoding := must(cutTo(0).EncodeSingle(text, false))
			for i, id := range encoding.Ids {
				numbers = append(numbers, id, encoding.Offsets[i][0], encoding.Offsets[i][1])
			}
			return numbers, nil
		}),
		limited("encode_truncated", func(limit int, texts []string) ([]int, error) {
			return must(cutTo(limit).EncodeSingle(texts[0], true)).Ids, nil
		}),
		limited("encode_pair", func(limit int, texts []string) (numbers []int, _ error) {
			encoding := must(cutTo(limit).EncodePair(texts[0], texts[1], true))
			for i, id := range encoding.Ids {
				numbers = append(numbers, id, encoding.TypeIds[i])
			}
			return numbers, nil
		}),
		decoder(decoding, func(ids []int) ([]byte, error) { return []byte(t.Decode(ids, false)), nil }),
	}
}
