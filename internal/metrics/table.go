package metrics

// Measure names a rate by its key in JSON.
type Measure string

// The rates that are gated.
const (
	Right      Measure = "right"
	Validity   Measure = "first_attempt_validity"
	Missed     Measure = "missed"
	Correction Measure = "correction_success"
	Fallback   Measure = "fallback"
	Dropped    Measure = "dropped"
	Invented   Measure = "invented"
	// UngradedNoCall stands in for Missed in cases that expect nothing. Without
	// it, a model that stopped calling tools there would fail no test.
	UngradedNoCall Measure = "ungraded_no_call"
)

// DecidingOrder is in the order in which they speak for a case: where several moved,
// the first says whether it got worse or better.
var DecidingOrder = []Measure{Right, Invented, Missed, UngradedNoCall, Dropped, Fallback, Correction, Validity}

// ShownOrder is that of the tables.
var ShownOrder = []Measure{Right, Validity, Missed, UngradedNoCall, Correction, Fallback, Dropped, Invented}

// Label is the rate's name in a sentence.
func (r Measure) Label() string {
	switch r {
	case Validity:
		return "validity"
	case Correction:
		return "correction success"
	case UngradedNoCall:
		return "no call (ungraded)"
	default:
		return string(r)
	}
}

// LowerIsBetter reports whether the rate counts failures.
func (r Measure) LowerIsBetter() bool { return r != Right && r != Validity && r != Correction }

// OfCalls reports whether tools and fields have the rate too.
func (r Measure) OfCalls() bool { return r == Validity || r == Correction || r == Fallback }

// Failures counts the observations that went badly.
func (r Measure) Failures(count Count) int {
	if r.LowerIsBetter() {
		return count.K
	}
	return count.N - count.K
}

// InCase picks the rate's count out of the tally of one case.
func (r Measure) InCase(t *CaseCounts) Count {
	switch r {
	case Right:
		return t.Right
	case Missed:
		return t.Missed
	case Dropped:
		return t.Dropped
	case Invented:
		return t.Invented
	case UngradedNoCall:
		if t.Ungraded > 0 {
			return Count{K: t.NoCalls, N: t.Ungraded}
		}
		return Count{}
	default:
		return r.InCalls(t.CallCounts)
	}
}

func (r Measure) InCalls(c CallCounts) Count {
	switch r {
	case Validity:
		return c.Validity
	case Correction:
		return c.Correction
	default:
		return c.Fallback
	}
}

// InHeadline is nil for an absent rate, and for UngradedNoCall, which no result has.
func (r Measure) InHeadline(h Headline) *Rate {
	return map[Measure]*Rate{
		Right: h.Right, Validity: h.Validity, Missed: h.Missed, Correction: h.Correction,
		Fallback: h.Fallback, Dropped: h.Dropped, Invented: h.Invented,
	}[r]
}
