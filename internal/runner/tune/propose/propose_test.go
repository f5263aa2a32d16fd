package propose_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/runner/tune/propose"
)

const tools = `[{"name": "book", "description": "Book a room", "parameters": {"type": "object", "required": ["title", "day"], "properties": {
	"title": {"type": "string"}, "day": {"type": "string", "format": "date"}, "fee": {"type": "integer"},
	"size": {"type": "integer", "default": 2}}}}]`

func trial(t *testing.T, prompt, expected, sent string) propose.Trial {
	t.Helper()
	c := &dataset.Case{ID: prompt, Messages: []chat.Message{{Role: chat.User, Content: prompt}}, Now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
	if err := json.Unmarshal([]byte(`{"tools": `+tools+`, "expect": {"calls": [{"name": "book", "arguments": `+expected+`}]}}`), c); err != nil {
		t.Fatal(err)
	}
	calls := []chat.Call{{Name: "book", Arguments: sent}}
	return propose.Trial{Case: c, Accepted: calls, Result: grade.Explain(c, loop.Transcript{Steps: []loop.Step{{Accepted: calls}}})}
}

func TestAFieldGetsANoteForItsCommonestPatternFirst(t *testing.T) {
	var misses []grade.Miss
	for _, sent := range []string{`{"fee": 7}`, `{"fee": 90}`, `{"fee": 90}`} {
		misses = append(misses, trial(t, "", `{"fee": 9000}`, sent).Misses...)
	}
	edits := propose.ForField(trial(t, "", `{}`, `{}`).Case.Tools.Lookup("book"), "fee", misses)
	if len(edits) != 2 || edits[0].After != "In cents: multiply by 100, so 90 becomes 9000." || !strings.Contains(edits[1].After, "For example, 9000") ||
		edits[0].Why != "book.fee is 90, expected 9000 (100 times too small), and 1 more miss" {
		t.Errorf("%+v", edits)
	}
}

func TestAWorkedExampleIsAWholeCallAndSaysItsDay(t *testing.T) {
	const expected = `{"day": "2026-03-03", "size": {"$any": [2], "$optional": true}}`
	candidates := propose.FromMisses([]propose.Trial{
		trial(t, "A room for the day after today", expected, `{"title": "Room", "day": "2020-01-01"}`),
		trial(t, "Sync tomorrow", expected, `{"title": "Sync", "day": "2020-01-01"}`),
	}, nil)
	const want = `Book a room. Example: "Sync tomorrow", said on Monday 2026-03-02, means calling book with {"day":"2026-03-03","title":"Sync"}.`
	if !slices.ContainsFunc(candidates, func(c propose.Candidate) bool {
		return c.After == want && slices.Equal(c.Quoted, []string{"Sync tomorrow"})
	}) {
		t.Errorf("%+v", candidates)
	}
}
