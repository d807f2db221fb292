//go:build ignore

// Usage: tiktoken-go NAME RANK_FILE
package main

import (
	"encoding/base64"
	"os"
	"strconv"
	"strings"

	"github.com/pkoukk/tiktoken-go"
)

// The package's own loader downloads. This one reads a file, whatever address it is given.
type rankFile string

func (path rankFile) LoadTiktokenBpe(string) (map[string]int, error) {
	ranks := map[string]int{}
	words := strings.Fields(string(must(os.ReadFile(string(path)))))
	for i := 0; i < len(words); i += 2 {
		ranks[string(must(base64.StdEncoding.DecodeString(words[i])))] = must(strconv.Atoi(words[i+1]))
	}
	return ranks, nil
}

func init() {
	tiktoken.SetBpeLoader(rankFile(os.Args[2]))
	t := must(tiktoken.GetEncoding(os.Args[1]))
	operations = []operation{
		encoder("encode", func(text string) ([]int, error) { return t.EncodeOrdinary(text), nil }),
		encoder("encode_special", func(text string) ([]int, error) { return t.Encode(text, []string{"all"}, nil), nil }),
		decoder("decode", func(ids []int) ([]byte, error) { return []byte(t.Decode(ids)), nil }),
	}
}
