package gate

import (
	"strings"
	"testing"

	"toolmend/internal/config"
	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// pinnedNight has 40 cases × 2 repeats. The first case is must_pass, and its
// tries are right (r), wrong (w), cut off (e) or not made (-).
func pinnedNight(tries string) *gt.Night {
	n := &gt.Night{Run: record.Run{Repeat: 2}, Cases: gt.Cases(40, gt.Expects), Extra: len(tries) - 2}
	n.Cases[0].Members = gt.Pinned
	n.Script = func(i int, key record.TrialKey) string {
		if i > 0 {
			return gt.Right
		}
		return map[byte]string{'r': gt.Right, 'w': gt.Wrong, 'e': gt.Outage, '-': gt.Unrun}[tries[key.Repeat-1]]
	}
	return n
}

func TestMustPass(t *testing.T) {
	withoutIt := pinnedNight("rr")
	withoutIt.Cases[0].ID = "other"
	for name, c := range map[string]struct {
		base       *gt.Night
		tries      string
		extraTries bool
		state      PinState
		status     Status
	}{
		"right":                         {pinnedNight("rr"), "rr", true, PinHeld, Pass},
		"fails every try":               {pinnedNight("rr"), "wwwww", true, PinBroken, Fail},
		"first night":                   {nil, "wwwww", true, PinBroken, Fail},
		"new to the baseline":           {withoutIt, "wwwww", true, PinBroken, Fail},
		"right on one repeat":           {pinnedNight("rr"), "wr", true, PinFlaky, Pass},
		"right on the last extra try":   {pinnedNight("rr"), "wwwwr", true, PinFlaky, Pass},
		"a run that plans no extra try": {pinnedNight("rr"), "ww", false, PinBroken, Fail},
		"stored extra tries count":      {pinnedNight("rr"), "wwwwr", false, PinFlaky, Pass},
		"failed a repeat before":        {pinnedNight("rw"), "wwwww", true, PinOpen, Pass},
		"an error before is no failure": {pinnedNight("re"), "wwwww", true, PinBroken, Fail},
		"mended since":                  {pinnedNight("ww"), "rr", true, PinHeld, Pass},
		"extra tries cut off":           {pinnedNight("rr"), "wwwee", true, PinUndecided, Inconclusive},
		"extra tries not made":          {pinnedNight("rr"), "ww---", true, PinUndecided, Inconclusive},
		"never finished":                {pinnedNight("rr"), "ee", false, PinUndecided, Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			night := *pinnedNight(c.tries)
			if c.extraTries {
				night.ExtraTries = 3
			}
			v := judged(t, c.base, night, config.Gate{}, Options{})
			if len(v.MustPass) != 1 || v.MustPass[0].State != c.state || v.Status != c.status {
				t.Fatalf("%s with %+v, want %s and %s", v.Status, v.MustPass, c.status, c.state)
			}
			if named := strings.Contains(v.Summary, "courts/c00"); named != (c.status != Pass) {
				t.Errorf("summary: %s", v.Summary)
			}
			for _, comparison := range v.Comparisons {
				if comparison.Trials > 80 {
					t.Errorf("extra tries were paired: %d trials", comparison.Trials)
				}
			}
		})
	}
}

func TestLimits(t *testing.T) {
	// The model "weak" is right and valid on 75% of the cases, and "strong" on all.
	side := sideOf(t, gt.Night{Run: record.Run{Models: gt.Models("strong", "weak")}, Cases: gt.Cases(40, gt.Expects), Script: func(i int, key record.TrialKey) string {
		return map[bool]string{true: gt.Stubborn, false: gt.Right}[key.Model == "weak" && i < 10]
	}})
	for _, c := range []struct {
		limit  config.Limit
		status Status
		says   string
	}{
		{config.Limit{Rate: metrics.Right, Min: new(0.75)}, Pass, ""},
		{config.Limit{Rate: metrics.Right, Min: new(0.8)}, Fail, `"right for weak under feedback at least 80%" is broken, at 75.0% (30/40)`},
		{config.Limit{Rate: metrics.Right, Model: "strong", Min: new(1.0)}, Pass, ""},
		{config.Limit{Rate: metrics.Fallback, Policy: "feedback", Max: new(0.0)}, Fail, "at most 0%"},
		{config.Limit{Rate: metrics.Validity, Tool: "book", Min: new(0.9)}, Fail, "validity of book for weak"},
		{config.Limit{Rate: metrics.Validity, Tool: "book", Field: "minutes", Min: new(0.9)}, Fail, "book.minutes"},
		{config.Limit{Rate: metrics.Right, Tool: "book", Min: new(0.8)}, Fail, `"right of book for weak under feedback at least 80%" is broken, at 75.0% (30/40)`},
		{config.Limit{Rate: metrics.Correction, Model: "strong", Min: new(0.9)}, Pass, ""},
		{config.Limit{Rate: metrics.Right, Model: "stronk", Min: new(0.1)}, Inconclusive, "no such model"},
		{config.Limit{Rate: metrics.Right, Policy: "best", Min: new(0.1)}, Inconclusive, "no such model and policy"},
		{config.Limit{Rate: metrics.Validity, Tool: "bok", Min: new(0.1)}, Inconclusive, "no such tool"},
		{config.Limit{Rate: metrics.Correction, Tool: "book", Field: "minute", Min: new(0.0)}, Inconclusive, "no such field"},
		{config.Limit{Rate: metrics.Invented, Max: new(0.1)}, Inconclusive, "nothing counted"},
	} {
		v, err := Judge(t.Context(), nil, side, config.Gate{Limits: []config.Limit{c.limit}}, Options{})
		if err != nil || v.Status != c.status || !strings.Contains(v.Summary, c.says) {
			t.Errorf("%s: got %s: %s (%v)", c.limit, v.Status, v.Summary, err)
		}
	}
}

func TestALimitOnTheRightRateOfAField(t *testing.T) {
	limits := config.Gate{Limits: []config.Limit{{Rate: metrics.Right, Tool: "book", Field: "minutes", Min: new(0.9)}}}
	for want, run := range map[string]gt.Night{
		"holds, at 100.0% (30/30)":    night(10, gt.Silent, gt.Right),
		"is broken, at 75.0% (30/40)": night(10, gt.Wrong, gt.Right),
		"is broken, at 0.0% (0/40)":   night(40, gt.Silent, ""),
	} {
		if got := judged(t, nil, run, limits, Options{}).Limits[0].String(); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadConfigIsNamed(t *testing.T) {
	for says, settings := range map[string]config.Gate{
		"alpha: must be":                        {Alpha: new(5.0)},
		`did you mean "right"`:                  {Limits: []config.Limit{{Rate: "rihgt", Min: new(0.5)}}},
		"limits[1]: it needs a min or a max":    {Limits: []config.Limit{{Rate: metrics.Right, Min: new(0.5)}, {Rate: metrics.Right}}},
		"such as 0.8 for 80%, not 80":           {Limits: []config.Limit{{Rate: metrics.Right, Min: new(80.0)}}},
		"min 0.9 is above max 0.1":              {Limits: []config.Limit{{Rate: metrics.Right, Min: new(0.9), Max: new(0.1)}}},
		`the field "date" needs its tool`:       {Limits: []config.Limit{{Rate: metrics.Validity, Field: "date", Min: new(0.5)}}},
		"tools and fields have no missed rate:": {Limits: []config.Limit{{Rate: metrics.Missed, Tool: "book", Min: new(0.5)}}},
	} {
		if err := settings.Check(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
