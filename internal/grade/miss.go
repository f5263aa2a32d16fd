package grade

import (
	"cmp"
	"fmt"
	"strings"
)

// MissKind says how a trial differs from what its case expects.
type MissKind string

// The kinds of miss.
const (
	// MissNoCall is an expected call that the model never made.
	MissNoCall MissKind = "no_call"
	// MissWrongTool is a miss of the expected tool. Actual names the one that was called.
	MissWrongTool MissKind = "wrong_tool"
	// MissExtraCall is a call that got through and was not expected.
	MissExtraCall MissKind = "extra_call"
	// MissMissing is an expected argument, question or mention that is not there.
	MissMissing MissKind = "missing"
	// MissExtra is an argument or mention that should not be there.
	MissExtra      MissKind = "extra"
	MissWrongValue MissKind = "wrong_value"
	// MissInvented is a call that got through where a question was expected.
	MissInvented MissKind = "invented"
	// MissNotAccepted is a call that the model made and the loop did not let through.
	MissNotAccepted MissKind = "not_accepted"
)

// MissKinds lists every kind of miss.
var MissKinds = []MissKind{MissNoCall, MissWrongTool, MissExtraCall, MissMissing, MissExtra, MissWrongValue, MissInvented, MissNotAccepted}

// The Field of a miss in the model's text. Such a miss has no Tool.
const (
	QuestionField = "(question)"
	AnswerField   = "(answer)"
)

// Miss is one difference between a trial and what its case expects.
type Miss struct {
	Tool string `json:"tool,omitempty"`
	// Field is a dotted path such as items[].qty, or empty for a whole call.
	Field string   `json:"field,omitempty"`
	Kind  MissKind `json:"kind"`
	// Expected and Actual are for reading: values as JSON, matchers in words,
	// tool names for MissWrongTool. Long ones are cut. Empty means none.
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Pattern classifies a wrong value, if it can, and Detail says the same in words.
	Pattern Pattern `json:"pattern,omitempty"`
	Detail  string  `json:"detail,omitempty"`
}

// Covers reports whether the miss makes a field of its call wrong: it is about
// that field, one within or around it, or the whole call.
func (m Miss) Covers(field string) bool {
	within := func(inner, outer string) bool {
		rest, ok := strings.CutPrefix(inner, outer)
		return outer == "" || ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	return within(field, m.Field) || within(m.Field, field)
}

// String says what is wrong, with the values.
func (m Miss) String() string {
	const longest = 80
	expected, actual := cut(m.Expected, longest), cut(m.Actual, longest)
	var text string
	switch field := m.Tool + "." + m.Field; {
	case m.Tool == "" && m.Kind != MissNotAccepted:
		return m.Detail
	case m.Kind == MissNoCall:
		text = m.Tool + " was not called"
	case m.Kind == MissWrongTool:
		text = actual + " was called instead of " + m.Tool
	case m.Kind == MissExtraCall:
		text = fmt.Sprintf("%s got through with %s, and was not expected", m.Tool, actual)
	case m.Kind == MissInvented:
		text = fmt.Sprintf("%s got through where a question was expected, with %s", m.Tool, actual)
	case m.Kind == MissNotAccepted:
		text = "no call to " + cmp.Or(m.Tool, "a tool") + " got through"
	case m.Kind == MissMissing:
		text = fmt.Sprintf("%s is missing, expected %s", field, expected)
	case m.Kind == MissExtra:
		text = fmt.Sprintf("%s is %s, and was not expected", field, actual)
	default:
		text = fmt.Sprintf("%s is %s, expected %s", strings.TrimSuffix(field, "."), actual, expected)
	}
	if m.Detail != "" {
		text += " (" + m.Detail + ")"
	}
	return text
}

// reason words the first few misses.
func reason(misses []Miss) string {
	const shown = 3
	var parts []string
	for _, miss := range misses[:min(shown, len(misses))] {
		parts = append(parts, miss.String())
	}
	if len(misses) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(misses)-shown))
	}
	return strings.Join(parts, "; ")
}

// maxValueLength bounds, in characters, each value that a miss keeps.
const maxValueLength = 300

func cut(text string, length int) string {
	if start := fmt.Sprintf("%.*s", length, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}
