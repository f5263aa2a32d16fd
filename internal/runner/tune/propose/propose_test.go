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
	}, nil, nil)
	const want = `Book a room. Example: "Sync tomorrow", said on Monday 2026-03-02, means calling book with {"day":"2026-03-03","title":"Sync"}.`
	if !slices.ContainsFunc(candidates, func(c propose.Candidate) bool {
		return c.After == want && slices.Equal(c.Quoted, []string{"Sync tomorrow"})
	}) {
		t.Errorf("%+v", candidates)
	}
}

const shopTools = `[
	{"name": "search", "description": "Search the web", "parameters": {"type": "object", "properties": {"query": {"type": "string"}}}},
	{"name": "find", "description": "Find events", "parameters": {"type": "object", "properties": {
		"kind": {"enum": ["Music", "Sports"]}, "city": {"type": "string"},
		"picks": {"type": "array", "items": {"type": "object", "properties": {"genre": {"type": "string"}}}}}}}]`

// findTrial expects a call to find, and got one to the tool named.
func findTrial(t *testing.T, prompt, expected, tool, sent string) propose.Trial {
	t.Helper()
	c := &dataset.Case{ID: prompt, Messages: []chat.Message{{Role: chat.User, Content: prompt}}}
	if err := json.Unmarshal([]byte(`{"tools": `+shopTools+`, "expect": {"calls": [{"name": "find", "arguments": `+expected+`}]}}`), c); err != nil {
		t.Fatal(err)
	}
	calls := []chat.Call{{Name: tool, Arguments: sent}}
	return propose.Trial{Case: c, Accepted: calls, Result: grade.Explain(c, loop.Transcript{Steps: []loop.Step{{Accepted: calls}}})}
}

func candidateWith(t *testing.T, trials []propose.Trial, path, after string) propose.Candidate {
	t.Helper()
	var texts []string
	for _, c := range propose.FromMisses(trials, nil, nil) {
		if c.Path() == path && c.After == after {
			return c
		}
		texts = append(texts, c.Path()+": "+c.After)
	}
	t.Fatalf("%s is not edited to %q:\n%s", path, after, strings.Join(texts, "\n"))
	return propose.Candidate{}
}

func TestValuesThatRecurAreListed(t *testing.T) {
	picks := func(genre string) string { return `{"picks": [{"genre": "` + genre + `"}]}` }
	trials := []propose.Trial{
		findTrial(t, "blues please", picks("Blues"), "find", picks("Sad")),
		findTrial(t, "some jazz", picks("Jazz"), "find", picks("Jazz")),
		findTrial(t, "more jazz", picks("Jazz"), "find", picks("More")),
	}
	if c := candidateWith(t, trials, "find.picks[].genre", "For example: Jazz, Blues."); len(c.Misses) != 2 {
		t.Errorf("%+v", c)
	}
	for _, c := range propose.FromMisses(trials[:2], nil, nil) {
		if strings.Contains(c.After, "For example: ") {
			t.Errorf("values that never recur are listed: %s", c.After)
		}
	}
}

func TestEveryAcceptedSpellingIsListedOnce(t *testing.T) {
	candidateWith(t, []propose.Trial{
		findTrial(t, "In Oslo", `{"city": {"$any": ["Oslo", "oslo"]}}`, "find", `{}`),
		findTrial(t, "In Christiania", `{"city": {"$any": ["Oslo", "Christiania"]}}`, "find", `{}`),
	}, "find.city", "For example: Oslo, Christiania.")
}

