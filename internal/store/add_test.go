package store_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func TestRollupsEqualTheSumOfTrialsHoweverTheyArrive(t *testing.T) {
	ctx, st, p := t.Context(), open(t), play(small, 0)
	p.create(t, st)
	// Every trial comes twice, and some after or before an outage of theirs.
	arrivals := slices.Concat(p.trials, p.trials)
	for i := 0; i < len(p.trials); i += 3 {
		arrivals = append(arrivals, outage(p.trials[i], "no server"))
	}
	random := rand.New(rand.NewPCG(1, 2))
	random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })
	for len(arrivals) > 0 {
		n := min(1+random.IntN(90), len(arrivals))
		check(t, st.AddTrials(ctx, p.ID, arrivals[:n]))
		arrivals = arrivals[n:]
	}

	p.checkResults(t, st)
	failed := 0
	for _, result := range p.results(record.AllCases) {
		failed += result.Errors()
	}
	run := must(st.FindRun(ctx, p.ID))
	same(t, "done and errors", []int{run.Done, run.Errors}, []int{len(p.trials), failed})
	same(t, "listed", must(st.ListTrials(ctx, store.TrialFilter{}, 0, 1)).Total, len(p.trials))
	same(t, "replaced text", must(st.ListTrials(ctx, store.TrialFilter{Text: "no server"}, 0, 1)).Trials, nil)
	same(t, "bundle", export(t, st, p.ID), p.bundle(t))
}

func TestAFinishedTrialIsNeverReplaced(t *testing.T) {
	p := play(small, 0)
	st := p.save(t, open(t))
	rerun := slices.DeleteFunc(play(small, 1).trials, func(trial record.Trial) bool {
		return slices.ContainsFunc(p.trials, func(old record.Trial) bool {
			return old.TrialKey == trial.TrialKey && old.Transcript.Outcome == loop.Error
		})
	})
	check(t, st.AddTrials(t.Context(), p.ID, rerun))
	p.checkResults(t, st)
}

func TestTrialsAndCasesComeBackWhole(t *testing.T) {
	// More repeats than a page has rows.
	for _, size := range []storetest.Size{small, {Cases: 2, Models: 2, Repeat: 150}, {Cases: 300, Tools: 12}} {
		ctx, p := t.Context(), play(size, 0)
		st := p.save(t, open(t))
		got := collect(st.Trials(ctx, p.ID))
		slices.SortStableFunc(got, func(a, b record.Trial) int { return cmp.Compare(a.Case, b.Case) })
		same(t, "count", len(got), len(p.trials))
		for i, want := range p.trials {
			same(t, "transcript", jsonval.Encode(got[i].Transcript), jsonval.Encode(want.Transcript))
			same(t, "key", got[i].TrialKey, want.TrialKey)
		}
		same(t, "tallies", len(tallies(t, st, p.ID)), len(p.trials)/p.Repeat)

		cases, toolSets := collect(st.RunCases(ctx, p.ID)), []string{}
		for _, c := range cases {
			want := p.caseOf(record.Trial{TrialKey: record.TrialKey{Case: c.ID}})
			same(t, "case", c.Suite+jsonval.Encode(c), want.Suite+jsonval.Encode(want))
			toolSets = append(toolSets, c.Tools.Hash())
		}
		same(t, "cases", len(cases), len(p.cases))
		same(t, "changes of tools", len(slices.Compact(toolSets)), (max(size.Tools, 1)+4)/5)
	}
}

func TestOldRunsKeepTheCasesThatTheyHad(t *testing.T) {
	ctx, first, second := t.Context(), play(small, 0), play(small, 1)
	second.cases[0].Note = "edited"
	st := second.save(t, first.save(t, open(t)))
	c := first.cases[0]
	same(t, "notes", []string{must(st.Case(ctx, first.ID, c.Suite, c.ID)).Note, must(st.Case(ctx, second.ID, c.Suite, c.ID)).Note}, []string{"", "edited"})
	same(t, "stored bodies", must(st.Value(`SELECT count(*) FROM cases`)), "51")
}

func TestExtraTriesStayOutOfEveryCount(t *testing.T) {
	ctx, p := t.Context(), play(storetest.Size{Cases: 1}, 0)
	st := p.save(t, open(t))
	for repeat := 2; repeat <= 9; repeat++ {
		extra := storetest.Trial(p.Run, p.cases[0], record.TrialKey{Model: "scripted-a", Policy: "feedback", Repeat: repeat})
		check(t, st.AddTrials(ctx, p.ID, []record.Trial{extra, extra}))
	}
	p.checkResults(t, st)
	var want metrics.Tally
	want.Add(p.trials[0].Tally)
	tally := tallies(t, st, p.ID)[0]
	same(t, "tally", tally.Tally, want)
	same(t, "done", must(st.FindRun(ctx, p.ID)).Done, 1)
	same(t, "listed", must(st.ListTrials(ctx, store.TrialFilter{}, 0, 0)).Total, 1)
	same(t, "beside the case", len(must(st.CaseTrials(ctx, p.ID, p.cases[0].Suite, p.cases[0].ID, ""))), 9)
}

func TestABatchWithAStrangerStoresNothing(t *testing.T) {
	ctx, st, p := t.Context(), open(t), play(small, 0)
	p.create(t, st)
	stranger := p.trials[1]
	stranger.Case = "other"
	if err := st.AddTrials(ctx, p.ID, []record.Trial{p.trials[0], stranger}); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	same(t, "trials", collect(st.Trials(ctx, p.ID)), nil)
}

func TestTrialsAreStoredAfterCtrlC(t *testing.T) {
	st, p := open(t), play(storetest.Size{}, 0)
	p.create(t, st)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, errors.Join(st.AddTrials(ctx, p.ID, p.trials[:5]), st.FinishRun(ctx, p.ID)))
	run := must(st.FindRun(t.Context(), p.ID))
	same(t, "run", []any{run.Status, run.Done}, []any{record.Incomplete, 5})
}

func TestABadSuiteLeavesNoRun(t *testing.T) {
	ctx, st := t.Context(), open(t)
	p := played{Run: storetest.NewRun(storetest.Size{Cases: 600}, 0), cases: must(storetest.Cases(storetest.Size{Cases: 600}))}
	bad := errors.New("line 601 is damaged")
	err := st.CreateRun(ctx, p.Run, func(yield func(*dataset.Case, error) bool) {
		storetest.Stream(p.cases)(yield)
		same(t, "runs meanwhile", must(st.Runs(ctx, store.RunQuery{})), nil)
		yield(nil, bad)
	})
	if !errors.Is(err, bad) {
		t.Fatalf("got %v", err)
	}
	same(t, "rows", must(st.Value(`SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM run_cases)`)), "0")
	play(small, 0).save(t, st)
}
