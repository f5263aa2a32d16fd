package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// listAll follows the cursor to the end.
func listAll(t *testing.T, st *store.Store, filter store.TrialFilter, size int) (all []store.TrialSummary) {
	t.Helper()
	for cursor := store.TrialID(0); ; {
		page := must(st.ListTrials(t.Context(), filter, cursor, size))
		all = append(all, page.Trials...)
		if cursor = page.Next; cursor == 0 {
			if page.Total != -1 || filter.Run != "" {
				same(t, "total", page.Total, len(all))
			}
			return all
		}
	}
}

func firstIssues(trial record.Trial) (issues []chat.Issue) {
	if trial.Transcript.Outcome != loop.Error {
		for _, call := range trial.Transcript.Steps[0].Attempts[0].Calls {
			issues = append(issues, call.Issues...)
		}
	}
	return issues
}

// meets says in plain terms what a filter means.
func (p played) meets(trial record.Trial, f store.TrialFilter) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	c := p.caseOf(trial)
	involved := f.Tool == "" && f.Field == ""
	for name, tool := range trial.Tally.Tools {
		_, sent := tool.Fields[f.Field]
		involved = involved || is(f.Tool, name) && (f.Field == "" || sent)
	}
	failed := slices.ContainsFunc(firstIssues(trial), func(issue chat.Issue) bool {
		return is(f.Tool, issue.Tool) && is(f.Field, issue.Field) && is(string(f.Kind), string(issue.Kind))
	})
	return is(f.Run, p.ID) && is(f.Model, trial.Model) && is(f.Policy, trial.Policy) && is(f.Suite, trial.Suite) &&
		is(f.Case, trial.Case) && is(f.Tag, c.Tags[0]) && is(string(f.Grade), string(trial.Grade)) && f.Cases.Covers(c.IsReplay()) &&
		is(string(f.Outcome), string(trial.Transcript.Outcome)) &&
		(f.Flag == "" || trial.Transcript.Outcome != loop.Error && slices.Contains(trial.Transcript.Flags, f.Flag)) &&
		involved && (failed || !f.Failed && f.Kind == "") && len(trial.Tally.Retries) >= f.Retry &&
		(f.Text == "" || c.Tags[0] == "ask")
}

func sometimes[T any](random *rand.Rand, values ...T) (value T) {
	if random.IntN(6) == 0 {
		return values[random.IntN(len(values))]
	}
	return value
}

func TestAnyMixOfFiltersListsExactlyItsTrialsNewestFirst(t *testing.T) {
	// The first run spans two blocks, and the runs are not stored in the order they started.
	runs := []played{play(storetest.Size{Models: 2, Policies: 3, Tools: 7, Cases: 60, Repeat: 3}, 2), play(small, 1), play(small, 0)}
	st := runs[0].save(t, runs[2].save(t, runs[1].save(t, open(t))))
	random, found := rand.New(rand.NewPCG(3, 4)), 0
	for i := range 150 {
		if i == 75 {
			store.CountAtMost(t, 900)
		}
		filter := store.TrialFilter{
			Run: sometimes(random, "night-001", "night-003"), Model: sometimes(random, "scripted-a", "scripted"),
			Policy: sometimes(random, "feedback", "repair"), Suite: sometimes(random, "suite-0", "suite-1"),
			Case: sometimes(random, "case-000004", "", ""), Tag: sometimes(random, "call", "replay"),
			Cases: sometimes(random, record.PromptCases, record.ReplayCases), Grade: sometimes(random, grade.Right, grade.Wrong),
			Outcome: sometimes(random, loop.Healed, loop.Fallback, loop.Error),
			Flag:    sometimes(random, loop.Drift, ""),
			Tool:    sometimes(random, storetest.ToolName(4), chat.UnknownTool), Field: sometimes(random, "minutes", "email", "min"),
			Failed: sometimes(random, true), Kind: sometimes(random, chat.KindType, chat.KindUnknownTool, chat.KindMissing),
			Retry: sometimes(random, 1, 2), Text: sometimes(random, "MY ticket"),
		}
		var got, want []string
		for _, p := range runs {
			for _, trial := range slices.Backward(p.trials) {
				if p.meets(trial, filter) {
					want = append(want, fmt.Sprint(p.ID, trial.TrialKey))
				}
			}
		}
		for _, trial := range listAll(t, st, filter, max(3, len(want)/3)) {
			got = append(got, fmt.Sprint(trial.RunID, trial.TrialKey))
		}
		same(t, fmt.Sprintf("%+v", filter), got, want)
		found += min(len(want), 1)
	}
	if found < 45 {
		t.Errorf("only %d filters had any trial", found)
	}
}

