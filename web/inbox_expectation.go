package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/inbox"
	"toolmend/internal/text/textfile"
)

// The kinds of expectation, as the form names them.
const (
	expectCalls  = "calls"
	expectAsk    = "ask"
	expectNoCall = "no_call"
)

// expectationForm holds what the user has typed, whether or not it is valid.
type expectationForm struct {
	kind, calls, words string
	model, policy      string
}

// readExpectationForm reads a form that was sent, or fills in a new one with what the capture suggests.
func readExpectationForm(values params, replay *dataset.Case) expectationForm {
	if kind := values.get("expect"); kind != "" {
		return expectationForm{kind: kind, calls: values.get("calls"), words: values.get("words")}
	}
	form := expectationForm{kind: expectCalls}
	if replay.Expect != nil && replay.Expect.Ask.Expected {
		form.kind = expectAsk
	}
	var calls bytes.Buffer
	_ = json.Indent(&calls, []byte(jsonval.Encode(inbox.DraftCalls(replay))), "", "  ") // Encode writes valid JSON.
	form.calls = calls.String()
	return form
}

func (f expectationForm) expect() (dataset.Expect, error) {
	var expect dataset.Expect
	switch f.kind {
	case expectNoCall:
		expect.NoCall = true
	case expectAsk:
		expect.Ask.Expected = true
		for word := range strings.SplitSeq(f.words, ",") {
			if word = strings.TrimSpace(word); word != "" {
				expect.Ask.Words = append(expect.Ask.Words, word)
			}
		}
	case expectCalls:
		if strings.TrimSpace(f.calls) != "" {
			if err := textfile.CheckJSON("calls", []byte(f.calls)); err != nil {
				return expect, err
			}
			if err := textfile.Unmarshal([]byte(f.calls), &expect.Calls); err != nil {
				return expect, fmt.Errorf("calls: %w", err)
			}
		}
		if len(expect.Calls) == 0 {
			return expect, errors.New(`list at least one call, as in [{"name": "tool", "arguments": {}}]`)
		}
	default:
		return expect, errors.New("expect must be calls, ask or no_call")
	}
	return expect, nil
}

// rows is the height of the field of calls.
func (f expectationForm) rows() int { return min(24, max(6, strings.Count(f.calls, "\n")+1)) }
