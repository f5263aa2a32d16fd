package store_test

import (
	"bytes"
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// small has every sort of case, and every fault among its replays.
var small = storetest.Size{Models: 2, Policies: 2, Tools: 7, Cases: 50, Repeat: 2}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect[T any](items iter.Seq2[T, error]) []T {
	var all []T
	for item, err := range items {
		all = append(all, must(item, err))
	}
	return all
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func open(t testing.TB) *store.Store { return openAt(t, filepath.Join(t.TempDir(), "test.db")) }

func openAt(t testing.TB, path string) *store.Store {
	t.Helper()
	st, err := store.Open(path)
	check(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

// played is a run with all its trials, not yet stored.
type played struct {
	record.Run
	cases  []*dataset.Case
	trials []record.Trial
}

func play(size storetest.Size, night int) played {
	run, cases := storetest.NewRun(size, night), must(storetest.Cases(size))
	return played{run, cases, storetest.Trials(run, cases)}
}

func (p played) create(t testing.TB, st *store.Store) {
	t.Helper()
	check(t, st.CreateRun(t.Context(), p.Run, storetest.Stream(p.cases)))
}

func (p played) save(t testing.TB, st *store.Store) *store.Store {
	t.Helper()
	p.create(t, st)
	check(t, st.AddTrials(t.Context(), p.ID, p.trials))
	check(t, st.FinishRun(t.Context(), p.ID))
	return st
}

func (p played) caseOf(trial record.Trial) *dataset.Case {
	i, _ := slices.BinarySearchFunc(p.cases, trial.Case, func(c *dataset.Case, id string) int { return strings.Compare(c.ID, id) })
	return p.cases[i]
}

// shard keeps every count-th case, and starts later the higher its number.
func (p played) shard(number, count int) played {
	part := played{Run: p.Run}
	part.ShardCount, part.Shards = count, []int{number}
	part.StartedAt = p.StartedAt.Add(time.Duration(number-1) * time.Second)
	for i := number - 1; i < len(p.cases); i += count {
		part.cases = append(part.cases, p.cases[i])
	}
	for _, trial := range p.trials {
		if slices.Contains(part.cases, p.caseOf(trial)) {
			part.trials = append(part.trials, trial)
		}
	}
	return part
}

func (p played) bundle(t testing.TB) []byte {
	st := must(store.OpenMemory())
	defer st.Close()
	return export(t, p.save(t, st), p.ID)
}

func export(t testing.TB, st *store.Store, runID string) []byte {
	t.Helper()
	var out bytes.Buffer
	check(t, st.Export(t.Context(), runID, &out))
	return out.Bytes()
}

// results sums the trials in one go, with no database.
func (p played) results(kind record.CaseKind) []metrics.Result {
	var results []metrics.Result
	for _, model := range p.Models {
		for _, policy := range p.Policies {
			var totals metrics.Totals
			misses := map[metrics.MissCount]int{}
			for _, c := range p.cases {
				var sum metrics.Tally
				for _, trial := range p.trials {
					if trial.Case == c.ID && trial.Model == model.Name && trial.Policy == policy.Name && !trial.Extra &&
						(kind == record.AllCases || c.IsReplay() == (kind == record.ReplayCases)) {
						sum.Add(trial.Tally)
						for _, miss := range trial.Misses {
							misses[metrics.MissCount{Tool: miss.Tool, Field: miss.Field, Kind: string(miss.Kind)}]++
						}
					}
				}
				totals.AddCase(sum)
			}
			result := totals.Result(model.Name, policy.Name)
			for miss, count := range misses {
				miss.Count = count
				result.Misses = append(result.Misses, miss)
			}
			slices.SortFunc(result.Misses, func(a, b metrics.MissCount) int {
				if a.Count != b.Count {
					return b.Count - a.Count
				}
				return slices.Compare([]string{a.Tool, a.Field, a.Kind}, []string{b.Tool, b.Field, b.Kind})
			})
			if totals.Trials > 0 {
				results = append(results, result)
			}
		}
	}
	return results
}

func (p played) checkResults(t testing.TB, st *store.Store) {
	t.Helper()
	for _, kind := range []record.CaseKind{record.AllCases, record.PromptCases, record.ReplayCases} {
		same(t, "results of kind "+string(kind), must(st.Results(t.Context(), p.ID, kind)), p.results(kind))
	}
}

// outage is an earlier try of a trial, which infrastructure cut off.
func outage(trial record.Trial, detail string) record.Trial {
	failed := record.Trial{TrialKey: trial.TrialKey, FinishedAt: trial.FinishedAt.Add(-time.Second)}
	failed.Transcript = loop.Transcript{Outcome: loop.Error, Detail: detail}
	failed.Tally = grade.Tally(&dataset.Case{}, failed.Transcript, grade.Result{})
	return failed
}

// tallies lists those of every model and policy of a run.
func tallies(t testing.TB, st *store.Store, runID string) (all []store.CaseTally) {
	run := must(st.FindRun(t.Context(), runID))
	for _, model := range run.Models {
		for _, policy := range run.Policies {
			all = append(all, collect(st.ArmTallies(t.Context(), runID, record.Arm{Model: model.Name, Policy: policy.Name}))...)
		}
	}
	return all
}
