package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// namedInSummary is how many causes of each kind the summary names.
const namedInSummary = 3

// Status is the gate's decision.
type Status string

// The decisions.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Inconclusive Status = "inconclusive"
)

// Baseline identifies the run that was compared with.
type Baseline struct {
	ID        string    `json:"id"`
	Label     string    `json:"label,omitempty"`
	StartedAt time.Time `json:"started_at"`
}

func baselineOf(run record.StoredRun) *Baseline {
	return &Baseline{ID: run.ID, Label: run.Label, StartedAt: run.StartedAt}
}

// Verdict is the decision with its grounds. Its lists are never nil.
type Verdict struct {
	Status Status `json:"status"`
	// Summary is one line that says why.
	Summary string `json:"summary"`
	// Adopt marks a run that passed and is better: worth making the baseline.
	Adopt bool `json:"adopt"`
	// Comparable is false after an outage, for an incomplete run, and for a
	// baseline with nothing in common. No rate then has a Direction.
	Comparable bool `json:"comparable"`
	// CasesNeeded is set on a pass over too few cases: it is how many would show a drop.
	CasesNeeded int `json:"cases_needed,omitempty"`
	// RightLeftOut is set where a pruned run was graded otherwise than the other.
	RightLeftOut bool `json:"right_left_out,omitempty"`
	// Baseline is nil if there is none yet.
	Baseline    *Baseline    `json:"baseline"`
	Alpha       float64      `json:"alpha"`
	Comparisons []Comparison `json:"comparisons"`
	MustPass    []Pin        `json:"must_pass"`
	Limits      []LimitCheck `json:"limits"`
	Changes     []Change     `json:"changes"`
	// Added and Removed cases are left out of the pairing. Edited ones stay in it.
	Added   []CaseID `json:"added"`
	Removed []CaseID `json:"removed"`
	Edited  []CaseID `json:"edited"`
	// CaseEdits has the texts of the first edited cases.
	CaseEdits []Change `json:"case_edits"`
	// OnlyBase and OnlyNew are the arms that one run lacks.
	OnlyBase []Arm    `json:"only_base"`
	OnlyNew  []Arm    `json:"only_new"`
	Warnings []string `json:"warnings"`
}

func newVerdict(alpha float64) Verdict {
	return Verdict{
		Alpha: alpha, Comparisons: []Comparison{}, MustPass: []Pin{}, Limits: []LimitCheck{}, Changes: []Change{}, CaseEdits: []Change{},
		Added: []CaseID{}, Removed: []CaseID{}, Edited: []CaseID{}, OnlyBase: []Arm{}, OnlyNew: []Arm{}, Warnings: []string{},
	}
}

func (v *Verdict) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(v.Warnings, warning) {
		v.Warnings = append(v.Warnings, warning)
	}
}

// conclude sets the status and the summary from the grounds.
func (v *Verdict) conclude(obstacles []string) {
	if v.Comparable = len(obstacles) == 0; !v.Comparable {
		v.Status, v.Summary = Inconclusive, firstOf(obstacles)
		for _, c := range v.Comparisons {
			for i := range c.Rates {
				c.Rates[i].Direction, c.Rates[i].Culprits = "", nil
			}
		}
		return
	}
	failures := causes(v.pins(PinBroken, "failed"), v.moves(Worse, v.Comparisons), v.limits(Fail))
	undecided := causes(v.pins(PinUndecided, "did not finish its tries"), v.limits(Inconclusive))
	improved := slices.DeleteFunc(slices.Clone(v.Comparisons), func(c Comparison) bool { return !c.improved() })
	switch {
	case failures != "":
		v.Status, v.Summary = Fail, failures
	case undecided != "":
		v.Status, v.Summary = Inconclusive, undecided
	case v.Baseline == nil:
		v.Status, v.Summary = Pass, "there is no baseline yet, so only must_pass cases and limits were judged"
	case len(improved) > 0:
		v.Status, v.Adopt = Pass, true
		v.Summary = "better than the baseline, and worth adopting as the new one: " + firstOf(v.moves(Better, improved))
	default:
		v.Status, v.Summary = Pass, "no rate is worse than the baseline's beyond noise"
	}
	if short := v.withTooFewCases(); v.Status == Pass && short != nil && (short.TooFew.Seen || !v.Adopt) {
		v.Summary, v.Adopt, v.CasesNeeded = short.describeShortfall(), false, short.TooFew.CasesNeeded
	}
	if v.RightLeftOut {
		v.Summary += "; the right rate is left out, as a pruned run was graded otherwise"
	}
}

