//go:build ignore

// Usage: cybertron wordpiece VOCAB.TXT, cybertron bpe VOCAB.JSON MERGES.TXT,
// or cybertron unigram SENTENCEPIECE
package main

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nlpodyssey/cybertron/pkg/tokenizers/bpetokenizer"
	"github.com/nlpodyssey/cybertron/pkg/tokenizers/sentencepiece"
	"github.com/nlpodyssey/cybertron/pkg/tokenizers/wordpiecetokenizer"
	"github.com/nlpodyssey/cybertron/pkg/vocabulary"
	"google.golang.org/protobuf/encoding/protowire"
)

func init() {
	folder := must(os.MkdirTemp("", "cybertron"))
	defer os.RemoveAll(folder)
	put := func(name string, data []byte) { must(0, os.WriteFile(filepath.Join(folder, name), data, 0o600)) }
	switch os.Args[1] {
	case "wordpiece":
		offerWordPiece(must(vocabulary.NewFromFile(os.Args[2])))
	case "bpe":
		put("vocab.json", must(os.ReadFile(os.Args[2])))
		put("merges.txt", must(os.ReadFile(os.Args[3])))
		offerBPE(must(bpetokenizer.NewFromModelFolder(folder)))
	case "unigram":
		// This is Marian's layout. The package's other one moves the IDs as Pegasus needs.
		model := must(os.ReadFile(os.Args[2]))
		put("source.spm", model)
		put("vocab.json", must(json.Marshal(pieceIDs(model))))
		offerUnigram(must(sentencepiece.NewFromModelFolder(folder, false)))
	}
}

func offerWordPiece(words *vocabulary.Vocabulary) {
	t := wordpiecetokenizer.New(words)
	operations = []operation{
		encoder("encode_special", func(text string) (ids []int, _ error) {
			for _, token := range t.Tokenize(text) {
				ids = append(ids, words.MustID(token.String))
			}
			return ids, nil
		}),
	}
}

func offerBPE(t *bpetokenizer.BPETokenizer) {
	operations = []operation{
		encoder("encode", func(text string) ([]int, error) { return must(t.Encode(text)).IDs, nil }),
		decoder("decode", func(ids []int) ([]byte, error) { return []byte(t.Detokenize(ids)), nil }),
	}
}

func offerUnigram(t *sentencepiece.Tokenizer) {
	operations = []operation{
		encoder("encode", func(text string) ([]int, error) { return t.TokensToIDs(t.Tokenize(text)), nil }),
		decoder("decode", func(ids []int) ([]byte, error) { return []byte(t.Detokenize(t.IDsToTokens(ids))), nil }),
	}
}

// A SentencePiece model begins with its pieces, which are field 1, and a piece with its text.
func pieceIDs(model []byte) map[string]int {
	const firstField = 1<<3 | byte(protowire.BytesType)
	ids := map[string]int{}
	for id := 0; len(model) > 0 && model[0] == firstField; id++ {
		piece, size := protowire.ConsumeBytes(model[1:])
		text, _ := protowire.ConsumeString(piece[1:])
		ids[text] = id
		model = model[1+size:]
	}
	return ids
}