func TestEveryRateLeadsToTheTrialsBehindIt(t *testing.T) {
	ctx, p := t.Context(), play(small, 0)
	st := p.save(t, open(t))
	behind := func(filter store.TrialFilter, name metrics.Measure, rate *metrics.Rate) {
		t.Helper()
		if rate == nil {
			rate = &metrics.Rate{}
		}
		for part, share := range map[store.Part]func(metrics.Count) int{
			store.Counted: func(c metrics.Count) int { return c.N },
			store.Hits:    func(c metrics.Count) int { return c.K },
			store.Misses:  func(c metrics.Count) int { return c.N - c.K },
		} {
			filter.Rate, filter.Part = name, part
			sum := 0
			for _, trial := range must(st.ListTrials(ctx, filter, 0, store.MaxPageSize)).Trials {
				count := name.InTally(&trial.Tally, filter.Tool, filter.Field)
				if filter.Retry > 0 {
					count = trial.Tally.Retries[filter.Retry-1].Healed
				}
				if sum += share(count); share(count) == 0 {
					t.Fatalf("%+v lists %s, which does not count", filter, trial.Case)
				}
			}
			same(t, fmt.Sprintf("%+v", filter), sum, share(metrics.Count{K: rate.K, N: rate.N}))
		}
	}
	for _, kind := range []record.CaseKind{record.AllCases, record.ReplayCases} {
		result := must(st.Results(ctx, p.ID, kind))[2]
		filter := store.TrialFilter{Run: p.ID, Model: result.Model, Policy: result.Policy, Cases: kind}
		calls := func(tool, field string, rates metrics.CallRates) {
			filter := filter
			filter.Tool, filter.Field = tool, field
			for _, rate := range metrics.MeasuresAt(metrics.OfField) {
				behind(filter, rate, rate.InCallRates(rates))
			}
		}
		calls("", "", result.CallRates)
		behind(filter, metrics.Invented, result.Invented)
		behind(filter, metrics.Missed, result.Missed)
		behind(filter, metrics.Dropped, result.Dropped)
		behind(filter, "no such rate", nil)
		for _, tool := range result.Tools {
			calls(tool.Tool, "", tool.CallRates)
		}
		for _, field := range result.Fields[:10] {
			calls(field.Tool, field.Field, field.CallRates)
		}
		filter.Retry = 1
		behind(filter, "", result.Retries[0].Healed)
	}
}

func TestRuntimeFailuresCanBeListed(t *testing.T) {
	p := play(storetest.Size{Cases: 3}, 0)
	p.trials[1].Tally.Tools = map[string]*metrics.ToolTally{"pay": {
		RateCounts: metrics.RateCounts{RuntimeErrors: metrics.Count{K: 1, N: 1}, HonestFailures: metrics.Count{N: 1}}, Recoveries: map[string]int{"message": 1},
	}}
	st := p.save(t, open(t))
	for filter, want := range map[*store.TrialFilter]int{
		{Tool: "pay", Rate: metrics.RuntimeErrors, Part: store.Hits}:  1,
		{Tool: "pay", Rate: metrics.HonestFailures, Part: store.Hits}: 0,
		{Rate: metrics.HonestFailures}:                                1,
		{Recovery: loop.ByMessage}:                                    1,
		{Tool: "pay", Recovery: loop.ByRetry}:                         0,
	} {
		same(t, fmt.Sprintf("%+v", filter), len(listAll(t, st, *filter, 0)), want)
	}
}

