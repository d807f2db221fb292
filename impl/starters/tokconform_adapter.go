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

var errUnsupported = errors.New("unsupported")

// The spelling of a special token is ordinary text. Add no BOS or EOS.
func encode(text string) ([]int, error) {
	return nil, errUnsupported // YOUR CALL: return the token IDs
}

// Special tokens are spelled out.
func decode(ids []int) ([]byte, error) {
	return nil, errUnsupported // YOUR CALL: return the exact bytes
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func answer(op string, payload []string) (reply string) {
	defer func() {
		if problem := recover(); problem == errUnsupported {
			reply = "unsupported"
		} else if problem != nil {
			reply = "error " + strconv.QuoteToASCII(fmt.Sprint(problem))
		}
	}()
	switch op {
	case "encode":
		text := must(hex.DecodeString(strings.Join(payload, "")))
		return "ok " + strings.Trim(fmt.Sprint(must(encode(string(text)))), "[]")
	case "decode":
		ids := make([]int, len(payload))
		for i, word := range payload {
			ids[i] = must(strconv.Atoi(word))
		}
		return "ok " + hex.EncodeToString(must(decode(ids)))
	}
	return "unsupported"
}

func main() {
	// Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in os.Args.
	fmt.Println("ready 1 encode decode") // os.Stdout has no buffer to flush.
	in := bufio.NewReader(os.Stdin)      // A Scanner would stop at a line of 64 KiB.
	for line, err := in.ReadString('\n'); err == nil; line, err = in.ReadString('\n') {
		words := strings.Fields(line)
		fmt.Println(words[0], strings.TrimSpace(answer(words[1], words[3:])))
	}
}
