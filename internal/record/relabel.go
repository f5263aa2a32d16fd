package record

import (
	"encoding/json"
	"regexp"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

// Relabel gives a stored case the expectation, must_pass mark and tags that it has
// today, so that its transcripts can be graded by them. It keeps the messages and
// tools that the model saw. Where today's expectation is about another request,
// it returns the stored case and false.
func Relabel(stored, today *dataset.Case) (_ *dataset.Case, fits bool) {
	if !SameExpectation(stored, today) && (!sameRequest(stored, today) || namesNewParts(stored, today)) {
		return stored, false
	}
	relabeled := *stored
	relabeled.Expect, relabeled.MustPass, relabeled.Tags = today.Expect, today.MustPass, today.Tags
	return &relabeled, true
}

// SameExpectation reports whether two cases are graded by the same expectation.
func SameExpectation(a, b *dataset.Case) bool {
	return jsonval.Encode(a.Expectation()) == jsonval.Encode(b.Expectation())
}

// SplitSystem returns a case's system prompt, which may be empty, and its other messages.
func SplitSystem(c *dataset.Case) (prompt string, turns []chat.Message) {
	if len(c.Messages) > 0 && c.Messages[0].Role == chat.System {
		return c.Messages[0].Content, c.Messages[1:]
	}
	return "", c.Messages
}

var statedTime = regexp.MustCompile(`\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?`)

// sameRequest allows another system prompt, unless it moves the clock and so the right dates.
func sameRequest(a, b *dataset.Case) bool {
	promptA, turnsA := SplitSystem(a)
	promptB, turnsB := SplitSystem(b)
	return jsonval.Encode(turnsA) == jsonval.Encode(turnsB) &&
		slices.Equal(statedTime.FindAllString(promptA, -1), statedTime.FindAllString(promptB, -1))
}

// namesNewParts reports whether today's expectation needs a tool or a field that
// was added or renamed since, which no stored reply can have used.
func namesNewParts(stored, today *dataset.Case) bool {
	if today.Expectation() == nil {
		return false
	}
	then, now := declaredFields(stored), declaredFields(today)
	for _, call := range today.Expectation().AllCalls() {
		if now[call.Name] != nil && then[call.Name] == nil {
			return true
		}
		for field := range call.Wanted() {
			if now[call.Name][field] != nil && then[call.Name][field] == nil {
				return true
			}
		}
	}
	return false
}

// declaredFields has the top-level properties of each tool.
func declaredFields(c *dataset.Case) map[string]map[string]json.RawMessage {
	if c.Tools == nil {
		return nil
	}
	fields := map[string]map[string]json.RawMessage{}
	for _, tool := range c.Tools.Tools(false) {
		schema := struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}{map[string]json.RawMessage{}}
		_ = json.Unmarshal(tool.Parameters, &schema) // A tool may have no schema.
		fields[tool.Name] = schema.Properties
	}
	return fields
}
