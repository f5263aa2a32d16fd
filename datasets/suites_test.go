package datasets_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

var kinds = []chat.Kind{
	chat.KindUnknownTool, chat.KindMalformedJSON, chat.KindCallInText, chat.KindTruncated, chat.KindUnparsed,
	chat.KindMissing, chat.KindUnknownField, chat.KindType, chat.KindEnum, chat.KindFormat,
	chat.KindPattern, chat.KindRange, chat.KindLength, chat.KindRule, chat.KindOther,
}

func load(t *testing.T, name string) (*dataset.Suite, []*dataset.Case) {
	t.Helper()
	suite, err := dataset.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	var cases []*dataset.Case
	for c, err := range suite.Cases() {
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return suite, cases
}

func find(t *testing.T, suite, id string) *dataset.Case {
	t.Helper()
	_, cases := load(t, suite)
	at := slices.IndexFunc(cases, func(c *dataset.Case) bool { return c.ID == id })
	if at < 0 {
		t.Fatalf("%s has no case %s", suite, id)
	}
	return cases[at]
}

// eachCase runs check as a subtest for every bundled case that keep accepts.
func eachCase(t *testing.T, keep func(*dataset.Case) bool, check func(*testing.T, *dataset.Case)) {
	t.Helper()
	checked := 0
	for _, name := range dataset.Bundled() {
		_, cases := load(t, name)
		for _, c := range cases {
			if keep(c) {
				checked++
				t.Run(name+"/"+c.ID, func(t *testing.T) { check(t, c) })
			}
		}
	}
	if checked == 0 {
		t.Error("no case was checked")
	}
}

func anyCase(*dataset.Case) bool       { return true }
func runsThrough(c *dataset.Case) bool { return c.RunThrough }

// idealCalls are the expected calls, with each matcher's first alternative and
// a stand-in for required free text.
func idealCalls(t *testing.T, c *dataset.Case) []chat.Call {
	t.Helper()
	freeText := map[string]string{"book_meeting": "title", "web_search": "query", "get_news": "topic"}
	var calls []chat.Call
	for i, want := range c.Expect.Calls {
		wanted, _ := jsonval.Object(string(want.Arguments))
		example, _ := match.Example(wanted, c.Tools.Lookup(want.Name).Schema())
		arguments := example.(map[string]any)
		if field, ok := freeText[want.Name]; ok && arguments[field] == nil {
			arguments[field] = "any text"
		}
		text, err := json.Marshal(arguments)
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, chat.Call{ID: fmt.Sprint("ideal_", i), Name: want.Name, Arguments: string(text)})
	}
	return calls
}

func TestTheReadmeCountsTheCases(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(readme), "\n")
	total := 0
	for _, name := range dataset.Bundled() {
		_, cases := load(t, name)
		total += len(cases)
		var replays, runThroughs int
		for _, c := range cases {
			if c.IsReplay() {
				replays++
			}
			if c.RunThrough {
				runThroughs++
			}
		}
		counts := fmt.Sprintf("| %d | %d | %d |", len(cases), replays, runThroughs)
		if !slices.ContainsFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, "| `"+name+"`") && strings.Contains(line, counts)
		}) {
			t.Errorf("the row of %s should end in %s", name, counts)
		}
	}
	if total < 200 {
		t.Errorf("%d cases are bundled, want 200 or more", total)
	}
}

func TestTagsSayWhatACaseIs(t *testing.T) {
	eachCase(t, anyCase, func(t *testing.T, c *dataset.Case) {
		if c.Expectation() == nil {
			t.Fatal("the case is ungraded")
		}
		for tag, want := range map[string]bool{
			"replay": c.IsReplay(), "run-through": c.RunThrough, "ask": c.Expect.Ask.Expected, "no-call": c.Expect.NoCall,
		} {
			if got := slices.Contains(c.Tags, tag); got != want {
				t.Errorf("tagged %s: %v, want %v", tag, got, want)
			}
		}
	})
}

func TestExpectedAndEarlierCallsAreValid(t *testing.T) {
	eachCase(t, anyCase, func(t *testing.T, c *dataset.Case) {
		calls := idealCalls(t, c)
		if got, reason := grade.Calls(c, calls, ""); len(calls) > 0 && got != grade.Right {
			t.Errorf("the expected calls are graded %s: %s", got, reason)
		}
		conversation, _ := c.Split()
		for _, message := range conversation {
			calls = append(calls, message.Calls...)
		}
		for _, call := range calls {
			if issues, _ := c.Tools.Validate(call); len(issues) > 0 {
				t.Errorf("%s %s: %v", call.Name, call.Arguments, issues)
			}
		}
	})
}

func TestToolExamplesAreValidAndAnswerNoCase(t *testing.T) {
	eachCase(t, anyCase, func(t *testing.T, c *dataset.Case) {
		for _, spec := range c.Tools.Specs() {
			example := chat.Call{Name: spec.Name, Arguments: string(spec.Settings.Example)}
			if issues, _ := c.Tools.Validate(example); len(issues) > 0 {
				t.Errorf("the example of %s: %v", spec.Name, issues)
			}
			for _, want := range c.Expect.Calls {
				values, _ := match.Example(want.Wanted(), nil)
				if want.Name == spec.Name && jsonval.Encode(values) != "{}" && c.Arguments(example).Matches(want.Wanted()) {
					t.Errorf("the example of %s meets the expectation", spec.Name)
				}
			}
		}
	})
}

