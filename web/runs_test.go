package web

import (
	"strconv"
	"testing"

	"toolmend/internal/config"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store/storetest"
)

func TestARunThatDiedSaysHowToResume(t *testing.T) {
	run := record.StoredRun{Run: storetest.NewRun(storetest.Size{}, 0), Status: record.Died, Done: 7}
	page := draw(t, runView(scope{run: run, commands: commands{database: "/my runs/a.db"}}, nil))
	wantText(t, page, "[data-status=died]", "died", "#unfinished", "7 of 20 trials", "#unfinished code", "bin/eval run --resume night-001 --db '/my runs/a.db'")
}

func TestOutagesAndRuntimeErrorsLeadToTheirTrials(t *testing.T) {
	st := emptyStore(t)
	size := storetest.Size{Cases: 3}
	cases, err := storetest.Cases(size)
	must(t, err)
	run := storetest.NewRun(size, 0)
	trials := storetest.Trials(run, cases)
	trials[0] = record.Trial{
		TrialKey:   trials[0].TrialKey,
		Transcript: loop.Transcript{Outcome: loop.Error, Detail: "connection refused"},
		Tally:      metrics.Tally{Trials: 1, Outcomes: map[string]int{"error": 1}},
	}
	trials[1].Transcript.Steps[0].Executions = []loop.Execution{{
		Tool: storetest.ToolName(0), Input: []byte("{}"), Output: "It is down.", Status: loop.Failed, Errors: []string{"503"}, Recovery: loop.ByMessage,
	}}
	trials[1].Tally.Tools = map[string]*metrics.ToolTally{storetest.ToolName(0): {
		RateCounts: metrics.RateCounts{RuntimeErrors: metrics.Count{K: 1, N: 2}, HonestFailures: metrics.Count{N: 1}}, Recoveries: map[string]int{"message": 1},
	}}
	must(t, st.CreateRun(t.Context(), run, storetest.Stream(cases)))
	must(t, st.AddTrials(t.Context(), run.ID, trials))
	must(t, st.FinishRun(t.Context(), run.ID))

	v := visit(t, st)
	page := v.follow(v.page("/runs"), "#runs a.trial")
	wantText(t, page, "#errors", "1 trial ended in error", "#provenance", "digest-0", "#provenance", "retries: 3")
	wantText(t, v.follow(page, "#causes a"), "h1", "case-000000", "[data-event=end]", "connection refused")

	tool := v.page("/tool?tool=" + storetest.ToolName(0))
	wantText(t, tool, "[data-measure=runtime_errors]", "1/2", "[data-measure=honest_failures]", "0/1", "#runtime .became", "1 message")
	list := v.follow(tool, "#runtime .became")
	wantText(t, list, "#total", "1 trial")
	wantText(t, v.follow(list, "#trials a.trial"), "[data-event=execution]", "the model was told", "[data-event=execution] .code", "It is down.")
}

func TestAComparisonFollowsARunAsItGrows(t *testing.T) {
	st := emptyStore(t)
	size := storetest.Size{Models: 2}
	cases, err := storetest.Cases(size)
	must(t, err)
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 0), cases))
	run := storetest.NewRun(size, 1)
	must(t, st.CreateRun(t.Context(), run, storetest.Stream(cases)))

	v := visit(t, st)
	for _, done := range []int{2, 3} {
		must(t, st.AddTrials(t.Context(), run.ID, storetest.Trials(run, cases[:done])))
		for _, by := range []string{byRuns, byRows} {
			wantText(t, v.page("/compare?by="+by), ".comparison header", strconv.Itoa(done)+" cases paired")
		}
	}
	wantText(t, v.page("/compare?by=rows&cases=replay"), ".empty", "")
}

func TestAnUnfinishedRunIsNotJudgedToBeWithinNoise(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{}
	cases, err := storetest.Cases(size)
	must(t, err)
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 0), cases))
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 1), cases))
	must(t, storetest.Save(t.Context(), st, storetest.NewRun(size, 2), cases[1:]))

	const verdict = ".differences [data-measure=right] .badge"
	v := visit(t, st)
	wantText(t, v.page("/compare?run=night-002"), "#verdict", "Pass", verdict, "within noise")
	wantText(t, v.page("/compare?run=night-003"), "#verdict", "Inconclusive", verdict, "not judged")
}

func TestPointsRoundAsInReports(t *testing.T) {
	// One case in sixteen is a tie, which reports round to the even digit.
	for difference, want := range map[float64]string{1.0 / 16: "+6.2", -1.0 / 16: "−6.2", -0.0001: "0.0"} {
		if got := points(difference); got != want {
			t.Errorf("%g reads %s, want %s", difference, got, want)
		}
	}
}

func TestTheRetriesOfAStrongerModelCanBeListed(t *testing.T) {
	wantText(t, visit(t, filled(t)).page("/trials?retry="+strconv.Itoa(config.MaxRetries+1)), "#total", "0 trials")
}

func TestTheDefaultBaseIsTheLastRunWithTheSameCases(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{}
	cases, err := storetest.Cases(size)
	must(t, err)
	oneCase := func(run *record.Run) {
		run.Cases, run.CasesHash, run.Selection.IDs = 1, "one", []string{cases[0].ID}
	}
	for night, step := range []struct {
		change func(*record.Run)
		base   string
	}{
		{oneCase, ""},
		{func(*record.Run) {}, ""},
		{oneCase, "night-001"},
		{func(run *record.Run) { run.Label = "" }, "night-002"},
		{func(run *record.Run) { run.Models[0].Name = "another" }, "night-004"},
		{func(run *record.Run) { run.Cases, run.CasesHash, run.Selection.Tags = 12, "tagged", []string{"call"} }, "night-004"},
		{func(run *record.Run) { run.CasesHash = "edited" }, "night-004"},
	} {
		run := storetest.NewRun(size, night)
		step.change(&run)
		must(t, storetest.Save(t.Context(), st, run, cases[:run.Cases]))
		if got := visit(t, st).page("/compare?by=runs").Find("#filter-base [selected]").AttrOr("value", ""); got != step.base {
			t.Errorf("the base of %s is %q, want %q", run.ID, got, step.base)
		}
	}
}

func TestARunNamedAllIsOneRun(t *testing.T) {
	st, size := emptyStore(t), storetest.Size{}
	cases, err := storetest.Cases(size)
	must(t, err)
	save := func(night int, id, label string) {
		run := storetest.NewRun(size, night)
		run.ID, run.Label = id, label
		must(t, storetest.Save(t.Context(), st, run, cases))
	}
	v := visit(t, st)
	save(0, "first", "")
	save(1, "second", "all")
	wantText(t, v.page("/trials?run=all"), "#total", "40 trials", "#filter-run [selected]", "All runs")
	wantText(t, v.follow(v.page("/?run=all"), "nav a[href^='/trials']"), "#total", "20 trials")

	save(2, "all", "")
	wantText(t, v.page("/trials?run=all"), "#total", "20 trials")
	wantText(t, v.follow(v.page("/case?suite=suite-0&case=case-000001"), ".heading .button"), "#total", "3 trials")
}

func TestACommandNamesWhatNoRunStores(t *testing.T) {
	run := record.StoredRun{Run: record.Run{
		ID: "r", ToolEndpoint: record.LiveTools, Selection: record.Selection{Suites: []string{"-mail"}},
		Policies: []config.Policy{{Name: config.DefaultAgent, Agent: "hash"}},
	}}
	if got, want := (commands{}).resume(run), "bin/eval run --resume r --live-tools ./-mail --agent COMMAND"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
