package metrics

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"toolmend/internal/proptest"
)

func TestPassK(t *testing.T) {
	var totals Totals
	for _, right := range []Count{{4, 4}, {2, 4}, {0, 4}, {2, 2}, {}} {
		totals.AddCase(Tally{Trials: 4, RateCounts: RateCounts{Right: right}})
	}
	// C(2,2)/C(4,2) = 1/6. From k = 3 the case with two graded repeats is out.
	want := []PassK{{1, (1 + 0.5 + 0 + 1) / 4, 4}, {2, (1 + 1.0/6 + 0 + 1) / 4, 4}, {3, 1.0 / 3, 3}, {4, 1.0 / 3, 3}}
	near := func(a, b PassK) bool { return a.K == b.K && a.Cases == b.Cases && math.Abs(a.Value-b.Value) < 1e-12 }
	if got := totals.Result("m", "p").PassK; !slices.EqualFunc(got, want, near) {
		t.Errorf("got %v, want %v", got, want)
	}
	totals.AddCase(Tally{Trials: 500, RateCounts: RateCounts{Right: Count{499, 500}}})
	if got := totals.Result("m", "p").PassK; len(got) != MaxPassK || !near(got[9], PassK{10, 490.0 / 500, 1}) {
		t.Errorf("with 500 repeats: got %v", got)
	}
}

func TestErrorsStayOutOfTheMeans(t *testing.T) {
	var totals Totals
	totals.AddCase(Tally{
		Trials: 5, Outcomes: map[string]int{"healed": 3, "valid": 1, "error": 1},
		Retries: []RetryTally{{Healed: Count{1, 3}}, {Healed: Count{2, 2}}},
		Cost:    Cost{PromptTokens: 700, CompletionTokens: 100, LatencyMS: 10},
	})
	result := totals.Result("m", "p")
	got := []float64{*result.RetriesPerTrial, *result.TokensPerTrial, *result.LatencyMSPerTrial}
	if want := []float64{(3 + 2) / 4.0, 800 / 4, 10 / 4.0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestResultOfAnOutageHasNoFigures(t *testing.T) {
	var totals Totals
	totals.AddCase(Tally{Trials: 2, Outcomes: map[string]int{"error": 2}})
	got, err := json.Marshal(totals.Result("m", "p"))
	const want = `{"model":"m","policy":"p","cases":1,"trials":2,"outcomes":{"error":2},"grades":{},"flags":{},"losses":{},"right_by_outcome":{},` +
		`"first_attempt_validity":null,"correction_success":null,"fallback":null,"right":null,"failed_calls":null,"doubted":null,"doubt_was_miss":null,"dropped":null,` +
		`"invented":null,"missed":null,"constrained":false,"policy_only":0,"retries_per_trial":null,` +
		`"tokens_per_trial":null,"latency_ms_per_trial":null,"cost":{},"pass_k":[],"retries":[],"tools":[],"fields":[],"misses":[]}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestToolsAndFieldsAreSorted(t *testing.T) {
	sent := RateCounts{Validity: Count{1, 1}}
	tool := &ToolTally{RateCounts: sent, Fields: map[string]RateCounts{"z": sent, "a": sent}}
	var totals Totals
	totals.AddCase(Tally{Trials: 1, Tools: map[string]*ToolTally{"y": tool, "b": tool}})
	result, got := totals.Result("m", "p"), ""
	for _, field := range result.Fields {
		got += field.Tool + "." + field.Field + " "
	}
	if got != "b.a b.z y.a y.z " || result.Tools[0].Tool != "b" {
		t.Errorf("got %s and %v", got, result.Tools)
	}
}

func TestRankGoesByRightRateAlone(t *testing.T) {
	result := func(model string, right, validity Count) Result {
		return Result{Model: model, Headline: Headline{CallRates: CallRates{Right: right.Rate(), Validity: validity.Rate()}}}
	}
	got := ""
	for _, r := range Rank([]Result{
		result("ungraded", Count{}, Count{9, 9}), result("lazy", Count{0, 9}, Count{1, 1}),
		result("first", Count{1, 2}, Count{0, 9}), result("tied", Count{2, 4}, Count{9, 9}),
	}) {
		got += r.Model + " "
	}
	if got != "first tied lazy ungraded " {
		t.Errorf("got %s", got)
	}
}

func drawTally(t *rapid.T) Tally {
	calls := func() (counts RateCounts) {
		for _, rate := range MeasuresAt(everyLevel) {
			*rate.InCounts(&counts) = drawCount(t)
		}
		return counts
	}
	name := func() string { return rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name") }
	cost := Cost{Replies: 1, PromptTokens: 7, LatencyMS: rapid.Float64Range(0, 5000).Draw(t, "latency")}
	return Tally{
		Trials: 1, Outcomes: map[string]int{name(): 1}, Grades: map[string]int{name(): 1}, Flags: map[string]int{name(): 1},
		RateCounts: calls(),
		PolicyOnly: 1, Cost: cost, EscalationCost: cost,
		Retries: slices.Repeat([]RetryTally{{drawCount(t), cost}}, rapid.IntRange(0, 3).Draw(t, "retries")),
		Tools: map[string]*ToolTally{name(): {
			RateCounts: calls(), Fields: map[string]RateCounts{name(): calls()},
			Recoveries: map[string]int{name(): 1},
		}},
	}
}

// This is how the store works: it merges the change that each trial makes.
func TestTotalsAreTheSameTrialByTrialInAnyOrder(t *testing.T) {
	type trial struct {
		of    int
		tally Tally
	}
	proptest.Check(t, func(t *rapid.T) {
		trials := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) trial {
			return trial{rapid.IntRange(0, 3).Draw(t, "case"), drawTally(t)}
		}), 0, 12).Draw(t, "trials")
		var whole, stepwise Totals
		var sums, running [4]Tally
		for _, trial := range trials {
			sums[trial.of].Add(trial.tally)
		}
		for _, sum := range sums {
			whole.AddCase(sum)
		}
		for _, trial := range slices.Backward(trials) {
			var old Tally
			old.Add(running[trial.of])
			running[trial.of].Add(trial.tally)
			var change Totals
			change.ReplaceCase(old, running[trial.of])
			stepwise.Merge(change)
		}
		if diff := cmp.Diff(whole.Result("m", "p"), stepwise.Result("m", "p")); diff != "" {
			t.Fatal(diff)
		}
	})
}
