//go:build ignore

// Usage: tiktoken-go-tokenizer NAME
// The package never recognises a special token, so there is no `encode_special`.
package main

import (
	"os"

	"github.com/tiktoken-go/tokenizer"
)

func convert[To, From int | uint](ids []From) (converted []To) {
	for _, id := range ids {
		converted = append(converted, To(id))
	}
	return converted
}

func init() {
	codec := must(tokenizer.Get(tokenizer.Encoding(os.Args[1])))
	decodeIn := func(mode tokenizer.ErrorMode) func([]int) ([]byte, error) {
		return func(ids []int) ([]byte, error) {
			codec.SetErrorMode(mode)
			text, err := codec.Decode(convert[uint](ids))
			return []byte(text), err
		}
	}
	operations = []operation{
		encoder("encode", func(text string) ([]int, error) {
			ids, _, err := codec.Encode(text)
			return convert[int](ids), err
		}),
		decoder("decode", decodeIn(tokenizer.ErrorModeNone)),
		decoder("decode_text", decodeIn(tokenizer.ErrorModeReplace)),
	}
}
