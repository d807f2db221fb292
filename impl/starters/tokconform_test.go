// Tests a tokenizer against the vectors in tokconform-fixtures/.
// Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.

package tokenizer

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Returns IDs, as a slice of any kind of integer, or for decoding a []byte.
func tokconformAnswer(v tokconformVector) (any, error) {
	// Use your tokenizer for v.Vocabulary. If v.Probe names a folder, load the files there instead.
	if v.Probe != "" {
		return nil, errTokconformSkip
	}
	switch v.Op {
	case "encode": // The spelling of a special token is ordinary text. Add no BOS or EOS.
		return nil, errTokconformSkip // YOUR CALL: return the token IDs of v.Text
	case "decode": // If your decoder writes U+FFFD for what is ill-formed, this is "decode_text".
		return nil, errTokconformSkip // YOUR CALL: return the exact bytes of v.IDs
	}
	// Add a case for each other operation of your adapter. Some take v.Second and v.Limit.
	// For offsets and pairs, return all the IDs, and after them all the spans or type IDs.
	return nil, errTokconformSkip
}

// The rest reads the files.

var errTokconformSkip = errors.New("not offered")

type tokconformVector struct {
	Tokconform, Vocabulary, Probe, Hunts, Op, Text, Hex, Second string

	IDs         []int
	Limit       int
	Expected    json.RawMessage
	KnownToFail bool `json:"known_to_fail"`
}

// Whether the answer is the expected one. A vector that expects nothing must only not panic.
func (v tokconformVector) judge() (right bool, got any, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("panic: %v", problem)
		}
	}()
	if got, err = tokconformAnswer(v); err != nil || v.Expected == nil {
		return v.Expected == nil, got, err
	}
	if strings.HasPrefix(v.Op, "decode") {
		var want struct{ Hex string }
		got, err = fmt.Sprintf("%x", got), json.Unmarshal(v.Expected, &want)
		return err == nil && got == strings.ToLower(want.Hex), got, err
	}
	notDigit := func(c rune) bool { return c < '0' || c > '9' }
	want := strings.FieldsFunc(string(v.Expected), notDigit)
	return fmt.Sprint(got) == fmt.Sprint(want), got, nil
}

func TestTokconform(t *testing.T) {
	judged, known, skipped := 0, 0, 0
	paths, _ := filepath.Glob("tokconform-fixtures/*.jsonl")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		vocabulary := ""
		for at, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
			place, v := fmt.Sprintf("%s:%d", path, at+1), tokconformVector{Vocabulary: vocabulary}
			if strings.TrimSpace(line) == "" {
				continue
			} else if err := json.Unmarshal([]byte(line), &v); err != nil {
				t.Fatalf("%s: %v", place, err)
			} else if v.Tokconform != "" {
				vocabulary = v.Vocabulary
				continue
			} else if v.Op == "" {
				t.Fatalf(`%s: this vector has no "op"`, place)
			}
			if raw, _ := hex.DecodeString(v.Hex); v.Hex != "" {
				v.Text = string(raw)
			}
			if v.Probe != "" {
				v.Probe = filepath.Join(filepath.Dir(path), v.Probe)
			}
			right, got, err := v.judge()
			if err == errTokconformSkip {
				skipped++
				continue
			} else if err != nil {
				got = err
			}
			judged++
			if right && v.KnownToFail {
				t.Errorf(`%s passes now: remove its "known_to_fail"`, place)
			} else if v.KnownToFail {
				known++
			} else if !right {
				t.Errorf("%s: got %.200s\n%.400s", place, fmt.Sprint(got), line)
			}
		}
	}
	t.Logf("%d vectors judged, %d known to fail, %d skipped", judged, known, skipped)
	if judged == 0 {
		t.Error("No vector was judged. Fill in YOUR CALL, and export fixtures to tokconform-fixtures/.")
	}
}