func TestASetOfExamplesShowsEveryKindAndLeavesHalfOfTheMisses(t *testing.T) {
	var trials []propose.Trial
	for _, city := range []string{"Oslo", "Bern", "Graz", "Lyon", "Riga", "Cork"} {
		trials = append(trials, findTrial(t, "Gigs in "+city, `{"city": "`+city+`", "kind": "Music"}`, "find", `{}`))
	}
	asked := findTrial(t, "Any gigs?", `{}`, "find", `{}`)
	asked.Case.Expect = &dataset.Expect{Ask: dataset.Ask{Expected: true}}
	asked.Result, asked.Accepted, asked.Answer = grade.Result{Grade: grade.Right}, nil, "In which\ncity?"
	candidates := propose.FromMisses(append(trials, asked), nil, nil)
	i := slices.IndexFunc(candidates, func(c propose.Candidate) bool { return strings.HasPrefix(c.After, "<examples>") })
	if i < 0 || len(candidates[i].Quoted) != 4 || chat.WithoutExamples(candidates[i].After) != "" {
		t.Fatalf("%+v", candidates)
	}
	for _, want := range []string{
		"User: Any gigs?\nAssistant: In which city?\n",
		"User: Gigs in Oslo\nAssistant: <tool_call>\n" + `{"name": "find", "arguments": {"kind": "Music", "city": "Oslo"}}` + "\n</tool_call>\n",
	} {
		if !strings.Contains(candidates[i].After, want) {
			t.Errorf("%q is not in:\n%s", want, candidates[i].After)
		}
	}
}

func TestWordsThatPointToOneChoiceAreNamed(t *testing.T) {
	const music, sports = `{"kind": "Music", "city": "Oslo"}`, `{"kind": "Sports", "city": "Bern"}`
	candidateWith(t, []propose.Trial{
		findTrial(t, "A gig tonight in Oslo", music, "find", `{"kind": "Sports", "city": "Oslo"}`),
		findTrial(t, "Any gig in Oslo tonight?", music, "find", music),
		findTrial(t, "A derby tonight in Bern", sports, "find", sports),
	}, "find.kind", "Users may say gig (Music).")
}

func TestBothToolsOfAMixUpAreEdited(t *testing.T) {
	trials := []propose.Trial{
		findTrial(t, "Tickets in Oslo", `{"city": "Oslo"}`, "search", `{}`),
		findTrial(t, "Any Oslo tickets?", `{"city": "Oslo"}`, "find", `{"city": "Oslo"}`),
	}
	candidateWith(t, trials, "find", "Find events. Use this whenever the user speaks of tickets.")
	candidateWith(t, trials, "search", "Search the web. Never use this for tickets: call find instead.")
}

func TestValuesAreLearntFromCasesThatWereNotRun(t *testing.T) {
	missed := findTrial(t, "In Oslo", `{"city": "Oslo"}`, "find", `{}`)
	untried := []*dataset.Case{findTrial(t, "Oslo", `{"city": "Oslo"}`, "find", `{}`).Case, findTrial(t, "Bern", `{"city": "Bern"}`, "find", `{}`).Case}
	if first := propose.FromMisses([]propose.Trial{missed}, untried, nil)[0]; first.After != "For example: Oslo, Bern." {
		t.Errorf("%+v", first)
	}
}

func TestAWorkedExampleMayHaveSeveralCallsOrNone(t *testing.T) {
	for expect, want := range map[string]string{
		`{"no_call": true}`: "calling nothing, and answering in text",
		`{"ask": true}`:     "calling nothing, and asking for what is missing",
		`{"calls": [{"name": "find", "arguments": {"city": "Oslo"}}, {"name": "search", "arguments": {"query": "Oslo"}}]}`: `calling find with {"city":"Oslo"} and also calling search with {"query":"Oslo"}`,
	} {
		trial := findTrial(t, "Oslo", `{}`, "find", `{"city": "Oslo"}`)
		trial.Case.Expect = nil
		if err := json.Unmarshal([]byte(expect), &trial.Case.Expect); err != nil {
			t.Fatal(err)
		}
		trial.Result = grade.Explain(trial.Case, loop.Transcript{Steps: []loop.Step{{Accepted: trial.Accepted}}})
		candidateWith(t, []propose.Trial{trial}, "", `Example: "Oslo" means `+want+".")
	}
}

func TestExamplesLeaveTwoCasesToBeTriedOn(t *testing.T) {
	var trials []propose.Trial
	for _, prompt := range []string{"a", "b", "c"} {
		trials = append(trials, findTrial(t, prompt, `{"kind": "Music", "city": "Oslo"}`, "find", `{}`))
	}
	candidateWith(t, trials, "", `Example: "a" means calling find with {"city":"Oslo","kind":"Music"}.`)
}
