package repair

import (
	"regexp"
	"slices"

	"toolmend/internal/contract"
)

// leakedTag is GLM's markup, which servers leave on a key.
var leakedTag = regexp.MustCompile(`</?arg_(?:key|value)>`)

// valueSchema is the schema of one value, with the questions that repair asks of it.
// Without a node, it allows anything.
type valueSchema struct{ *contract.Node }

// schemaOf is the valueSchema of a tool's arguments. The tool may be nil.
func schemaOf(tool *contract.Tool) valueSchema {
	if tool == nil {
		return valueSchema{}
	}
	return valueSchema{tool.Schema()}
}

func (s valueSchema) member(key string) valueSchema { return valueSchema{s.Member(key)} }
func (s valueSchema) item(index int) valueSchema    { return valueSchema{s.Item(index)} }

func (s valueSchema) declares(key string) bool { return slices.Contains(s.Properties(), key) }

// keyFor is the declared key that a sent one spells, or else the sent one.
func (s valueSchema) keyFor(sent string) string {
	if bare := respell(leakedTag.ReplaceAllString(sent, ""), s.Properties()); !s.declares(sent) && s.declares(bare) {
		return bare
	}
	return sent
}

// optionFor is the enum value that a refused text spells, or else the text.
func (s valueSchema) optionFor(text string) string {
	var options []string
	for _, value := range s.Enum() {
		if option, ok := value.(string); ok {
			options = append(options, option)
		}
	}
	if option := respell(text, options); option != text && !s.Accepts(text) {
		return option
	}
	return text
}

// takesText reports whether text is best left a string: the schema takes it,
// or names no type that it could have been meant as.
func (s valueSchema) takesText(text string) bool {
	return s.Allows("string") && (len(s.Types()) <= 1 || s.Accepts(text))
}
