package lint

import (
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

// Expectation lints a case's expected calls: a value that fails the schema can
// never be matched by a call that gets through.
func (b Backend) Expectation(c *dataset.Case) []Finding {
	if c.Expect == nil {
		return nil
	}
	var findings []Finding
	for _, call := range c.Expect.AllCalls() {
		add := func(field string, code Code, message, fix string) {
			findings = append(findings, Finding{Tool: call.Name, Field: field, Code: code, Message: message, Fix: fix, Case: c.ID})
		}
		// Loading the case has checked the name and the matchers.
		tool := c.Tools.Lookup(call.Name)
		want, _ := jsonval.Object(string(call.Arguments))
		example, _ := match.Example(want, tool.Schema())
		for _, issue := range tool.ValidateValue(example) {
			if !matchable(tool, want, example, issue) {
				add(issue.Field, BadExpectation, "the expected call is invalid: "+issue.Message, "correct the expected value, or the schema")
			}
		}
		jsonval.Walk(example, func(place jsonval.Place, value any) {
			if b == Ollama && rounds(value) {
				add(place.Field, RoundedInteger, roundingMessage+", such as the expected "+jsonval.Encode(value), "make the field a string")
			}
		})
	}
	return findings
}

var dateAndTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?$`)

// matchable says whether a valid call could meet an expectation despite an issue in it.
func matchable(tool *contract.Tool, want map[string]any, example any, issue chat.Issue) bool {
	value, _ := jsonval.At(example, issue.Pointer)
	text, isText := value.(string)
	format, _ := tool.Schema().Field(issue.Field).Keyword("format")
	switch {
	case issue.Kind == chat.KindMissing, issue.Keyword == "minProperties":
		// Unlisted arguments are free.
		return true
	case !isText || issue.Kind == chat.KindType || issue.Kind == chat.KindUnknownField || issue.Kind == chat.KindRule:
		return false
	case format == "date-time" && dateAndTime.MatchString(text):
		// Date-times compare as instants, however they are spelled.
		return true
	case !isLoose(want, issue.Pointer):
		return false
	}
	for _, allowed := range tool.Schema().Field(issue.Field).Enum() {
		if option, ok := allowed.(string); ok && match.Loosen(option) == match.Loosen(text) {
			return true
		}
	}
	return issue.Kind != chat.KindEnum
}

// isLoose follows a pointer into an expected value, through first alternatives.
func isLoose(want any, pointer string) bool {
	unwrap := func() bool {
		for {
			matcher, _ := want.(map[string]any)
			alternatives, _ := matcher["$any"].([]any)
			if matcher["$loose"] == true || len(alternatives) == 0 {
				return matcher["$loose"] == true
			}
			want = alternatives[0]
		}
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		switch parent := want.(type) {
		case map[string]any:
			want = parent[token]
		case []any:
			if index, _ := strconv.Atoi(token); index < len(parent) {
				want = parent[index]
			}
		}
		if unwrap() {
			return true
		}
	}
	return false
}
