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

// dayOf puts into a layout the day that a case was asked on, if its answer has a
// date. An example then stays true on any other day.
func dayOf(c *dataset.Case, answer, layout string) string {
	if now := c.Clock().Now; !now.IsZero() && isoDate.MatchString(answer) {
		return fmt.Sprintf(layout, now.Format("Monday 2006-01-02"))
	}
	return ""
}

// example pairs a case's request with its answer.
func example(c *dataset.Case, answer string) string {
	return fmt.Sprintf("Example: %q%s means %s.", requestOf(c), dayOf(c, answer, ", said on %s,"), answer)
}

// pick takes up to limit examples from the cases of some misses, the shortest
// requests first. Where it can, it leaves two cases unquoted, on which to try them.
func (p *proposer) pick(misses []record.CaseMiss, limit int, answer func(record.CaseMiss) string) (text string, quoted []string) {
	misses = slices.Clone(misses)
	length := func(miss record.CaseMiss) int { return len(requestOf(p.trialOf(miss).Case)) }
	slices.SortStableFunc(misses, func(a, b record.CaseMiss) int { return length(a) - length(b) })
	cases := map[string]bool{}
	for _, miss := range misses {
		cases[miss.Case] = true
	}
	var examples []string
	for _, miss := range misses {
		if len(quoted) >= max(1, min(limit, len(cases)-2)) {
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

// examples show whole answers.
func (p *proposer) examples(misses []record.CaseMiss, limit int) (text string, quoted []string) {
	return p.pick(misses, limit, func(miss record.CaseMiss) string { return rightAnswer(p.trialOf(miss)) })
}

// rightAnswer puts into words what the grader takes as the whole answer to a case, or is empty.
func rightAnswer(trial Trial) string {
	expect := trial.Case.Expect.Alternatives()[0]
	if expect.NeedsQuestion() {
		return "calling nothing, and asking for what is missing"
	} else if expect.NeedsText() {
		return "calling nothing, and answering in text"
	}
	var words []string
	for _, call := range rightCalls(trial) {
		words = append(words, "calling "+call.Name+" with "+call.Arguments)
	}
	return strings.Join(words, " and also ")
}

// rightCalls are valid calls that the grader takes as the whole answer to a case, or none.
func rightCalls(trial Trial) (calls []chat.Call) {
	for _, expected := range where(trial.Case.Expect.Alternatives()[0].Calls, func(call dataset.ExpectedCall) bool { return !call.Optional }) {
		call, ok := rightCall(trial, expected)
		if !ok {
			return nil
		}
		calls = append(calls, call)
	}
	if got, _ := grade.Calls(trial.Case, calls, ""); got != grade.Right {
		return nil
	}
	return calls
}

// rightCall is a call that meets an expected one. It reports false if that is not valid.
func rightCall(trial Trial, expected dataset.ExpectedCall) (chat.Call, bool) {
	tool := trial.Case.Tools.Lookup(expected.Name)
	value, _ := match.Example(expected.Wanted(), tool.Schema())
	arguments, ok := value.(map[string]any)
	if !ok {
		return chat.Call{}, false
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
	return chat.Call{Name: tool.Name, Arguments: jsonval.Encode(arguments)}, len(tool.ValidateValue(arguments)) == 0
}
