package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// The kinds of expectation, as the form names them.
const (
	expectCalls  = "calls"
	expectAsk    = "ask"
	expectNoCall = "no_call"
)

// expectationForm holds what the user has typed, whether or not it is valid.
type expectationForm struct{ kind, calls, words string }

// formOf shows an expectation. The draft fills the field of calls where it has none.
func formOf(expect dataset.Expect, draft []dataset.ExpectedCall) expectationForm {
	form := expectationForm{kind: expectCalls, calls: indented(draft)}
	switch isText := expect.Ask.Expected || expect.NoCall; {
	case len(expect.AnyOf)+len(expect.NeverCalls)+len(expect.Mentions)+len(expect.NeverMentions) > 0 || isText && len(expect.Calls) > 0 ||
		strings.Contains(strings.Join(expect.Ask.Words, ""), ","):
		// The other fields cannot say this, so it is edited whole.
		form.calls = indented(expect)
	case expect.Ask.Expected:
		form.kind, form.words = expectAsk, strings.Join(expect.Ask.Words, ", ")
	case expect.NoCall:
		form.kind = expectNoCall
	case len(expect.Calls) > 0:
		form.calls = indented(expect.Calls)
	}
	return form
}

func indented(value any) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(jsonval.Encode(value)), "", "  ") // Encode writes valid JSON.
	return text.String()
}

// sent reads the submitted form, or returns f if none was. If the user left the
// radio buttons alone, the field they typed in decides the kind. It fails if typed text would be lost.
func (f expectationForm) sent(values params) (expectationForm, error) {
	if values.get("expect") == "" {
		return f, nil
	}
	read := func(prefix string) expectationForm {
		calls := strings.ReplaceAll(values.get(prefix+"calls"), "\r\n", "\n")
		return expectationForm{values.get(prefix + "expect"), strings.TrimSpace(calls), strings.TrimSpace(values.get(prefix + "words"))}
	}
	sent := read("")
	if shown := read("shown_"); shown.kind != "" {
		f = shown
	}
	typedWords := sent.words != "" && sent.words != f.words
	typedCalls := sent.calls != "" && sent.calls != f.calls
	switch leftAlone := sent.kind == f.kind; {
	case typedWords && !typedCalls && leftAlone:
		sent.kind = expectAsk
	case typedCalls && !typedWords && leftAlone:
		sent.kind = expectCalls
	case typedWords && sent.kind != expectAsk:
		return sent, errors.New(`words are typed under "Ask the user", which is not chosen: choose it, or clear them`)
	}
	return sent, nil
}

func (f expectationForm) expect() (expect dataset.Expect, err error) {
	switch calls := []byte(f.calls); {
	case f.kind == expectNoCall:
		expect.NoCall = true
	case f.kind == expectAsk:
		expect.Ask.Expected = true
		for word := range strings.SplitSeq(f.words, ",") {
			if word = strings.TrimSpace(word); word != "" {
				expect.Ask.Words = append(expect.Ask.Words, word)
			}
		}
	case f.kind != expectCalls:
		return expect, errors.New("expect must be calls, ask or no_call")
	case len(calls) == 0 || jsonval.Raw(calls).Verbatim() == "[]" || jsonval.Raw(calls).Get("name").Exists():
		return expect, errors.New(`list at least one call, as in [{"name": "tool", "arguments": {}}]`)
	default:
		if err := textfile.CheckJSON("calls", calls); err != nil {
			return expect, err
		}
		var into any = &expect.Calls
		if calls[0] == '{' {
			into = &expect
		}
		if err := textfile.Unmarshal(calls, into); err != nil {
			return expect, fmt.Errorf("calls: %w", err)
		}
	}
	return expect, nil
}

// rows is the height of the field of calls.
func (f expectationForm) rows() int { return min(24, max(6, strings.Count(f.calls, "\n")+1)) }