// withTooFewCases is the comparison with too few cases, or that with the largest drop among several.
func (v *Verdict) withTooFewCases() (short *Comparison) {
	for i, c := range v.Comparisons {
		if c.TooFew != nil && (short == nil || c.TooFew.Seen && c.TooFew.Drop >= short.TooFew.Drop) {
			short = &v.Comparisons[i]
		}
	}
	return short
}

func (c Comparison) describeShortfall() string {
	r := c.Rate(c.TooFew.Rate)
	cases := english.Plural(r.Cases, "paired case", "")
	if !c.TooFew.Seen {
		return fmt.Sprintf("too few cases to show a drop: no rate is worse beyond noise over %s, but a drop of %.0f points would take about %d cases",
			cases, 100*c.TooFew.Drop, c.TooFew.CasesNeeded)
	}
	return fmt.Sprintf("too few cases to tell: %s went from %s to %s for %s, which could be noise over %s; a drop of that size would take about %d cases to show",
		r.Rate.Label(), Percent(r.Base), Percent(r.New), c.Name(), cases, c.TooFew.CasesNeeded)
}

func (v *Verdict) pins(state PinState, verb string) (causes []string) {
	for _, pin := range v.MustPass {
		if pin.State == state {
			causes = append(causes, fmt.Sprintf("must_pass case %s %s", pin, verb))
		}
	}
	return causes
}

func (v *Verdict) moves(direction Direction, among []Comparison) (causes []string) {
	// Every arm's right rate is named before any lesser one.
	for _, rate := range metrics.ShownOrder {
		for _, c := range among {
			if r := c.Rate(rate); r != nil && r.Direction == direction {
				causes = append(causes, fmt.Sprintf("%s went from %s to %s for %s", rate.Label(), Percent(r.Base), Percent(r.New), c.Name()))
			}
		}
	}
	return causes
}

func (v *Verdict) limits(status Status) (causes []string) {
	for _, check := range v.Limits {
		if check.Status == status {
			causes = append(causes, check.String())
		}
	}
	return causes
}

// String words the check and its result.
func (c LimitCheck) String() string {
	if c.Value == nil {
		return fmt.Sprintf("the limit \"%s\" was not checked: %s", c.Limit, c.Reason)
	}
	verb := "holds"
	if c.Status == Fail {
		verb = "is broken"
	}
	return fmt.Sprintf("the limit \"%s\" %s, at %s (%d/%d)", c.Limit, verb, Percent(metrics.Count{K: c.Value.K, N: c.Value.N}), c.Value.K, c.Value.N)
}

// Percent writes a count's share to a tenth of a point, as small changes need.
func Percent(count metrics.Count) string { return fmt.Sprintf("%.1f%%", 100*count.Rate().Value()) }

func causes(kinds ...[]string) string {
	var parts []string
	for _, kind := range kinds {
		if len(kind) > 0 {
			parts = append(parts, firstOf(kind))
		}
	}
	return strings.Join(parts, "; ")
}

func firstOf(causes []string) string {
	if more := len(causes) - namedInSummary; more > 0 {
		return fmt.Sprintf("%s (and %d more)", strings.Join(causes[:namedInSummary], "; "), more)
	}
	return strings.Join(causes, "; ")
}
