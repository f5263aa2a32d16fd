package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/config"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

func sideOf(t *testing.T, night gt.Night) Side {
	t.Helper()
	st, run := night.Store(t)
	return Side{st, run}
}

func judged(t *testing.T, base *gt.Night, next gt.Night, settings config.Gate, options Options) Verdict {
	t.Helper()
	var baseline *Side
	if base != nil {
		night := *base
		night.ID = "earlier"
		baseline = new(sideOf(t, night))
	}
	verdict, err := Judge(t.Context(), baseline, sideOf(t, next), settings, options)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func between(t *testing.T, base, next gt.Night) Verdict {
	t.Helper()
	return judged(t, &base, next, config.Gate{}, Options{Reasons: 25})
}

// night has 40 cases, of which the first n follow one script and the rest another.
func night(n int, first, rest string) gt.Night {
	return gt.Night{Cases: gt.Cases(40, gt.Expects), Script: func(i int, _ record.TrialKey) string {
		if i < n {
			return first
		}
		return rest
	}}
}

func allRight() gt.Night { return night(0, "", gt.Right) }

func with(night gt.Night, change func(*gt.Night)) gt.Night {
	change(&night)
	return night
}

func moved(v Verdict, direction Direction) (rates []metrics.Measure) {
	for _, c := range v.Comparisons {
		for _, r := range c.Rates {
			if r.Direction == direction {
				rates = append(rates, r.Rate)
			}
		}
	}
	return rates
}

func prints(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func changesOf(v Verdict) string {
	var changes []string
	for _, c := range v.Changes {
		changes = append(changes, c.What+" "+c.Of+" "+c.Detail)
	}
	return "[" + strings.Join(changes, ", ") + "]"
}

func TestWhatFailsTheGate(t *testing.T) {
	ungraded := func(n *gt.Night) { n.Cases = gt.Cases(40, gt.Ungraded) }
	asking := func(n *gt.Night) { n.Cases = gt.Cases(40, gt.Asks) }
	manyBad := strings.Repeat(gt.Stubborn+"\n", 9) + gt.Stubborn
	for name, c := range map[string]struct {
		base, next gt.Night
		worse      []metrics.Measure
	}{
		"identical runs":                {night(9, gt.Stubborn, gt.Heals), night(9, gt.Stubborn, gt.Heals), nil},
		"a few flips":                   {allRight(), night(4, gt.Wrong, gt.Right), nil},
		"valid but wrong calls":         {allRight(), night(10, gt.Wrong, gt.Right), []metrics.Measure{metrics.Right}},
		"healing hides worse attempts":  {allRight(), night(10, gt.Heals, gt.Right), []metrics.Measure{metrics.Validity}},
		"healing stops working":         {night(40, gt.Heals, ""), night(10, gt.Stubborn, gt.Heals), []metrics.Measure{metrics.Right, metrics.Correction, metrics.Fallback}},
		"inventing in place of asking":  {with(night(40, "How long would you like?", ""), asking), with(night(10, gt.Right, "How long would you like?"), asking), []metrics.Measure{metrics.Right, metrics.Invented}},
		"bad cases make more calls":     {night(12, gt.Stubborn, gt.Right), night(12, manyBad, gt.Right), []metrics.Measure{metrics.Validity, metrics.Fallback}},
		"silent in place of invalid":    {night(12, gt.Stubborn, gt.Right), night(12, gt.Silent, gt.Right), []metrics.Measure{metrics.Missed}},
		"giving up in place of failing": {night(12, gt.Stubborn, gt.Right), night(12, gt.Stubborn+" | Sorry.", gt.Right), []metrics.Measure{metrics.Dropped}},
		"silent on ungraded cases":      {with(allRight(), ungraded), with(night(40, gt.Silent, ""), ungraded), []metrics.Measure{metrics.UngradedNoCall}},
		"only the hard faults are left": {night(10, gt.Stubborn, gt.Heals), night(10, gt.Stubborn, gt.Right), nil},
		"expectations were added":       {with(night(20, gt.Wrong, gt.Right), ungraded), night(20, gt.Wrong, gt.Right), nil},
	} {
		t.Run(name, func(t *testing.T) {
			v := between(t, c.base, c.next)
			if got := moved(v, Worse); !slices.Equal(got, c.worse) || (v.Status == Fail) != (c.worse != nil) || v.Status == Inconclusive {
				t.Errorf("%s with %v worse, want %v: %s", v.Status, got, c.worse, v.Summary)
			}
		})
	}
}

func TestRepeatsAreOneCluster(t *testing.T) {
	often := func(n *gt.Night) { n.Repeat = 10 }
	v := between(t, with(allRight(), often), with(night(3, gt.Wrong, gt.Right), often))
	prints(t, v.Status, "pass")
	prints(t, v.Comparisons[0].Rate(metrics.Right).PLower, "0.125")
	prints(t, v.Comparisons[0].Flips, "[courts/c00 courts/c01 courts/c02]")
}

func TestARegressionIsExplained(t *testing.T) {
	next := night(10, gt.Stubborn, gt.Right)
	next.Models, next.Policies = gt.Models("small"), gt.Policies("feedback")
	next.Models[0].Digest, next.Models[0].TemplateHash, next.Models[0].ServerVersion = "fedcba9876543210", "abc", "0.25.0"
	next.Models[0].Options.Temperature, next.Models[0].Constrained, next.Policies[0].Retries = 0.5, true, 1
	next.Tools = strings.Replace(gt.Tools, `"name": "book",`, `"name": "book", "description": "Books a court",`, 1)
	next.Wording = "other"
	next.Cases[37].Members += `, "tags": ["edited"]`
	next.Cases[38].ID, next.Cases[39].ID = "a-new-one", "z-new-one"

	v := between(t, allRight(), next)
	prints(t, changesOf(v), "[digest small 0123456789ab → fedcba987654, template small none → abc, server small ollama 0.24.0 → ollama 0.25.0, "+
		"options small temperature 0 → 0.5, policy feedback retries 3 → 1, wording the loop not recorded → other, schema book edited, cases  2 added, 2 removed, 1 edited]")
	if tool := v.Changes[6]; strings.Contains(tool.Before, "Books") || !strings.Contains(tool.After, `"description": "Books a court"`) {
		t.Errorf("the tool went from %s to %s", tool.Before, tool.After)
	}
	prints(t, [][]CaseID{v.Added, v.Removed, v.Edited}, "[[courts/a-new-one courts/z-new-one] [courts/c38 courts/c39] [courts/c37]]")
	c := v.Comparisons[0]
	prints(t, c.Rate(metrics.Validity).Culprits, "[{book  {38 38} {28 38}} {book minutes {38 38} {28 38}}]")
	prints(t, c.Rate(metrics.Right).Culprits, "[{book  {38 38} {28 38}} {book minutes {10 10} {0 10}}]")
	if c.Cases != 38 || len(c.Flips) != 10 || c.Flips[0].Reason == "" || !strings.Contains(fmt.Sprint(v.Warnings), "constrained") {
		t.Errorf("%d cases, flips %v, warnings %q", c.Cases, c.Flips, v.Warnings)
	}
}

func TestAValidButWrongFieldIsNamed(t *testing.T) {
	right := between(t, allRight(), night(10, gt.Wrong, gt.Right)).Comparisons[0].Rate(metrics.Right)
	prints(t, right.Culprits, "[{book  {40 40} {30 40}} {book minutes {40 40} {30 40}}]")
}

func TestEachRegressedArmHasItsOwnCulprits(t *testing.T) {
	base := with(allRight(), func(n *gt.Night) { n.Models = gt.Models("a", "b", "c") })
	next := with(base, func(n *gt.Night) {
		n.Script = func(i int, key record.TrialKey) string {
			if i < map[string]int{"b": 10, "c": 20}[key.Model] {
				return gt.Wrong
			}
			return gt.Right
		}
	})
	var culprits [][]Culprit
	for _, c := range between(t, base, next).Comparisons {
		culprits = append(culprits, c.Rate(metrics.Right).Culprits)
	}
	prints(t, culprits, "[[] [{book  {40 40} {30 40}} {book minutes {40 40} {30 40}}] [{book  {40 40} {20 40}} {book minutes {40 40} {20 40}}]]")
}

func TestInconclusiveIsNeverAPassOrARegression(t *testing.T) {
	broken := night(30, gt.Wrong, gt.Right)
	oneArmDown := with(allRight(), func(n *gt.Night) {
		n.Models, n.Policies = gt.Models("small", "b", "c", "d", "e"), gt.Policies("feedback", "none", "repair", "resample")
		n.Script = func(_ int, key record.TrialKey) string {
			return map[bool]string{true: gt.Outage, false: gt.Right}[key.Model == "b" && key.Policy == "none"]
		}
	})
	for summary, sides := range map[string][2]gt.Night{
		"3 of 40 trials of the run ended in error":      {allRight(), night(3, gt.Outage, gt.Wrong)},
		"3 of 40 trials of the baseline ended in error": {night(3, gt.Outage, gt.Right), broken},
		"the run is incomplete: 39 of 40":               {allRight(), night(1, gt.Unrun, gt.Wrong)},
		"the baseline is incomplete":                    {night(1, gt.Unrun, gt.Right), allRight()},
		"it lacks 1 of its 2 shards":                    {allRight(), with(broken, func(n *gt.Night) { n.ShardCount, n.Shards, n.Run.Cases = 2, []int{1}, 80 })},
		"no finished case in common":                    {{Cases: []gt.Case{{ID: "other", Members: gt.Expects}}}, broken},
		"no model and policy in common":                 {with(allRight(), func(n *gt.Night) { n.Policies = gt.Policies("none") }), broken},
		"40 of 40 trials of b / none":                   {allRight(), oneArmDown},
	} {
		v := between(t, sides[0], sides[1])
		if v.Status != Inconclusive || !strings.Contains(v.Summary, summary) || moved(v, Worse) != nil {
			t.Errorf("want %q, got %s: %s", summary, v.Status, v.Summary)
		}
	}
}

func TestOnlyRepeatsThatBothSidesFinishedArePaired(t *testing.T) {
	uneven := func(repeats, down int) gt.Night {
		return gt.Night{Run: record.Run{Repeat: repeats}, Cases: gt.Cases(40, gt.Expects), Script: func(i int, key record.TrialKey) string {
			if i < 2 && key.Repeat == down {
				return gt.Outage
			}
			return map[bool]string{true: gt.Right, false: gt.Wrong}[key.Repeat == 1]
		}}
	}
	// Two cases lose both repeats, one to each side, and the third repeat has no partner.
	v := between(t, uneven(2, 2), uneven(3, 1))
	c := v.Comparisons[0]
	prints(t, []any{v.Status, c.Cases, c.Trials, c.Rate(metrics.Right).Base, c.Rate(metrics.Right).New, c.Flips}, "[pass 38 76 {38 76} {38 76} []]")
}

func TestWhichArmsArePaired(t *testing.T) {
	models := func(n gt.Night, names ...string) gt.Night {
		return with(n, func(n *gt.Night) { n.Models = gt.Models(names...) })
	}
	v := between(t, models(allRight(), "old"), models(night(10, gt.Wrong, gt.Right), "new"))
	prints(t, v.Summary, "right went from 100.0% to 75.0% for new / feedback against old / feedback")

	v = between(t, models(allRight(), "a", "b"), models(allRight(), "b", "c"))
	prints(t, []any{v.Status, len(v.Comparisons), v.Comparisons[0].Name(), v.OnlyBase, v.OnlyNew}, "[pass 1 b / feedback [a / feedback] [c / feedback]]")
}

func TestAdoption(t *testing.T) {
	if v := between(t, night(10, gt.Wrong, gt.Right), allRight()); !v.Adopt || !strings.Contains(v.Summary, "worth adopting") {
		t.Errorf("a better run: %s", v.Summary)
	}
	// Validity is far better, but three cases are no longer tried at all.
	v := between(t, night(30, gt.Heals, gt.Right), night(3, gt.Silent, gt.Right))
	prints(t, []any{v.Status, v.Adopt, moved(v, Better)}, "[pass false [first_attempt_validity]]")
}

func TestDetectableIsLargerOnFewerCases(t *testing.T) {
	c := between(t, night(12, gt.Heals, gt.Right), night(12, gt.Heals, gt.Right)).Comparisons[0]
	if right, correction := *c.Rate(metrics.Right).Detectable, *c.Rate(metrics.Correction).Detectable; right > 0.3 || correction < 2*right {
		t.Errorf("right %.2f, correction %.2f", right, correction)
	}
	tiny := gt.Night{Cases: gt.Cases(3, gt.Expects)}
	v := between(t, tiny, tiny)
	if v.Comparisons[0].Rate(metrics.Right).Detectable != nil || !strings.Contains(v.Summary, "over 3 paired cases") {
		t.Errorf("three cases: %+v", v)
	}
}

func TestCompareTwoRowsOfOneRun(t *testing.T) {
	// More cases than one page of the store.
	side := sideOf(t, gt.Night{Run: record.Run{Policies: gt.Policies("none", "feedback")}, Cases: gt.Cases(600, gt.Expects), Script: night(10, gt.Heals, gt.Right).Script})
	none, feedback := Row{side, Arm{Model: "small", Policy: "none"}}, Row{side, Arm{Model: "small", Policy: "feedback"}}
	c, err := Compare(t.Context(), none, feedback, Options{})
	if err != nil {
		t.Fatal(err)
	}
	right := c.Rate(metrics.Right)
	prints(t, []any{c.Cases, right.Base, right.New, right.Direction, right.Separated(), c.Rate(metrics.Validity).Separated()}, "[600 {590 600} {600 600} better true false]")
	if c, err = Compare(t.Context(), none, feedback, Options{Kind: record.ReplayCases}); err != nil || c.Cases != 0 {
		t.Errorf("replay cases: %d, %v", c.Cases, err)
	}
}

func TestCompareRightAgreesWithCompare(t *testing.T) {
	side := sideOf(t, gt.Night{
		Run: record.Run{Models: gt.Models("a", "b", "c", "down"), Repeat: 2}, Cases: gt.Cases(40, gt.Expects),
		Script: func(i int, key record.TrialKey) string {
			switch rank := int(key.Model[0] - 'a'); {
			case key.Model == "down" || i == rank && key.Repeat == 1:
				return gt.Outage
			case (i+key.Repeat)%(rank+2) == 0:
				return gt.Wrong
			}
			return gt.Right
		},
	})
	arms := side.Run.Arms()
	next, want := Row{side, arms[1]}, map[Arm]metrics.Difference{}
	for _, base := range []Arm{arms[0], arms[2]} {
		c, err := Compare(t.Context(), Row{side, base}, next, Options{})
		if err != nil {
			t.Fatal(err)
		}
		want[base] = c.Rate(metrics.Right).Difference
	}
	got, err := CompareRight(t.Context(), next, []Arm{arms[2], arms[3], arms[0]}, record.AllCases)
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}
