package gate

import (
	"slices"

	"toolmend/internal/metrics"
)

// decide tests every rate of every pairing as one family, so that alpha bounds
// the chance of any false alarm among them.
func decide(pairings []*pairing, alpha float64) {
	var all []*RateChange
	for _, p := range pairings {
		for _, rate := range metrics.ShownOrder {
			if difference, both := p.paired[slices.Index(metrics.DecidingOrder, rate)].Difference(); both {
				r := RateChange{Rate: rate, Difference: difference, P: 1}
				if r.Change < 0 {
					r.P = r.PLower
				} else if r.Change > 0 {
					r.P = r.PHigher
				}
				r.PCorrected = r.P
				p.Rates = append(p.Rates, r)
			}
		}
		for i := range p.Rates {
			all = append(all, &p.Rates[i])
		}
	}
	// A rate in which too few cases moved cannot reach alpha whichever way they
	// went, so it can raise no alarm and takes no share of alpha (Tarone).
	family := slices.DeleteFunc(slices.Clone(all), func(r *RateChange) bool { return r.Moved < metrics.LeastMoved(alpha) })
	for _, direction := range []Direction{Worse, Better} {
		pValues := make([]float64, len(family))
		for i, r := range family {
			pValues[i] = r.pValue(direction)
		}
		for i, corrected := range metrics.Holm(pValues) {
			if r := family[i]; r.Change != 0 && (r.worsening() > 0) == (direction == Worse) {
				if r.PCorrected = corrected; corrected <= alpha {
					r.Direction = direction
				}
			}
		}
	}
	for _, p := range pairings {
		p.addDetails(alpha, len(all))
	}
}

func (p *pairing) addDetails(alpha float64, comparisons int) {
	p.sortFlips()
	p.ignoreFailureMix(alpha)
	for i := range p.Rates {
		r := &p.Rates[i]
		room := 1 - float64(r.Rate.Failures(r.Base))/float64(r.Base.N)
		if least := p.paired[slices.Index(metrics.DecidingOrder, r.Rate)].Detectable(alpha / float64(comparisons)); least <= room {
			r.Detectable = &least
		}
	}
	p.TooFew = p.shortfall(alpha / float64(comparisons))
}

const (
	// noticeableDrop is one that a reader would take for a regression.
	noticeableDrop = 0.10
	// A test that would often miss a drop of largeDrop says little by passing.
	largeDrop = 0.30
)

// shortfall looks at the leading rate: right, or validity where no case is graded.
func (p *pairing) shortfall(level float64) *Shortfall {
	if len(p.Rates) == 0 || p.Rates[0].Direction != "" {
		return nil
	}
	r := p.Rates[0]
	paired := &p.paired[slices.Index(metrics.DecidingOrder, r.Rate)]
	short := Shortfall{Rate: r.Rate, Drop: max(r.worsening(), noticeableDrop), Seen: r.worsening() >= noticeableDrop-1e-9}
	if !short.Seen && paired.Detectable(level) <= largeDrop {
		return nil
	}
	short.CasesNeeded = max(paired.CasesToShow(short.Drop, max(r.worsening(), 0), level), r.Cases+1)
	return &short
}

// leaveOut forgets a rate that the two sides did not count alike.
func (p *pairing) leaveOut(rate metrics.Measure) {
	p.paired[slices.Index(metrics.DecidingOrder, rate)] = metrics.Paired{}
	flips := p.Flips[:0]
	for _, flip := range p.Flips {
		if flip.Rates = slices.DeleteFunc(flip.Rates, func(r CaseRate) bool { return r.Rate == rate }); len(flip.Rates) > 0 {
			flip.Direction = flip.Rates[0].direction()
			flips = append(flips, flip)
		}
	}
	p.Flips = flips
}

// ignoreFailureMix keeps a better model from failing the gate. One that stops making
// its easy mistakes has only its hard ones left, so its correction success falls
// although no more calls stay failed than before.
func (p *pairing) ignoreFailureMix(alpha float64) {
	r := p.Rate(metrics.Correction)
	if r == nil || r.Direction == "" {
		return
	}
	fewer, more := metrics.SignFlip(p.uncorrected)
	if r.Direction == Worse && more > alpha || r.Direction == Better && fewer > alpha {
		p.failureMixChanged, r.Direction = r.Direction == Worse, ""
	}
}

// improved reports whether the right rate rose beyond noise, or another rate did
// while none of those got worse that would expose a model which calls less.
func (c Comparison) improved() bool {
	if right := c.Rate(metrics.Right); right != nil && right.Direction == Better {
		return true
	}
	gained := false
	for _, r := range c.Rates {
		if r.worsening() > 0 && slices.Contains([]metrics.Measure{metrics.Right, metrics.Missed, metrics.UngradedNoCall, metrics.Dropped, metrics.Invented}, r.Rate) {
			return false
		}
		gained = gained || r.Direction == Better
	}
	return gained
}
