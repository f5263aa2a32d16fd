package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"toolmend/internal/loop"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

func TestPruneKeepsRatesAndPairingAndGivesSpaceBack(t *testing.T) {
	ctx, path, old, recent := t.Context(), filepath.Join(t.TempDir(), "prune.db"), play(small, 0), play(small, 1)
	check(t, recent.save(t, old.save(t, openAt(t, path))).Close())
	size, st := must(os.Stat(path)).Size(), openAt(t, path)
	field := store.FieldQuery{Run: old.ID, Tool: storetest.ToolName(0)}
	failed := store.TrialFilter{Run: old.ID, Field: "minutes", Kind: "type"}
	before, detail, listed := tallies(t, st, old.ID), must(st.FieldDetail(ctx, field)), must(st.ListTrials(ctx, failed, 0, 0))

	pruned := must(st.Prune(ctx, store.PruneOptions{Keep: 1}))
	same(t, "pruned", []any{pruned.Runs, pruned.Transcripts}, []any{[]string{old.ID}, len(old.trials)})
	if freed := size - must(os.Stat(path)).Size(); freed != pruned.Bytes || freed < size/4 {
		t.Errorf("the file lost %d of %d bytes, and %d were reported", freed, size, pruned.Bytes)
	}
	same(t, "integrity", must(st.Integrity()), "ok")
	old.checkResults(t, st)
	same(t, "tallies", tallies(t, st, old.ID), before)
	same(t, "list", must(st.ListTrials(ctx, failed, 0, 0)), listed)
	same(t, "field", must(st.FieldDetail(ctx, field)), store.FieldDetail{Kinds: detail.Kinds})
	same(t, "search", must(st.ListTrials(ctx, store.TrialFilter{Run: old.ID, Text: "book"}, 0, 0)).Trials, nil)
	trial := must(st.Trial(ctx, listed.Trials[0].ID))
	same(t, "trial", trial.Trial.Transcript.Steps, []loop.Step{})
	same(t, "the other run", export(t, st, recent.ID), recent.bundle(t))
	same(t, "again", must(st.Prune(ctx, store.PruneOptions{Keep: 1})).Transcripts, 0)

	elsewhere := open(t)
	merge(t, elsewhere, export(t, st, old.ID))
	old.checkResults(t, elsewhere)
	same(t, "merged tallies", tallies(t, elsewhere, old.ID), before)
	same(t, "marked", must(elsewhere.FindRun(ctx, old.ID)).Pruned, true)
}

func TestPruneSparesWhatEitherOptionSparesAndWhatIsRunning(t *testing.T) {
	ctx, st, size := t.Context(), open(t), storetest.Size{Runs: 4, Cases: 2}
	check(t, storetest.Fill(ctx, st, size))
	check(t, st.Claim(ctx, "night-001"))
	for _, test := range []struct {
		options store.PruneOptions
		want    []string
	}{
		{store.PruneOptions{}, []string{"night-002", "night-003", "night-004"}},
		{store.PruneOptions{Keep: 9}, nil},
		{store.PruneOptions{Keep: 1, Before: storetest.Start.AddDate(0, 0, 2)}, []string{"night-002"}},
		{store.PruneOptions{Keep: 1, Before: storetest.Start.AddDate(1, 0, 0)}, []string{"night-002", "night-003"}},
	} {
		test.options.DryRun = true
		same(t, "runs", must(st.Prune(ctx, test.options)).Runs, test.want)
	}
}
