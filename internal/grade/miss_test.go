package grade_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

const shopTools = `[{"name": "lookup", "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}}}, {"name": "cancel"},
	{"name": "refund", "parameters": {"type": "object", "properties": {
	"amount": {"type": "integer"}, "day": {"type": "string", "format": "date"}, "at": {"type": "string", "format": "date-time"},
	"from": {"type": "string", "description": "A city, such as Oslo"}, "to": {"type": "string"},
	"speed": {"enum": ["slow", "fast"], "default": "slow"}, "notify": {"type": "boolean", "default": false}}}}]`

func shopCase(t *testing.T, expect string) *dataset.Case {
	t.Helper()
	c := &dataset.Case{}
	body := `{"id": "c", "messages": [{"role": "user", "content": "Help"}], "tools": ` + shopTools + `, "expect": ` + expect + `}`
	if err := json.Unmarshal([]byte(body), c); err != nil {
		t.Fatal(err)
	}
	if err := c.Check(); err != nil {
		t.Fatal(err)
	}
	return c
}

// calls reads calls such as `refund {"amount": 1}`, one to a line.
func calls(lines string) []chat.Call {
	var list []chat.Call
	for line := range strings.Lines(lines) {
		name, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		list = append(list, chat.Call{Name: name, Arguments: arguments})
	}
	return list
}

func accepted(lines, answer string) loop.Transcript {
	return loop.Transcript{Outcome: loop.Valid, Answer: answer, Steps: []loop.Step{{Accepted: calls(lines)}}}
}

func summary(result grade.Result) string {
	text := string(result.Grade)
	for _, miss := range result.Misses {
		text += fmt.Sprintf(", %s %s", miss.Kind, strings.Trim(miss.Tool+"."+miss.Field, "."))
	}
	return text
}

func TestMisses(t *testing.T) {
	const (
		refund   = `{"name": "refund", "arguments": {"amount": 90}}`
		one      = `{"calls": [` + refund + `]}`
		lookup   = `{"name": "lookup", "arguments": {"id": 1}, "optional": true}`
		either   = `{"any_of": [{"ask": true}, {"calls": [{"name": "cancel"}]}, ` + one + `]}`
		refunded = `refund {"amount": 90}`
	)
	for _, test := range [][4]string{
		{one, ``, "No.", "wrong, no_call refund"},
		{one, `cancel`, "", "wrong, wrong_tool refund"},
		{one, "cancel\n" + refunded, "", "wrong, extra_call cancel"},
		{one, `refund {"notify": true}`, "", "wrong, missing refund.amount, extra refund.notify"},
		{one, "cancel\n" + `refund {"amount": 9}`, "", "wrong, wrong_value refund.amount, extra_call cancel"},
		{`{"calls": [{"name": "refund"}]}`, `refund {"notify": true}`, "", "right"},
		{`{"ask": true}`, `cancel`, "", "invented, invented cancel"},
		{`{"ask": true}`, ``, "Done.", "wrong, missing (question)"},

		{either, `cancel`, "", "right"},
		{either, refunded, "", "right"},
		{either, ``, "Which order?", "right"},
		{either, `refund {"amount": 9}`, "", "wrong, wrong_value refund.amount"},
		{either, `lookup`, "", "wrong, wrong_tool cancel"},
		{`{"any_of": [{"ask": true}, {"no_call": true}], "never_mentions": ["done"]}`, ``, "Done.", "wrong, missing (question)"},

		{`{"calls": [` + lookup + `, ` + refund + `]}`, refunded, "", "right"},
		{`{"calls": [` + lookup + `, ` + refund + `]}`, "lookup {\"id\": 1}\n" + refunded, "", "right"},
		{`{"calls": [` + lookup + `, ` + refund + `]}`, "lookup {\"id\": 2}\n" + refunded, "", "wrong, wrong_value lookup.id"},
		{`{"calls": [` + lookup + `, ` + refund + `]}`, `lookup {"id": 1}`, "", "wrong, no_call refund"},
		{`{"calls": [` + lookup + `, ` + refund + `]}`, "cancel\n" + refunded, "", "wrong, extra_call cancel"},
		{`{"calls": [{"name": "refund", "optional": true}, ` + refund + `]}`, refunded, "", "right"},
		{`{"ask": true, "calls": [` + lookup + `]}`, `lookup {"id": 1}`, "Which item?", "right"},
		{`{"ask": true, "calls": [` + lookup + `]}`, refunded, "", "invented, invented refund"},

		{`{"never_calls": ["cancel"]}`, refunded, "", "right"},
		{`{"never_calls": ["cancel"]}`, refunded + "\ncancel", "", "wrong, extra_call cancel"},
	} {
		if got := summary(grade.Explain(shopCase(t, test[0]), accepted(test[1], test[2]))); got != test[3] {
			t.Errorf("%s with %q %q: got %q, want %q", test[0], test[1], test[2], got, test[3])
		}
	}
}

