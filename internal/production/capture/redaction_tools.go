package capture

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/contract"
	"toolmend/internal/production/redact"
)

// valueKeywords are where a tool's definition may hold data, such as an enum of the user's contacts.
var valueKeywords = []string{"description", "title", "enum", "const", "default", "example", "examples"}

// toolText is the JSON of a set of tools, with the strings in it that hold something private.
type toolText struct {
	json  []byte
	spans []*toolString
}

type toolString struct {
	start, end int
	text       string
}

func (s *textSet) addTools(rules *redact.Rules) toolText {
	if s.tools == nil || rules.KnownClean(s.tools.Hash()) {
		return toolText{}
	}
	data, _ := json.Marshal(s.tools) // A compiled set has been JSON before.
	definitions := toolText{json: data}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		kind, length := decoder.StackIndex(decoder.StackDepth())
		if isName := kind == '{' && length%2 == 0; isName || decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		quoted, _ := decoder.ReadValue()
		text, _ := jsontext.AppendUnquote(nil, quoted)
		isData := slices.ContainsFunc(slices.Collect(decoder.StackPointer().Tokens()), func(key string) bool { return slices.Contains(valueKeywords, key) })
		if end := int(decoder.InputOffset()); isData && rules.Finds(string(text)) {
			span := &toolString{start: end - len(quoted), end: end, text: string(text)}
			definitions.spans = append(definitions.spans, span)
			s.add(&span.text)
		}
	}
	if len(definitions.spans) == 0 {
		rules.MarkClean(s.tools.Hash())
	}
	return definitions
}

// compile gives the tools with their redacted strings. It is nil if they no longer compile.
func (t toolText) compile(original *contract.Set) (tools *contract.Set, intact bool) {
	if len(t.spans) == 0 {
		return original, true
	}
	var out []byte
	done := 0
	for _, span := range t.spans {
		out, _ = jsontext.AppendQuote(append(out, t.json[done:span.start]...), span.text)
		done = span.end
	}
	tools, err := new(contract.Cache).Parse(append(out, t.json[done:]...))
	if err != nil {
		return nil, false
	}
	return tools, true
}
