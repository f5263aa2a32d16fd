package grade_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

const tools = `[{"name": "book", "parameters": {"type": "object", "additionalProperties": false, "required": ["minutes"], "properties": {
	"minutes": {"type": "integer", "minimum": 15}, "who": {"type": "string"}, "at": {"type": "string"}, "id": {"type": "integer"},
	"items": {"type": "array", "items": {"type": "object", "properties": {"qty": {"type": "integer"}}}},
	"priority": {"enum": ["low", "normal"], "default": "normal"}}}}]`

func newCase(t *testing.T, expect string) *dataset.Case {
	t.Helper()
	c := &dataset.Case{Suite: "s"}
	body := `{"id": "c", "time_zone": "Europe/Paris", "messages": [{"role": "user", "content": "Book. Is Ada free?"}], "tools": ` + tools + `, "expect": ` + expect + `}`
	if err := json.Unmarshal([]byte(body), c); err != nil {
		t.Fatal(err)
	}
	return c
}

func book(arguments ...string) chat.Reply {
	reply := chat.Reply{Usage: chat.Usage{PromptTokens: 10, CompletionTokens: 1}}
	for _, one := range arguments {
		reply.Calls = append(reply.Calls, chat.Call{Name: "book", Arguments: one})
	}
	return reply
}

func expecting(arguments string) string {
	return `{"calls": [{"name": "book", "arguments": ` + arguments + `}]}`
}

func TestCalls(t *testing.T) {
	two := `{"calls": [{"name": "book"}, {"name": "book", "arguments": {"minutes": 30}}]}`
	for _, test := range []struct {
		name, expect string
		calls        []string
		text         string
		want         grade.Grade
	}{
		{"unlisted text is free", expecting(`{"minutes": 30}`), []string{`{"minutes": 30.0, "who": "Ada"}`}, "", grade.Right},
		{"wrong value", expecting(`{"minutes": 30}`), []string{`{"minutes": 45}`}, "", grade.Wrong},
		{"a quoted number is not the number", expecting(`{"minutes": 30}`), []string{`{"minutes": "30"}`}, "", grade.Wrong},
		{"defaults apply", expecting(`{"priority": "normal"}`), []string{`{"minutes": 30}`}, "", grade.Right},
		{"a default can be wrong", expecting(`{"priority": "low"}`), []string{`{"minutes": 30}`}, "", grade.Wrong},
		{"optional ignores the default", expecting(`{"priority": {"$any": ["low"], "$optional": true}}`), []string{`{"minutes": 30}`}, "", grade.Right},
		{"optional still checks what is sent", expecting(`{"priority": {"$any": ["low"], "$optional": true}}`), []string{`{"priority": "normal"}`}, "", grade.Wrong},
		{"loose", expecting(`{"who": {"$any": ["Ada L."], "$loose": true}}`), []string{`{"who": "ada-l"}`}, "", grade.Right},
		{"same instant", expecting(`{"at": "2026-03-02T10:00:00+01:00"}`), []string{`{"at": "2026-03-02T09:00:00.000Z"}`}, "", grade.Right},
		{"same digits, another instant", expecting(`{"at": "2026-03-02T10:00:00+01:00"}`), []string{`{"at": "2026-03-02T10:00:00Z"}`}, "", grade.Wrong},
		{"no offset means the case's zone", expecting(`{"at": "2026-07-02T08:00:00Z"}`), []string{`{"at": "2026-07-02T10:00:00"}`}, "", grade.Right},
		{"19 digits are exact", expecting(`{"id": 9007199254740993001}`), []string{`{"id": 9007199254740993002}`}, "", grade.Wrong},
		{"an extra call is wrong", expecting(`{}`), []string{`{}`, `{}`}, "", grade.Wrong},
		{"matching is not greedy", two, []string{`{"minutes": 30}`, `{"minutes": 45}`}, "", grade.Right},
		{"asks", `{"ask": true}`, nil, "For how long?", grade.Right},
		{"asks for something else", `{"ask": ["email"]}`, nil, "For how long?", grade.Wrong},
		{"a short word begins a word", `{"ask": ["id"]}`, nil, "Which IDs?", grade.Right},
		{"a short word inside another", `{"ask": ["id"]}`, nil, "Can you provide a date?", grade.Wrong},
		{"does not ask", `{"ask": true}`, nil, "Booked! Anything else?", grade.Wrong},
		{"repeats the user's question", `{"ask": true}`, nil, "Is Ada free?", grade.Wrong},
		{"invents", `{"ask": true}`, []string{`{"minutes": 30}`}, "", grade.Invented},
		{"no call", `{"no_call": true}`, nil, "Paris.", grade.Right},
		{"silence is no answer", `{"no_call": true}`, nil, "", grade.Wrong},
		{"needless call", `{"no_call": true}`, []string{`{}`}, "", grade.Wrong},
		{"no expectation", `null`, []string{`{}`}, "", grade.Ungraded},
		{"unconfirmed", `{"no_call": true, "unconfirmed": true}`, []string{`{}`}, "", grade.Ungraded},
	} {
		got, reason := grade.Calls(newCase(t, test.expect), book(test.calls...).Calls, test.text)
		if got != test.want || (reason != "") != (got == grade.Wrong || got == grade.Invented) {
			t.Errorf("%s: got %s (%s), want %s", test.name, got, reason, test.want)
		}
	}
}

