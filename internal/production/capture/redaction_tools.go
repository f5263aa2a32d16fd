package capture

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/production/redact"
)

// valueKeywords are where a tool's definition may hold data, such as an enum of the user's contacts.
var valueKeywords = []string{"description", "title", "enum", "const", "default", "example", "examples"}

// redactTools redacts the data in tools' definitions, in the scope of their
// case. The tools are nil if they then no longer compile.
func redactTools(original *contract.Set, rules *redact.Rules, scope *redact.Scope) (tools *contract.Set, intact bool) {
	isClean := rules.KnownClean(original.Hash())
	if original == nil || isClean && !scope.Remembers() {
		return original, true
	}
	data, _ := json.Marshal(original) // A compiled set has been JSON before.
	var out []byte
	done, foundPrivate := 0, false
	decoder := jsonval.NewDecoder(bytes.NewBuffer(data))
	for {
		kind, length := decoder.StackIndex(decoder.StackDepth())
		if isName := kind == '{' && length%2 == 0; isName || decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		quoted, _ := decoder.ReadValue()
		unquoted, _ := jsontext.AppendUnquote(nil, quoted)
		text := string(unquoted)
		isPrivate := !isClean && rules.Finds(text)
		if !isPrivate && !scope.Mentions(text) ||
			!slices.ContainsFunc(keysOf(string(decoder.StackPointer())), func(key string) bool { return slices.Contains(valueKeywords, key) }) {
			continue
		}
		foundPrivate = foundPrivate || isPrivate
		scope.Apply(&text)
		end := int(decoder.InputOffset())
		out, _ = jsontext.AppendQuote(append(out, data[done:end-len(quoted)]...), text)
		done = end
	}
	if !foundPrivate {
		rules.MarkClean(original.Hash())
	}
	if done == 0 {
		return original, true
	}
	tools, err := new(contract.Cache).Parse(append(out, data[done:]...))
	return tools, err == nil
}