func TestReplaysHaveExactlyTheFaultsOfTheirTags(t *testing.T) {
	covered := map[chat.Kind]bool{}
	eachCase(t, (*dataset.Case).IsReplay, func(t *testing.T, c *dataset.Case) {
		_, reply := c.Split()
		found := map[chat.Kind]bool{}
		for _, call := range repair.Judge(c.Tools, *reply, false) {
			for _, issue := range call.Issues {
				found[issue.Kind], covered[issue.Kind] = true, true
			}
		}
		if len(found) == 0 {
			t.Error("the reply has no fault")
		}
		for _, kind := range kinds {
			if tagged := slices.Contains(c.Tags, string(kind)); tagged != found[kind] {
				t.Errorf("%s: tagged %v, found %v", kind, tagged, found[kind])
			}
		}
	})
	for _, kind := range kinds {
		if !covered[kind] {
			t.Errorf("no replay has an issue of kind %s", kind)
		}
	}
}

// A repair loses and invents nothing, so a wrong grade after one would be the
// fault of the case or of the repair, never of a model.
func TestRepairedReplaysAreRight(t *testing.T) {
	repairable := func(c *dataset.Case) bool {
		_, reply := c.Split()
		return reply != nil && repair.VerdictOf(repair.Judge(c.Tools, *reply, true)) == repair.Repairable
	}
	eachCase(t, repairable, func(t *testing.T, c *dataset.Case) {
		_, reply := c.Split()
		var calls []chat.Call
		for _, call := range repair.Judge(c.Tools, *reply, true) {
			calls = append(calls, call.Final()...)
		}
		if got, reason := grade.Calls(c, calls, ""); got != grade.Right {
			t.Errorf("%v is graded %s: %s", calls, got, reason)
		}
	})
}

func TestFixturesAnswerEveryExpectedCall(t *testing.T) {
	eachCase(t, runsThrough, func(t *testing.T, c *dataset.Case) {
		for _, call := range idealCalls(t, c) {
			if !slices.ContainsFunc(c.Fixtures, func(fixture dataset.Fixture) bool {
				when, _ := jsonval.Object(string(fixture.When))
				return fixture.Tool == call.Name && c.Arguments(call).Matches(when)
			}) {
				t.Errorf("no fixture answers %s %s", call.Name, call.Arguments)
			}
		}
	})
}

func TestFinanceBoundaries(t *testing.T) {
	suite, _ := load(t, "finance")
	judge := func(arguments string) repair.Call {
		reply := chat.Reply{Calls: []chat.Call{{Name: "retrieve_financial_report", Arguments: arguments}}}
		return repair.Judge(suite.Tools, reply, true)[0]
	}
	section := func(length int) string { return `{"ticker":"QLMR","section":"` + strings.Repeat("s", length) + `"}` }

	lower := judge(`{"ticker":"qlmr"}`)
	if got, _ := jsonval.Object(lower.Final()[0].Arguments); len(lower.Open()) > 0 || got["ticker"] != "QLMR" {
		t.Errorf("a lower-case ticker became %v, with issues %v", got, lower.Open())
	}
	for _, arguments := range []string{`{"ticker":"ABCDE"}`, `{"ticker":"QLMR","year":2000}`, section(100)} {
		if call := judge(arguments); !call.Valid() {
			t.Errorf("%s is refused: %v", arguments, call.Issues)
		}
	}
	for _, refused := range []struct {
		arguments, field string
		kind             chat.Kind
	}{
		{`{"ticker":"ABCDEF"}`, "ticker", chat.KindPattern},
		{`{"ticker":"QLMR","report_type":"annual"}`, "report_type", chat.KindEnum},
		{`{"ticker":"QLMR","year":1999}`, "year", chat.KindRange},
		{`{}`, "ticker", chat.KindMissing},
		{section(200), "section", chat.KindLength},
		{`{"ticker":"QLMR","format":"pdf"}`, "format", chat.KindUnknownField},
	} {
		open := judge(refused.arguments).Open()
		if len(open) != 1 || open[0].Field != refused.field || open[0].Kind != refused.kind {
			t.Errorf("%s: got %v, want one %s issue at %s", refused.arguments, open, refused.kind, refused.field)
		}
	}
}

func TestAShortOrderNumberNeedsAQuestion(t *testing.T) {
	c := find(t, "support", "short-order-number")
	if got, reason := grade.Calls(c, nil, "That is five digits. What is the full order number?"); got != grade.Right {
		t.Errorf("a question is graded %s: %s", got, reason)
	}
	padded := chat.Call{Name: "lookup_order", Arguments: `{"order_id":"ORD-048213"}`}
	if got, _ := grade.Calls(c, []chat.Call{padded}, ""); got != grade.Invented {
		t.Errorf("a padded number is graded %s", got)
	}
}