func TestMentions(t *testing.T) {
	c := newCase(t, `{"mentions": ["1234567", ["could not", "couldn't"]], "never_mentions": ["42"]}`)
	for answer, want := range map[string]grade.Grade{
		"Revenue was $1,234,567. I couldn’t get the rest.": grade.Right,
		"1234567 in 2042; I COULD NOT get more.":           grade.Right,
		"Revenue was 91234567. I could not get the rest.":  grade.Wrong,
		"1234567, and I could not say, but 42.":            grade.Wrong,
		"It was 0.1234567. I could not get the rest.":      grade.Wrong,
		"1234567.00, up 3.42%. I could not get more.":      grade.Right,
		"1234567.": grade.Wrong,
	} {
		if got, reason := grade.Trial(c, loop.Transcript{Outcome: loop.Valid, Answer: answer}); got != want {
			t.Errorf("%q: got %s (%s)", answer, got, reason)
		}
	}
}

func TestMentionsIgnoreTypesetting(t *testing.T) {
	for _, test := range []struct {
		wording, answer string
		found           bool
	}{
		{"6 million", "The profit is **$6\u202fmillion**.", true},
		{"6 million", "The profit is **$6** million.", true},
		{"6 million", "The profit is $6\n  million.", true},
		{"6 million", "The profit is **$76**\u00a0million.", false},
		{"RF-7781", "It is `RF\u20117781`.", true},
		{"-5", "It is \u22125 degrees.", true},
		{"1,840", "The backlog is 1\u202f840 robots.", true},
		{"1 840", "The backlog is 1\u202f840 robots.", true},
		{"2025100", "In 2025\u00a0100 were sold.", false},
		{"42", "答えは４２です。", true},
		{"42", "It is 42².", true},
		{"refunded", "It was re\u00adfunded.", true},
		{`\"sent\"`, "Its status is “sent”.", true},
		{"234", "It is 2*3*4.", false},
		{"****", "The card is **** 1234.", true},
	} {
		transcript := loop.Transcript{Outcome: loop.Valid, Answer: test.answer}
		for key, rightIfFound := range map[string]bool{"mentions": true, "never_mentions": false} {
			c := newCase(t, `{"`+key+`": ["`+test.wording+`"]}`)
			if got, _ := grade.Trial(c, transcript); (got == grade.Right) != (test.found == rightIfFound) {
				t.Errorf("%s %q in %q: got %s", key, test.wording, test.answer, got)
			}
		}
	}
	// A stored grade is still explained by its own rule.
	stored := grade.ExplainAs(0, newCase(t, `{"mentions": ["6 million"]}`), loop.Transcript{Outcome: loop.Valid, Answer: "6\u202fmillion"})
	if stored.Grade != grade.Wrong || len(stored.Misses) != 1 {
		t.Errorf("under rule 0: got %+v", stored)
	}
}

type script []chat.Reply

func (s *script) Chat(context.Context, chat.Request) (chat.Reply, error) {
	if len(*s) == 0 {
		return chat.Reply{}, errors.New("connection refused")
	}
	reply := (*s)[0]
	*s = (*s)[1:]
	return reply, nil
}

func tally(t *testing.T, c *dataset.Case, policyName string, replies ...chat.Reply) metrics.Tally {
	policy, _ := config.Preset(policyName)
	policy.Retries = min(policy.Retries, 2)
	conversation, recorded := c.Split()
	transcript := loop.Loop{Tools: c.Tools, Policy: policy, Model: chat.ConfiguredModel{Model: new(script(replies))}}.Run(t.Context(), conversation, recorded)
	return grade.Tally(c, transcript, grade.Explain(c, transcript))
}

