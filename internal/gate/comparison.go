package gate

import (
	"cmp"
	"slices"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// Arm is one model under one policy.
type Arm = record.Arm

// CaseID names a case.
type CaseID struct {
	Suite string `json:"suite"`
	Case  string `json:"case"`
}

func (c CaseID) String() string { return c.Suite + "/" + c.Case }

func (c CaseID) compare(other CaseID) int {
	return cmp.Or(cmp.Compare(c.Suite, other.Suite), cmp.Compare(c.Case, other.Case))
}

// Direction says which way something moved. The zero value is neither.
type Direction string

// The directions.
const (
	Worse  Direction = "worse"
	Better Direction = "better"
)

// Comparison sets two arms side by side, over the cases that both have.
type Comparison struct {
	Base Arm `json:"base"`
	New  Arm `json:"new"`
	// Cases counts those that were paired, and Trials the pairs of trials.
	Cases  int `json:"cases"`
	Trials int `json:"trials"`
	// Rates has those that both sides have.
	Rates []RateChange `json:"rates"`
	// Flips has the cases that got worse first, and the gravest first among them.
	Flips []Flip `json:"flips"`
	// TooFew is set where the cases are too few for the test to say much.
	TooFew *Shortfall `json:"too_few,omitempty"`
}

// Shortfall says how many cases it would take to show a drop in a rate.
type Shortfall struct {
	Rate metrics.Measure `json:"rate"`
	// Drop is the one that was measured, if Seen, and otherwise a typical one.
	Drop        float64 `json:"drop"`
	Seen        bool    `json:"seen"`
	CasesNeeded int     `json:"cases_needed"`
}

// Name names the new arm, and the base's model and policy where they are others.
func (c Comparison) Name() string {
	if c.Base != c.New {
		return c.New.String() + " against " + c.Base.String()
	}
	return c.New.String()
}

// Rate is nil if either side lacks that rate.
func (c Comparison) Rate(rate metrics.Measure) *RateChange {
	if i := slices.IndexFunc(c.Rates, func(r RateChange) bool { return r.Rate == rate }); i >= 0 {
		return &c.Rates[i]
	}
	return nil
}

// RateChange is the test of one rate.
type RateChange struct {
	Rate metrics.Measure `json:"rate"`
	metrics.Difference
	// Direction is set if the change is beyond noise, by PCorrected.
	Direction Direction `json:"direction,omitempty"`
	// P is the test's own p-value, in the direction of the change. It is 1 without one.
	P float64 `json:"p"`
	// PCorrected is P, corrected for the number of comparisons.
	PCorrected float64 `json:"p_corrected"`
	// Detectable is the least change for the worse that the gate would catch four
	// times in five. It is nil if the rate has no room for one that large.
	Detectable *float64 `json:"detectable"`
	// Culprits are the tools and fields behind a regression, the worst first.
	Culprits []Culprit `json:"culprits,omitempty"`
}

// worsening is the change, counted positive if it is for the worse.
func (r RateChange) worsening() float64 {
	if r.Rate.LowerIsBetter() {
		return r.Change
	}
	return -r.Change
}

// pValue is the uncorrected p-value of a direction.
func (r RateChange) pValue(direction Direction) float64 {
	if r.Rate.LowerIsBetter() == (direction == Worse) {
		return r.PHigher
	}
	return r.PLower
}

// Culprit is a tool, or one of its fields, that failed more often. The counts
// are its own where it has that rate. Otherwise they
// cover the cases that called the tool, or in which the field now fails.
type Culprit struct {
	Tool  string        `json:"tool"`
	Field string        `json:"field,omitempty"`
	Base  metrics.Count `json:"base"`
	New   metrics.Count `json:"new"`
}

// Flip is a case that failed more or less often than before.
type Flip struct {
	CaseID
	// Direction is that of the first of Rates, which is the gravest.
	Direction Direction  `json:"direction"`
	Rates     []CaseRate `json:"rates"`
	// Reason says what failed in that rate; see Options.Reasons.
	Reason string `json:"reason,omitempty"`
}

// Worsened reports whether the case failed more often in that rate.
func (f Flip) Worsened(rate metrics.Measure) bool {
	return slices.ContainsFunc(f.Rates, func(r CaseRate) bool { return r.Rate == rate && r.worsening() > 0 })
}

// CaseRate is one rate of one case, on both sides.
type CaseRate struct {
	Rate metrics.Measure `json:"rate"`
	Base metrics.Count   `json:"base"`
	New  metrics.Count   `json:"new"`
}

// worsening counts the added failures.
func (r CaseRate) worsening() int { return r.Rate.Failures(r.New) - r.Rate.Failures(r.Base) }

// direction is that of a rate that moved.
func (r CaseRate) direction() Direction {
	if r.worsening() > 0 {
		return Worse
	}
	return Better
}
