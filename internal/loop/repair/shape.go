package repair

import (
	"slices"

	"toolmend/internal/contract"
)

// shape is the schema of one value, with the questions that repair asks of it.
// Without a node, it allows anything.
type shape struct{ *contract.Node }

// shapeOf is the shape of a tool's arguments. The tool may be nil.
func shapeOf(tool *contract.Tool) shape {
	if tool == nil {
		return shape{}
	}
	return shape{tool.Schema()}
}

func (s shape) member(key string) shape { return shape{s.Member(key)} }
func (s shape) item(index int) shape    { return shape{s.Item(index)} }

func (s shape) declares(key string) bool { return slices.Contains(s.Properties(), key) }

// keyFor is the declared key that a sent one spells, or else the sent one.
func (s shape) keyFor(sent string) string { return respell(sent, s.Properties()) }

// optionFor is the enum value that a refused text spells, or else the text.
func (s shape) optionFor(text string) string {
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
func (s shape) takesText(text string) bool {
	return s.Allows("string") && (len(s.Types()) <= 1 || s.Accepts(text))
}