func TestAReasonGivesTheValuesAndTheirPattern(t *testing.T) {
	for _, test := range [][3]string{
		{`"amount": 9000`, `"amount": 90`, `refund.amount is 90, expected 9000 (100 times too small)`},
		{`"amount": 5`, `"amount": -5`, `refund.amount is -5, expected 5 (the opposite sign)`},
		{`"amount": 0`, `"amount": 7`, `refund.amount is 7, expected 0`},
		{`"day": "2026-03-01"`, `"day": "2026-02-28"`, `refund.day is "2026-02-28", expected "2026-03-01" (off by a day)`},
		{`"day": "2026-03-01"`, `"day": "2023-03-01"`, `refund.day is "2023-03-01", expected "2026-03-01" (another year)`},
		{`"at": "2026-03-01T09:00:00+01:00"`, `"at": "2026-03-01T09:00:00Z"`, `refund.at is "2026-03-01T09:00:00Z", expected "2026-03-01T09:00:00+01:00" (off by an hour)`},
		{`"from": "A", "to": "B"`, `"from": "B", "to": "A"`, `refund.from is "B", expected "A" (swapped with to); refund.to is "A", expected "B" (swapped with from)`},
		{`"from": "Bergen"`, `"from": "Oslo"`, `refund.from is "Oslo", expected "Bergen" (a word of the description)`},
		{`"from": "Bergen"`, `"from": "bergen"`, `refund.from is "bergen", expected "Bergen" (only its case or punctuation differs)`},
		{`"speed": "fast"`, `"speed": "slow"`, `refund.speed is "slow", expected "fast" (the default)`},
		{`"speed": "fast"`, ``, `refund.speed is missing, expected "fast" (the default is "slow")`},
		{``, `"notify": true`, `refund.notify is true, and was not expected`},
	} {
		c := shopCase(t, `{"calls": [{"name": "refund", "arguments": {`+test[0]+`}}]}`)
		if _, reason := grade.Trial(c, accepted("refund {"+test[1]+"}", "")); reason != test[2] {
			t.Errorf("got  %s\nwant %s", reason, test[2])
		}
	}
}

func TestEachExpectedCallSaysWhichFieldsWereRight(t *testing.T) {
	c := shopCase(t, `{"calls": [{"name": "refund", "arguments": {"amount": 90, "to": "B"}}, {"name": "lookup"}]}`)
	got := grade.Explain(c, accepted(`refund {"amount": 9, "to": "B", "from": "free text", "notify": false}`+"\ncancel", "")).Calls
	if len(got) != 2 || got[0].Right || !maps.Equal(got[0].Fields, map[string]bool{"amount": false, "to": true, "notify": true}) ||
		got[1].Tool != "lookup" || got[1].Chosen != "cancel" || got[1].Fields != nil {
		t.Errorf("got %+v", got)
	}
}

func TestRuleZeroLeftUnlistedArgumentsFree(t *testing.T) {
	c, transcript := shopCase(t, `{"calls": [{"name": "refund", "arguments": {}}]}`), accepted(`refund {"notify": true}`, "")
	if old, today := grade.ExplainAs(0, c, transcript), grade.Explain(c, transcript); old.Grade != grade.Right || today.Grade != grade.Wrong {
		t.Errorf("got %s, then %s", old.Grade, today.Grade)
	}
}

func TestWhatTheLoopDidAboutDoubts(t *testing.T) {
	const question = "Amount, please."
	sent := []loop.Attempt{{Calls: []repair.Call{{Tool: "refund", Sent: calls(`refund {"amount": 9}`)[0]}}}}
	asked := loop.Transcript{Outcome: loop.Asked, Answer: question, Steps: []loop.Step{{Attempts: sent, Question: question}}}
	revised := loop.Transcript{Outcome: loop.Revised, Steps: []loop.Step{{Attempts: sent, Accepted: calls(`refund {"amount": 90}`)}}}
	rescued := loop.Transcript{Outcome: loop.Rescued, Steps: []loop.Step{{Attempts: []loop.Attempt{{Text: "How much?"}}, Accepted: calls(`refund {"amount": 90}`)}}}
	fellBack := loop.Transcript{Outcome: loop.Fallback, Steps: []loop.Step{{Attempts: sent}}}
	const call = `{"calls": [{"name": "refund", "arguments": {"amount": 90}}]}`
	for _, test := range []struct {
		expect     string
		transcript loop.Transcript
		want       string
	}{
		{`{"ask": true}`, asked, "right"},
		{`{"ask": ["amount"]}`, asked, "right"},
		{`{"ask": ["order"]}`, asked, "wrong, missing (question)"},
		{call, asked, "wrong, not_accepted refund"},
		{call, revised, "right"},
		{call, rescued, "right"},
		{`{"ask": true}`, rescued, "invented, invented refund"},
		{call, fellBack, "wrong, not_accepted refund"},
		{`{"ask": true}`, fellBack, "wrong, not_accepted refund"},
	} {
		if got := summary(grade.Explain(shopCase(t, test.expect), test.transcript)); got != test.want {
			t.Errorf("%s, %s: got %q, want %q", test.expect, test.transcript.Outcome, got, test.want)
		}
	}
}

func TestByCallTakesTheNearestAlternative(t *testing.T) {
	c := shopCase(t, `{"any_of": [{"ask": true}, {"calls": [{"name": "lookup"}, {"name": "refund", "arguments": {"amount": 90}}]}]}`)
	got := grade.ByCall(c, calls(`refund {"amount": 9}`))
	if len(got) != 1 || len(got[0]) != 1 || !got[0][0].Covers("amount") || got[0][0].Covers("to") {
		t.Errorf("got %+v", got)
	}
}
