package gate

import (
	"strings"
	"testing"

	"toolmend/internal/config"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

const expects45 = `"expect": {"calls": [{"name": "book", "arguments": {"minutes": 45}}]}`

// relabeled expects 45 minutes in the first 20 cases.
func relabeled(night gt.Night, edit func(*gt.Case)) gt.Night {
	night.Cases = gt.Cases(40, gt.Expects)
	for i := range 20 {
		night.Cases[i].Members = expects45
		edit(&night.Cases[i])
	}
	return night
}

func TestBothSidesAreGradedByTheNewExpectations(t *testing.T) {
	same := func(*gt.Case) {}
	for name, c := range map[string]struct {
		base, next gt.Night
		want       string
	}{
		"a fixed label is no regression": {allRight(), relabeled(allRight(), same), "[pass {20 40} {20 40}]"},
		"nor can it hide one":            {night(20, gt.Wrong, gt.Right), relabeled(allRight(), same), "[fail {40 40} {20 40}]"},
		"another prompt keeps its own":   {allRight(), relabeled(allRight(), func(c *gt.Case) { c.Prompt = "45 minutes" }), "[fail {40 40} {20 40}]"},
		"so does another clock":          {allRight(), relabeled(allRight(), func(c *gt.Case) { c.System = "Now: 2026-03-09 09:00" }), "[fail {40 40} {20 40}]"},
		"another system prompt does not": {allRight(), relabeled(allRight(), func(c *gt.Case) { c.System = "Be brief." }), "[pass {20 40} {20 40}]"},
	} {
		t.Run(name, func(t *testing.T) {
			v := between(t, c.base, c.next)
			right := v.Comparisons[0].Rate(metrics.Right)
			prints(t, []any{v.Status, right.Base, right.New}, c.want)
		})
	}
}

func TestAnOlderRuleIsNoRegression(t *testing.T) {
	// Rule 0 graded an unasked court right, which is what this baseline has stored.
	unasked := night(40, `book {"minutes": 30, "court": 2}`, "")
	st, run := with(unasked, func(n *gt.Night) { n.ID, n.OldRule = "old", true }).Store(t)
	floor := config.Gate{Limits: []config.Limit{{Rate: metrics.Right, Min: new(0.5)}}}
	if v, err := Judge(t.Context(), nil, Side{st, run}, floor, Options{}); err != nil || v.Status != Fail {
		t.Errorf("a limit went by the stored grades: %s (%v)", v.Summary, err)
	}
	judge := func() Verdict {
		v, err := Judge(t.Context(), &Side{st, run}, sideOf(t, unasked), config.Gate{}, Options{Reasons: 5})
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	v := judge()
	prints(t, []any{v.Status, v.Comparisons[0].Rate(metrics.Right).Base, strings.Contains(changesOf(v), "by today's rule")}, "[pass {0 40} true]")

	if _, err := st.Prune(t.Context(), store.PruneOptions{}); err != nil {
		t.Fatal(err)
	}
	v = judge()
	c := v.Comparisons[0]
	prints(t, []any{v.Status, c.Rate(metrics.Right) == nil, c.Rate(metrics.Validity).Base, c.Flips}, "[pass true {40 40} []]")
	if !strings.Contains(v.Summary, "the right rate is left out") {
		t.Errorf("summary: %s", v.Summary)
	}
}

func TestAPrunedBaselineThatWasGradedAlikeStillGates(t *testing.T) {
	st, run := with(allRight(), func(n *gt.Night) { n.ID = "old" }).Store(t)
	if _, err := st.Prune(t.Context(), store.PruneOptions{}); err != nil {
		t.Fatal(err)
	}
	next := night(10, gt.Wrong, gt.Right)
	next.Cases[0].System = "Be brief."
	if v, err := Judge(t.Context(), &Side{st, run}, sideOf(t, next), config.Gate{}, Options{}); err != nil || v.Status != Fail {
		t.Errorf("%s: %s (%v)", v.Status, v.Summary, err)
	}
}

func TestTooFewCasesAreNamedInTheHeadline(t *testing.T) {
	small := func(wrong int) gt.Night {
		return with(night(wrong, gt.Wrong, gt.Right), func(n *gt.Night) { n.Cases = gt.Cases(12, gt.Expects) })
	}
	v := between(t, small(4), small(8))
	// Four cases fell and none rose: one way in 2⁴. With d = 1/3 of the cases moving and
	// z = 2.326 for 0.05/5, it takes (z√d + 0.842√(d-d²))²/d² = 27.2 cases.
	prints(t, []any{v.Status, v.Comparisons[0].Rate(metrics.Right).P, v.CasesNeeded}, "[pass 0.0625 28]")
	if !strings.HasPrefix(v.Summary, "too few cases to tell: right went from 66.7% to 33.3%") || !strings.Contains(v.Summary, "about 28 cases") {
		t.Errorf("summary: %s", v.Summary)
	}
	prints(t, between(t, small(8), small(4)).Comparisons[0].Rate(metrics.Right).P, "0.0625")
	if v := between(t, allRight(), allRight()); v.CasesNeeded != 0 || strings.Contains(v.Summary, "too few") {
		t.Errorf("40 cases that agree: %s", v.Summary)
	}
}

func TestAnEditedSystemPromptIsOneChange(t *testing.T) {
	next := allRight()
	for i := range next.Cases {
		next.Cases[i].System = "Be brief."
	}
	next.Cases[3].Prompt = "Thirty minutes"
	v := between(t, allRight(), next)
	prints(t, changesOf(v), "[system_prompt courts edited, cases  0 added, 0 removed, 1 edited]")
	if v.Changes[0].After != "Be brief." || len(v.CaseEdits) != 1 || !strings.Contains(v.CaseEdits[0].After, "Thirty minutes") {
		t.Errorf("%+v and %+v", v.Changes, v.CaseEdits)
	}
}

func TestAFlipGivesTheReasonForItsRate(t *testing.T) {
	scripts := func(scripts ...string) gt.Night {
		return gt.Night{Cases: gt.Cases(3, gt.Expects), Script: func(i int, _ record.TrialKey) string { return scripts[i] }}
	}
	// The second case is wrong on both nights, and only its validity flips.
	flips := between(t, scripts(gt.Right, gt.Wrong, gt.Wrong), scripts(gt.Wrong, gt.Stubborn+" | "+gt.Wrong, gt.Right)).Comparisons[0].Flips
	if len(flips) != 3 || !strings.Contains(flips[0].Reason, "45") || !strings.HasPrefix(flips[1].Reason, "first attempt, book:") ||
		!strings.HasPrefix(flips[2].Reason, "before: ") {
		t.Errorf("%#v", flips)
	}
}

func TestPairedTrialsAddUpToThePairedRate(t *testing.T) {
	base := Row{sideOf(t, with(night(2, gt.Outage, gt.Heals), func(n *gt.Night) { n.ID = "old" })), Arm{Model: "small", Policy: "feedback"}}
	next := Row{sideOf(t, relabeled(night(9, gt.Silent, gt.Right), func(*gt.Case) {})), base.Arm}
	c, err := Compare(t.Context(), base, next, Options{})
	for _, rate := range c.Rates {
		var behind [2][]CountedTrial
		var sums [2]metrics.Count
		if behind, err = PairedTrials(t.Context(), base, next, record.AllCases, rate.Rate); err != nil {
			break
		}
		for side := range behind {
			for _, trial := range behind[side] {
				sums[side].Add(trial.Count)
			}
		}
		if sums != [2]metrics.Count{rate.Base, rate.New} {
			t.Errorf("%s: the trials add up to %v, not %v and %v", rate.Rate, sums, rate.Base, rate.New)
		}
	}
	if err != nil || len(c.Rates) < 4 {
		t.Errorf("%d rates: %v", len(c.Rates), err)
	}
}