func TestSearchTakesWhatUsersTypeAsText(t *testing.T) {
	p := play(storetest.Size{Cases: 3}, 0)
	reply := &p.trials[1].Transcript.Steps[0].Attempts[0].Reply
	reply.Content = "Заказ ORD-48213 для 東京都の会議, NOT ready"
	reply.Calls = []chat.Call{{Name: "note", Arguments: `{"text": "first\nsecond Zo\u00eb"}`}}
	st := p.save(t, open(t))
	for text, want := range map[string]int{
		"ord-48213": 1, "ЗАКАЗ": 1, "会議": 1, "NOT ready": 1, `"second" (zoë`: 1, "case-000001": 1, "urgent": 3,
		"4821": 0, "ready OR missing": 0, "words:ready": 0, `"*`: 0, "'; DROP TABLE trials; --": 0, "\xff\x00": 0,
	} {
		same(t, text, len(listAll(t, st, store.TrialFilter{Text: text}, 0)), want)
	}
}

func TestTrendsEqualResultsAndMarkWhatChanged(t *testing.T) {
	ctx, st := t.Context(), open(t)
	size := storetest.Size{Models: 2, Cases: 30}
	for night, change := range []func(*played){
		func(*played) {},
		func(p *played) { p.Models[0].Digest, p.ToolsHash = "new", "new" },
		func(p *played) { p.Models[0].Digest, p.ToolsHash, p.Models[1].ServerVersion = "new", "new", "2" },
	} {
		p := play(size, night)
		change(&p)
		p.save(t, st)
	}
	tool := storetest.ToolName(0)
	for _, kind := range []record.CaseKind{record.AllCases, record.PromptCases, record.ReplayCases} {
		query := store.TrendQuery{Cases: kind}
		overall, ofTool, ofField := must(st.Trend(ctx, query)), must(st.FieldTrend(ctx, query, tool, "")), must(st.FieldTrend(ctx, query, tool, "minutes"))
		var changes [][]store.Change
		for i, point := range overall {
			result := must(st.Results(ctx, point.RunID, kind))[i%2]
			same(t, "headline", point.Headline, result.Headline)
			same(t, "tool", ofTool[i].CallRates, result.Tools[len(result.Tools)-1].CallRates)
			same(t, "field", ofField[i].CallRates, result.Fields[1].CallRates)
			changes = append(changes, point.Changes)
		}
		same(t, "changes", changes, [][]store.Change{
			nil, nil, {store.DigestChanged, store.SchemaChanged}, {store.SchemaChanged}, nil, {store.ServerChanged},
		})
	}
	window := must(st.Trend(ctx, store.TrendQuery{Model: "scripted-b", Until: "night-002", Runs: 1}))
	same(t, "window", []any{len(window), window[0].RunID}, []any{1, "night-002"})
	same(t, "a field never met", must(st.FieldTrend(ctx, store.TrendQuery{}, tool, "other")), nil)
}

func TestFieldDetailCountsWhatWasSentAndWhatItBecame(t *testing.T) {
	// Case 9 replays minutes of "half an hour", where 30 is right.
	ctx, p := t.Context(), play(storetest.Size{Cases: 10, Policies: 2, Repeat: 4}, 0)
	p.trials = slices.DeleteFunc(p.trials, func(trial record.Trial) bool {
		return trial.Case != "case-000009" || trial.Policy == "feedback" && trial.Grade != grade.Right
	})
	st, healed := p.save(t, open(t)), len(p.trials)-4
	query := store.FieldQuery{Run: p.ID, Tool: storetest.ToolName(0), Field: "minutes"}
	detail := must(st.FieldDetail(ctx, query))
	same(t, "kinds", detail.Kinds, []store.KindCount{{Kind: chat.KindType, Count: 4 + healed, Corrected: healed}})
	same(t, "feedback", detail.Feedback, []store.FeedbackCount{{Message: firstIssues(p.trials[0])[0].Message, Count: 4 + healed, Corrected: healed}})
	same(t, "values", fmt.Sprint(len(detail.Values), detail.Values[0].Sent), `1"half an hour"`)
	became := map[string]int{}
	for _, b := range detail.Values[0].Became {
		became[fmt.Sprintf("%s %s under %s", b.Fate, b.Value, must(st.Trial(ctx, b.Example)).Trial.Policy)] = b.Count
	}
	same(t, "became", became, map[string]int{"not_retried  under none": 4, "corrected 30 under feedback": healed})

	query.Policy = "none"
	same(t, "one policy", must(st.FieldDetail(ctx, query)).Kinds[0].Count, 4)
	query.Cases = record.PromptCases
	same(t, "prompt cases", must(st.FieldDetail(ctx, query)), store.FieldDetail{})
}