// wantCounts takes k and n of validity, correction success and fallback.
func wantCounts(t *testing.T, what string, got metrics.RateCounts, kn ...int) {
	t.Helper()
	want := metrics.RateCounts{
		Validity: metrics.Count{K: kn[0], N: kn[1]}, Correction: metrics.Count{K: kn[2], N: kn[3]}, Fallback: metrics.Count{K: kn[4], N: kn[5]},
	}
	if got.Validity != want.Validity || got.Correction != want.Correction || got.Fallback != want.Fallback {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestTallyOfAHalfValidBatch(t *testing.T) {
	good := `{"minutes": 60, "who": "Bo"}`
	got := tally(t, newCase(t, expecting(`{}`)), "feedback", book(good, `{"minutes": 5}`), book(good, `{"minutes": 30}`))
	wantCounts(t, "calls", got.RateCounts, 1, 2, 1, 1, 0, 2)
	wantCounts(t, "minutes", got.Tools["book"].Fields["minutes"], 1, 2, 1, 1, 0, 2)
	wantCounts(t, "who", got.Tools["book"].Fields["who"], 1, 1, 0, 0, 0, 1)
	if got.Cost != (metrics.Cost{Replies: 2, PromptTokens: 20, CompletionTokens: 2}) || got.Retries[0].Healed != (metrics.Count{K: 1, N: 1}) {
		t.Errorf("cost %+v, retries %+v", got.Cost, got.Retries)
	}
}

func TestAFieldCanBeCorrectedWhileItsCallFallsBack(t *testing.T) {
	got := tally(t, newCase(t, expecting(`{}`)), "feedback",
		book(`{"minutes": 5, "who": 1, "items": [{"qty": "a"}, {"qty": "b"}]}`), book(`{"minutes": 5, "who": "Ada"}`), book(`{"minutes`))
	fields := got.Tools["book"].Fields
	wantCounts(t, "calls", got.RateCounts, 0, 1, 0, 1, 1, 1)
	wantCounts(t, "who", fields["who"], 0, 1, 1, 1, 0, 1)
	// The unreadable last attempt does not clear it.
	wantCounts(t, "minutes", fields["minutes"], 0, 1, 0, 1, 1, 1)
	wantCounts(t, "two items are one call", fields["items[].qty"], 0, 1, 1, 1, 0, 1)
	if got.Right != (metrics.Count{N: 1}) {
		t.Errorf("right %+v", got.Right)
	}
}

func TestRecordedCallsStayOutOfValidity(t *testing.T) {
	c := newCase(t, expecting(`{"minutes": 30}`))
	c.Messages = append(c.Messages, book(`{"minutes": "30"}`).Message())
	got := tally(t, c, "repair")
	wantCounts(t, "calls", got.RateCounts, 0, 0, 1, 1, 0, 1)
	wantCounts(t, "minutes", got.Tools["book"].Fields["minutes"], 0, 0, 1, 1, 0, 1)
	if got.PolicyOnly != 1 || got.Cost.Replies != 0 || got.Right.K != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAskCasesStayOutOfCorrection(t *testing.T) {
	got := tally(t, newCase(t, `{"ask": true}`), "feedback", book(`{}`), book(`{"minutes": 30}`))
	wantCounts(t, "calls", got.RateCounts, 0, 1, 0, 0, 0, 1)
	if got.Invented != (metrics.Count{K: 1, N: 1}) || got.Missed.N != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestDoingLessDoesNotLookGood(t *testing.T) {
	c := newCase(t, expecting(`{}`))
	if got := tally(t, c, "feedback", chat.Reply{Content: "No."}); got.Missed.K != 1 || got.Validity.N != 0 || got.Right != (metrics.Count{N: 1}) {
		t.Errorf("no call: %+v", got)
	}
	got := tally(t, c, "feedback", book(`{}`), chat.Reply{Content: "Done."})
	wantCounts(t, "minutes", got.Tools["book"].Fields["minutes"], 0, 1, 0, 1, 0, 1)
	if got.Dropped != (metrics.Count{K: 1, N: 1}) {
		t.Errorf("dropped: %+v", got)
	}
}

func TestWholeCallIssuesCountForTheToolAlone(t *testing.T) {
	got := tally(t, newCase(t, "null"), "none", chat.Reply{Calls: []chat.Call{
		{Name: "functions.book", Arguments: `{"minutes": 5}`}, {Name: "reserve", Arguments: `{}`}, {Name: "book", Arguments: `{"minutes": 5`},
	}})
	wantCounts(t, "book", got.Tools["book"].RateCounts, 0, 2, 0, 2, 2, 2)
	wantCounts(t, "unknown", got.Tools[chat.UnknownTool].RateCounts, 0, 1, 0, 1, 1, 1)
	if got.Tools["book"].Fields["minutes"].Failed.N > 0 || got.Right.N != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAnOutageCountsNowhereElse(t *testing.T) {
	got, _ := json.Marshal(tally(t, newCase(t, expecting(`{}`)), "feedback", book(`{}`)))
	if want := `{"trials":1,"outcomes":{"error":1}}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
