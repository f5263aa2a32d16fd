package propose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// maxRequestLength keeps an example short, since every later request pays for it.
const maxRequestLength = 300

// requestOf is all that the user said, on one line. It is empty if that is too
// long, or if the answer may rest on a tool's result.
func requestOf(c *dataset.Case) string {
	var words []string
	for _, message := range c.Messages {
		if message.Role == chat.ToolRole {
			return ""
		}
		if message.Role == chat.User {
			words = append(words, strings.Fields(message.Content)...)
		}
	}
	if request := strings.Join(words, " "); len(request) <= maxRequestLength {
		return request
	}
	return ""
}

var isoDate = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// example pairs a case's request with its answer. One with a date says which
// day it was asked on, so that it stays true on any other.
func example(c *dataset.Case, answer string) string {
	var asked string
	if now := c.Clock().Now; !now.IsZero() && isoDate.MatchString(answer) {
		asked = ", said on " + now.Format("Monday 2006-01-02") + ","
	}
	return fmt.Sprintf("Example: %q%s means %s.", requestOf(c), asked, answer)
}

// pick takes up to limit examples from the cases of some misses, the shortest
// requests first. It leaves at least one case unquoted, on which to try them.
func (p *proposer) pick(misses []record.CaseMiss, limit int, answer func(record.CaseMiss) string) (text string, quoted []string) {
	misses = slices.Clone(misses)
	length := func(miss record.CaseMiss) int { return len(requestOf(p.trialOf(miss).Case)) }
	slices.SortStableFunc(misses, func(a, b record.CaseMiss) int { return length(a) - length(b) })
	var examples []string
	for _, miss := range misses {
		if len(quoted) >= max(1, min(limit, len(misses)-1)) {
			break
		}
		if text := answer(miss); text != "" && length(miss) > 0 && !slices.Contains(quoted, miss.Case) {
			examples, quoted = append(examples, example(p.trialOf(miss).Case, text)), append(quoted, miss.Case)
		}
	}
	return strings.Join(examples, " "), quoted
}

// valueExamples show the right value of one field.
func (p *proposer) valueExamples(misses []record.CaseMiss) (text string, quoted []string) {
	return p.pick(misses, 2, func(miss record.CaseMiss) string {
		if value, _, _ := strings.Cut(miss.Expected, " or "); miss.Kind != grade.MissNotAccepted && jsonval.Raw(value).IsValid() {
			return value
		}
		return ""
	})
}

// examples show whole calls.
func (p *proposer) examples(misses []record.CaseMiss, limit int) (text string, quoted []string) {
	return p.pick(misses, limit, func(miss record.CaseMiss) string { return rightCall(p.trialOf(miss)) })
}

// rightCall is a valid call that the grader takes as the whole answer to a case, or empty.
func rightCall(trial Trial) string {
	c := trial.Case
	for _, expected := range c.Expect.AllCalls() {
		tool := c.Tools.Lookup(expected.Name)
		value, _ := match.Example(expected.Wanted(), tool.Schema())
		arguments, ok := value.(map[string]any)
		if !ok {
			continue
		}
		maps.DeleteFunc(arguments, func(key string, value any) bool {
			fallback, hasDefault := tool.Schema().Property(key).Keyword("default")
			return hasDefault && jsonval.Equal(fallback, value) && !tool.Schema().Required(key)
		})
		// A required value that the case leaves free is taken from the model's own call.
		for _, call := range where(trial.Accepted, func(call chat.Call) bool { return call.Name == tool.Name }) {
			sent, _ := jsonval.Object(call.Arguments)
			for key, value := range sent {
				if _, isSet := arguments[key]; !isSet && tool.Schema().Required(key) {
					arguments[key] = value
				}
			}
		}
		call := chat.Call{Name: tool.Name, Arguments: jsonval.Encode(arguments)}
		if got, _ := grade.Calls(c, []chat.Call{call}, ""); got == grade.Right && len(tool.ValidateValue(arguments)) == 0 {
			return "calling " + call.Name + " with " + call.Arguments
		}
	}
	return ""
}