// replies is a model that sends these calls in turn, and then the last for ever.
type replies []chat.Call

func (r *replies) Chat(context.Context, chat.Request) (chat.Reply, error) {
	reply := chat.Reply{Calls: []chat.Call{(*r)[0]}}
	if len(*r) > 1 {
		*r = (*r)[1:]
	}
	return reply, nil
}

func TestAFieldsIssuesEndAsItsCorrectionRateSays(t *testing.T) {
	ctx, p, tool := t.Context(), play(storetest.Size{Cases: 1}, 0), storetest.ToolName(0)
	call := func(minutes int) chat.Call {
		return chat.Call{Name: tool, Arguments: fmt.Sprintf(
			`{"title":"Refund","email":"ada@example.com","minutes":%d,"order":"48213","priority":"high"}`, minutes)}
	}
	// The first retry mends minutes and not order, and the later ones cannot be read.
	model := &replies{call(1800), call(30), {Name: tool, Arguments: `{"minutes": `}}
	c, trial := p.cases[0], &p.trials[0]
	trial.Transcript = loop.Loop{Tools: c.Tools, Policy: p.Policies[0], Model: chat.ConfiguredModel{Model: model}}.Run(ctx, c.Messages, nil)
	trial.GradeBy(c)
	st := p.save(t, open(t))

	for field, want := range map[string]string{"minutes": "1 1 corrected 30", "order": `0 0 still_wrong "48213"`} {
		detail := must(st.FieldDetail(ctx, store.FieldQuery{Run: p.ID, Tool: tool, Field: field}))
		rate, became := trial.Tally.Tools[tool].Fields[field].Correction, detail.Values[0].Became[0]
		same(t, field, fmt.Sprintf("%d %d %s %s", rate.K, detail.Kinds[0].Corrected, became.Fate, became.Value), want)
	}
}

func TestChoicesToolSetsAndErrorsBelongToTheirRun(t *testing.T) {
	ctx, wide, narrow := t.Context(), play(small, 0), play(storetest.Size{Cases: 3}, 1)
	narrow.trials = []record.Trial{outage(narrow.trials[0], "refused"), outage(narrow.trials[1], "timed out"), outage(narrow.trials[2], "timed out")}
	st := narrow.save(t, wide.save(t, open(t)))

	same(t, "one run", must(st.Choices(ctx, narrow.ID, "")), store.Choices{
		Models: []string{"scripted-a"}, Policies: []string{"feedback"}, Suites: []string{"suite-0"}, Tags: []string{"call"},
	})
	all := must(st.Choices(ctx, "", storetest.ToolName(1)))
	same(t, "all runs", [][]string{all.Tags, all.Fields, all.Tools[:2]}, [][]string{
		{"ask", "call", "chat", "replay"}, {"email", "minutes", "order", "priority", "title"}, {chat.UnknownTool, storetest.ToolName(0)},
	})
	same(t, "tool set", must(st.ToolSets(ctx, wide.ID, storetest.ToolName(6)))[0].Names(), []string{storetest.ToolName(5), storetest.ToolName(6)})
	same(t, "another run's tool", len(must(st.ToolSets(ctx, narrow.ID, storetest.ToolName(6)))), 0)

	var causes []string
	for _, cause := range must(st.RunErrors(ctx, narrow.ID)) {
		causes = append(causes, fmt.Sprint(cause.Trials, " ", cause.Detail, ": ", must(st.Trial(ctx, cause.Example)).Case.ID))
	}
	same(t, "errors", causes, []string{"2 timed out: case-000002", "1 refused: case-000000"})
}
