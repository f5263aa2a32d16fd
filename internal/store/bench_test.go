package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// BenchmarkAddTrials stores 8,192 trials on 20 tools, in batches of each size.
func BenchmarkAddTrials(b *testing.B) {
	size := storetest.Size{Tools: 20, Cases: 8192}
	cases := must(storetest.Cases(size))
	trials := storetest.Trials(storetest.NewRun(size, 0), cases)
	for _, batch := range []int{1, 64, 256} {
		b.Run(fmt.Sprint("batch=", batch), func(b *testing.B) {
			st := open(b)
			for night := range b.N {
				b.StopTimer()
				run := storetest.NewRun(size, night)
				check(b, st.CreateRun(b.Context(), run, storetest.Stream(cases)))
				b.StartTimer()
				for some := range slices.Chunk(trials, batch) {
					check(b, st.AddTrials(b.Context(), run.ID, some))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(trials)), "µs/trial")
		})
	}
}

// BenchmarkQueries times each query of the dashboard on 30 nightly runs, or on
// a million trials if TOOLMEND_BENCH_DB names a file to keep them in.
func BenchmarkQueries(b *testing.B) {
	ctx, size, path := b.Context(), storetest.Year, os.Getenv("TOOLMEND_BENCH_DB")
	if path == "" {
		size.Runs, path = 30, filepath.Join(b.TempDir(), "bench.db")
	}
	st := openAt(b, path)
	if len(must(st.RecentRuns(ctx, 1))) == 0 {
		check(b, storetest.Fill(ctx, st, size))
	}
	run, tool := must(st.FindRun(ctx, store.Latest)).ID, storetest.ToolName(3)
	timed := func(name string, query func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				must(query())
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)*95/100].Microseconds())/1000, "p95-ms")
		})
	}
	list := func(name string, filter store.TrialFilter) {
		timed("ListTrials/"+name, func() (any, error) { return st.ListTrials(ctx, filter, 0, 0) })
	}
	id := must(st.ListTrials(ctx, store.TrialFilter{}, 0, 1)).Trials[0].ID

	timed("Runs", func() (any, error) { return st.Runs(ctx, store.RunQuery{Limit: 50}) })
	timed("Results", func() (any, error) { return st.Results(ctx, run, record.AllCases) })
	timed("Trend", func() (any, error) { return st.Trend(ctx, store.TrendQuery{}) })
	timed("FieldTrend", func() (any, error) { return st.FieldTrend(ctx, store.TrendQuery{}, tool, "minutes") })
	timed("FieldDetail", func() (any, error) {
		return st.FieldDetail(ctx, store.FieldQuery{Run: run, Tool: tool, Field: "minutes"})
	})
	timed("Misses", func() (any, error) { return st.Misses(ctx, store.MissQuery{Run: run}) })
	timed("CaseRows", func() (any, error) {
		var arms []record.Arm
		for _, policy := range []string{"feedback", "none"} {
			for _, model := range "abcd" {
				arms = append(arms, record.Arm{Model: "scripted-" + string(model), Policy: policy})
			}
		}
		return collect(st.CaseRows(ctx, run, arms, true)), nil
	})
	timed("Choices", func() (any, error) { return st.Choices(ctx, "", "") })
	timed("Trial", func() (any, error) { return st.Trial(ctx, id) })
	timed("RunErrors", func() (any, error) { return st.RunErrors(ctx, run) })
	list("all", store.TrialFilter{})
	list("run", store.TrialFilter{Run: run, Tool: tool, Field: "minutes", Failed: true})
	list("case", store.TrialFilter{Case: "case-000007"})
	list("field", store.TrialFilter{Field: "minutes", Kind: chat.KindRange})
	list("never", store.TrialFilter{Outcome: loop.Valid, Failed: true})
	list("eight", store.TrialFilter{
		Model: "scripted-b", Policy: "feedback", Suite: "suite-0", Tag: "call", Cases: record.PromptCases,
		Grade: "right", Outcome: loop.Valid, Field: "minutes",
	})
	list("text-common", store.TrialFilter{Text: "book call"})
	list("text-rare", store.TrialFilter{Text: "ORD-107922 outage"})
	list("text-never", store.TrialFilter{Text: "urgent minute call", Tag: "chat"})
}
