package store_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func merge(t *testing.T, st *store.Store, data []byte) store.Merged {
	t.Helper()
	merged, err := st.Merge(t.Context(), bytes.NewReader(data))
	check(t, err)
	return merged
}

func TestShardsMergeToTheUnshardedRunInAnyOrder(t *testing.T) {
	ctx, p := t.Context(), play(small, 0)
	shards := [][]byte{p.shard(1, 3).bundle(t), p.shard(2, 3).bundle(t), p.shard(3, 3).bundle(t)}
	whole := p
	whole.ShardCount, whole.Shards = 3, []int{1, 2, 3}
	want := whole.bundle(t)
	for _, order := range [][]int{{0, 1, 2}, {2, 2, 0, 1}} {
		st := open(t)
		for i, shard := range order {
			if i == len(order)-1 {
				run := must(st.FindRun(ctx, p.ID))
				same(t, "before the last", []any{run.Status, run.MissingShards()}, []any{record.Incomplete, []int{shard + 1}})
			}
			merge(t, st, shards[shard])
		}
		same(t, "status", must(st.FindRun(ctx, p.ID)).Status, record.Complete)
		same(t, "updated", must(st.FindRun(ctx, p.ID)).UpdatedAt, p.trials[0].FinishedAt)
		p.checkResults(t, st)
		same(t, "bundle", export(t, st, p.ID), want)
		same(t, "once more", merge(t, st, want), store.Merged{RunID: p.ID, Skipped: len(p.trials)})
	}
}

func TestPushesMayOverlap(t *testing.T) {
	st, p := must(store.OpenMemory()), play(small, 0)
	defer st.Close()
	var group errgroup.Group
	for _, data := range slices.Repeat([][]byte{p.shard(1, 2).bundle(t), p.shard(2, 2).bundle(t)}, 2) {
		group.Go(func() error {
			_, err := st.Merge(t.Context(), bytes.NewReader(data))
			return err
		})
	}
	check(t, group.Wait())
	p.checkResults(t, st)
}

func TestShardsThatDifferAreRefusedByName(t *testing.T) {
	size := storetest.Size{Cases: 4, Models: 2}
	st := play(size, 0).shard(1, 2).save(t, open(t))
	before := export(t, st, "night-001")
	for want, change := range map[string]func(*played){
		`the digest of scripted-b is "new", not "digest-1"`: func(p *played) { p.Models[1].Digest = "new" },
		"options of scripted-a":                             func(p *played) { p.Models[0].Options.Temperature = 1 },
		"template of scripted-a":                            func(p *played) { p.Models[0].TemplateHash = "new" },
		"policy feedback is":                                func(p *played) { p.Policies[0].Retries++ },
		"list of models":                                    func(p *played) { p.Models, p.trials = p.Models[:1], nil },
		"hash of the cases":                                 func(p *played) { p.CasesHash = "new" },
		"hash of the tools":                                 func(p *played) { p.ToolsHash = "new" },
		"number of shards is 3, not 2":                      func(p *played) { p.ShardCount = 3 },
		"number of repeats":                                 func(p *played) { p.Repeat++ },
		"the seed":                                          func(p *played) { p.Seed++ },
		`case "case-000000" of suite "suite-0" is not the same`: func(p *played) {
			p.cases, p.trials = must(storetest.Cases(size))[:1], nil
			p.cases[0].MustPass = true
		},
		// Its trials would fill the run's count, and make it look complete without them.
		"5 cases, and the run has 4": func(p *played) {
			p.cases, p.trials = must(storetest.Cases(storetest.Size{Cases: 7}))[4:], nil
		},
	} {
		other := play(size, 0).shard(2, 2)
		change(&other)
		_, err := st.Merge(t.Context(), bytes.NewReader(other.bundle(t)))
		if !errors.Is(err, store.ErrIncompatible) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		same(t, want, export(t, st, "night-001"), before)
	}

	elsewhere := play(size, 0).shard(2, 2)
	slices.Reverse(elsewhere.Models)
	elsewhere.Models[0].ServerVersion, elsewhere.Selection.Suites = "2", []string{"/mnt/suite"}
	same(t, "from another machine", merge(t, st, elsewhere.bundle(t)).Added, 4)
}

func TestARunIDThatIsUsedTwiceIsNoticed(t *testing.T) {
	first, second := play(storetest.Size{Cases: 5}, 1), play(storetest.Size{Cases: 5}, 2)
	second.ID, second.Seed = first.ID, first.Seed
	st := first.save(t, open(t))
	same(t, "merged", merge(t, st, second.bundle(t)), store.Merged{RunID: first.ID, Skipped: 5, Conflicts: 5})
	first.checkResults(t, st)
}

func TestAResumedBundleReplacesErrorsInEitherOrder(t *testing.T) {
	resumed := play(storetest.Size{Cases: 5}, 0)
	broken := resumed
	broken.trials = []record.Trial{resumed.trials[0], outage(resumed.trials[1], "no server")}
	for _, order := range [][]played{{broken, resumed}, {resumed, broken}} {
		st := open(t)
		merge(t, st, order[0].bundle(t))
		same(t, "conflicts", merge(t, st, order[1].bundle(t)).Conflicts, 0)
		resumed.checkResults(t, st)
	}
}

type brokenReader struct{ err error }

func (r brokenReader) Read([]byte) (int, error) { return 0, r.err }

func TestABundleThatBreaksOffChangesNothing(t *testing.T) {
	ctx, st := t.Context(), open(t)
	// It spans several transactions.
	data := play(storetest.Size{Cases: 600}, 0).bundle(t)
	if _, err := st.Merge(ctx, bytes.NewReader(data[:len(data)-3])); !errors.Is(err, bundle.ErrInvalid) {
		t.Errorf("cut short: got %v", err)
	}
	hangUp := errors.New("the client hung up")
	_, err := st.Merge(ctx, io.MultiReader(bytes.NewReader(data[:len(data)/2]), brokenReader{hangUp}))
	if !errors.Is(err, hangUp) || errors.Is(err, bundle.ErrInvalid) {
		t.Errorf("a failed read: got %v", err)
	}
	same(t, "rows", must(st.Value(`SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM cases)`)), "0")
}

func TestAnInterruptedMergeIsHiddenAndRepeatable(t *testing.T) {
	ctx, p := t.Context(), play(storetest.Size{Cases: 600}, 0)
	data := p.bundle(t)
	interrupted := func() *store.Store {
		st := open(t)
		check(t, st.LimitGrowth(330))
		if _, err := st.Merge(ctx, bytes.NewReader(data)); err == nil || must(st.Value(`SELECT count(*) FROM trials`)) == "0" {
			t.Fatalf("the merge should have failed part of the way: %v", err)
		}
		same(t, "runs", must(st.Runs(ctx, store.RunQuery{})), nil)
		same(t, "trials", must(st.ListTrials(ctx, store.TrialFilter{}, 0, 0)).Total, 0)
		check(t, st.LimitGrowth(1e6))
		return st
	}
	st := interrupted()
	merge(t, st, data)
	same(t, "bundle", export(t, st, p.ID), data)

	// What it left does not hold its id for ever.
	st, other := interrupted(), play(small, 0)
	st.SetClock(2 * store.StaleAfter)
	other.checkResults(t, other.save(t, st))
	same(t, "rows", must(st.Value(`SELECT count(*) FROM trials`)), "400")
}
