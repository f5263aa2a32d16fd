package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"toolmend/internal/grade"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// recorded reads a file of testdata/recorded1, which the release of format 1
// wrote: two replays of Granite 4.0 350M, of which one was pruned, as a database,
// as bundles, and as `eval report --format json` showed them.
func recorded(name string) []byte {
	data := must(os.ReadFile(filepath.Join("testdata/recorded1", name)))
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
}

func recordedDatabase(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "old.db")
	check(t, os.WriteFile(path, recorded("toolmend.db.gz"), 0o600))
	return path
}

// wantKept checks that today's JSON has all of the old. It may have more keys,
// and more rows of tools and fields.
func wantKept(t *testing.T, path string, old, today any) {
	t.Helper()
	switch old := old.(type) {
	case map[string]any:
		object, _ := today.(map[string]any)
		for key, value := range old {
			wantKept(t, path+"."+key, value, object[key])
		}
	case []any:
		items, _ := today.([]any)
		items = slices.DeleteFunc(items, func(item any) bool {
			row, _ := item.(map[string]any)
			return row["tool"] != nil && row["fallback"] == nil && row["runtime_errors"] == nil
		})
		same(t, path, len(items), len(old))
		for i := range min(len(old), len(items)) {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), old[i], items[i])
		}
	default:
		same(t, path, today, old)
	}
}

func TestFormat1KeepsItsFiguresAndGainsMisses(t *testing.T) {
	ctx, upgraded, merged := t.Context(), openAt(t, recordedDatabase(t)), open(t)
	for _, id := range []string{"whole", "pruned"} {
		merge(t, merged, recorded(id+".bundle"))
		var old struct{ Results any }
		check(t, json.Unmarshal(recorded(id+".json.gz"), &old))
		for _, st := range []*store.Store{upgraded, merged} {
			var today any
			check(t, json.Unmarshal(must(json.Marshal(must(st.Results(ctx, id, record.AllCases)))), &today))
			wantKept(t, id, old.Results, today)
		}
	}
	whole := must(upgraded.Results(ctx, "whole", record.AllCases))
	same(t, "the bundle", must(merged.Results(ctx, "whole", record.AllCases)), whole)
	for _, trial := range collect(upgraded.Trials(ctx, "whole")) {
		same(t, trial.Case+" has misses", len(trial.Misses) > 0, trial.Grade == grade.Wrong || trial.Grade == grade.Invented)
	}
	for _, st := range []*store.Store{upgraded, merged} {
		for i, r := range must(st.Results(ctx, "pruned", record.AllCases)) {
			same(t, "pruned", []any{r.Misses, r.Losses, r.RightByOutcome, r.Flags},
				[]any{[]metrics.MissCount{}, map[string]int{grade.LossUnknown: r.Right.N - r.Right.K}, whole[i].RightByOutcome, whole[i].Flags})
		}
	}
	for i, r := range must(upgraded.Results(ctx, "pruned", record.AllCases)) {
		for _, field := range r.Fields {
			same(t, "failed calls of "+field.Field, field.Failed, metrics.Failed.InResult(&whole[i], field.Tool, field.Field))
		}
	}
}

func TestAnInterruptedUpgradeGoesOn(t *testing.T) {
	path := recordedDatabase(t)
	st := openAt(t, path)
	want := [][]metrics.Result{must(st.Results(t.Context(), "whole", record.AllCases)), must(st.Results(t.Context(), "pruned", record.AllCases))}
	check(t, st.Exec(`INSERT INTO runs_to_recount SELECT id FROM runs; UPDATE arms SET prompt = NULL`))
	st = openAt(t, path)
	same(t, "results", [][]metrics.Result{must(st.Results(t.Context(), "whole", record.AllCases)), must(st.Results(t.Context(), "pruned", record.AllCases))}, want)
}

func TestEveryMissAndLossLeadsToItsTrials(t *testing.T) {
	ctx, st := t.Context(), openAt(t, recordedDatabase(t))
	result := must(st.Results(ctx, "whole", record.AllCases))[1]
	scope := store.TrialFilter{Run: "whole", Policy: result.Policy}
	lost := 0
	for loss, count := range result.Losses {
		filter := scope
		filter.Loss, lost = loss, lost+count
		same(t, loss, must(st.ListTrials(ctx, filter, 0, 0)).Total, count)
	}
	same(t, "losses", lost, result.Right.N-result.Right.K)

	// listed counts the misses that match in a list, of which each trial must have one.
	listed := func(filter store.TrialFilter, matches func(grade.Miss) bool) (count int) {
		for _, trial := range must(st.ListTrials(ctx, filter, 0, 0)).Trials {
			own := len(slices.DeleteFunc(trial.Misses, func(miss grade.Miss) bool { return !matches(miss) }))
			same(t, trial.Case+" is rightly listed", own > 0, true)
			count += own
		}
		return count
	}
	groups := must(st.Misses(ctx, store.MissQuery{Run: "whole", Policy: result.Policy, Limit: 1000}))
	if len(groups) < 10 || len(groups) != len(result.Misses) {
		t.Fatalf("%d groups, and %d in the result", len(groups), len(result.Misses))
	}
	for i, group := range groups {
		same(t, "group", group.MissCount, result.Misses[i])
		filter := scope
		filter.Tool, filter.Field, filter.Miss = group.Tool, group.Field, grade.MissKind(group.Kind)
		same(t, fmt.Sprint(group.MissCount), listed(filter, func(miss grade.Miss) bool {
			return miss.Tool == group.Tool && miss.Field == group.Field && miss.Kind == filter.Miss
		}), group.Count)
		for _, example := range group.Examples {
			filter := scope
			filter.MissKey = example.Key
			same(t, example.String(), listed(filter, func(miss grade.Miss) bool { return miss == example.Miss }), example.Count)
			same(t, "example", slices.Contains(must(st.Trial(ctx, example.Example)).Trial.Misses, example.Miss), true)
		}
	}

	must(st.Prune(ctx, store.PruneOptions{}))
	same(t, "after pruning", must(st.Misses(ctx, store.MissQuery{Run: "whole", Policy: result.Policy, Limit: 1000})), groups)
	elsewhere := open(t)
	merge(t, elsewhere, export(t, st, "whole"))
	same(t, "in a pruned bundle", must(elsewhere.Results(ctx, "whole", record.AllCases))[1], result)
}
