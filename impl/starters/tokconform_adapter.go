//go:build ignore

// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
// The build tag keeps this file out of the package that shares its folder.
package main

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in os.Args.

// The spelling of a special token is ordinary text. Add no BOS or EOS.
func encode(text string) ([]int, error) {
	return nil, errUnsupported // YOUR CALL: return the token IDs
}

// Special tokens are spelled out.
func decode(ids []int) ([]byte, error) {
	return nil, errUnsupported // YOUR CALL: return the exact bytes
}

// Add a row for whatever else your tokenizer does:
//
//	encoder("encode_special", ...)    special tokens are recognised
//	encoder("encode_wrapped", ...)    and BOS, EOS and the like are added
//	encoder("encode_offsets", ...)    as encode_special: ID, first byte, end, for each token
//	limited("encode_truncated", ...)  as encode_wrapped, cut to the limit
//	limited("encode_pair", ...)       two texts: ID, type ID, for each token. A limit of 0 is none
//	decoder("decode_text", ...)       U+FFFD stands for what is ill-formed
//	decoder("decode_plain", ...)      and special tokens are skipped
var operations = []operation{
	encoder("encode", encode),
	decoder("decode", decode),
}

// The rest is the protocol.

var errUnsupported = errors.New("unsupported")

type operation struct {
	name   string
	answer func(words []string) string
}

func encoder(name string, call func(text string) ([]int, error)) operation {
	return operation{name, func(words []string) string {
		return spell(must(call(readTexts(words)[0])))
	}}
}

func limited(name string, call func(limit int, texts []string) ([]int, error)) operation {
	return operation{name, func(words []string) string {
		return spell(must(call(must(strconv.Atoi(words[0])), readTexts(words[1:]))))
	}}
}

func decoder(name string, call func(ids []int) ([]byte, error)) operation {
	return operation{name, func(words []string) string {
		ids := make([]int, len(words)-1)
		for i, word := range words[1:] {
			ids[i] = must(strconv.Atoi(word))
		}
		return hex.EncodeToString(must(call(ids)))
	}}
}

// Each text is a count of bytes and, unless that is 0, their hex.
func readTexts(words []string) (texts []string) {
	for i := 0; i < len(words); i++ {
		text := ""
		if words[i] != "0" {
			i++
			text = string(must(hex.DecodeString(words[i])))
		}
		texts = append(texts, text)
	}
	return texts
}

func spell(numbers []int) string {
	return strings.Trim(fmt.Sprint(numbers), "[]")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func answer(name string, words []string) (reply string) {
	defer func() {
		if problem := recover(); problem == errUnsupported {
			reply = "unsupported"
		} else if problem != nil {
			reply = "error " + strconv.QuoteToASCII(fmt.Sprint(problem))
		}
	}()
	for _, op := range operations {
		if op.name == name {
			return "ok " + op.answer(words)
		}
	}
	return "unsupported"
}

func main() {
	ready := "ready 1"
	for _, op := range operations {
		ready += " " + op.name
	}
	fmt.Println(ready)              // os.Stdout has no buffer to flush.
	in := bufio.NewReader(os.Stdin) // A Scanner would stop at a line of 64 KiB.
	for line, err := in.ReadString('\n'); err == nil; line, err = in.ReadString('\n') {
		words := strings.Fields(line)
		fmt.Println(words[0], strings.TrimSpace(answer(words[1], words[2:])))
	}
}
