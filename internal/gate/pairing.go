package gate

import (
	"cmp"
	"slices"

	"toolmend/internal/metrics"
)

// pairing gathers the cases of two arms. It and decide need no store.
type pairing struct {
	Comparison
	// paired is indexed like metrics.DecidingOrder.
	paired []metrics.Paired
	// uncorrected holds each change in a case's failed calls that stayed failed.
	uncorrected []int
	// failureMixChanged is set where correction success fell only because different calls failed.
	failureMixChanged bool
}

func newPairing(base, next Arm) *pairing {
	return &pairing{
		Comparison: Comparison{Base: base, New: next, Rates: []RateChange{}, Flips: []Flip{}},
		paired:     make([]metrics.Paired, len(metrics.DecidingOrder)),
	}
}

// add counts one case, given the sums of the same repeats on each side.
func (p *pairing) add(id CaseID, base, next *metrics.CaseCounts) {
	p.Cases++
	p.Trials += next.Trials
	flip := Flip{CaseID: id}
	for i, rate := range metrics.DecidingOrder {
		counts := CaseRate{rate, rate.InCase(base), rate.InCase(next)}
		p.paired[i].Add(counts.Base, counts.New)
		if counts.Base == counts.New || counts.worsening() == 0 {
			continue
		}
		flip.Rates = append(flip.Rates, counts)
		if rate == metrics.Correction {
			p.uncorrected = append(p.uncorrected, counts.worsening())
		}
	}
	if len(flip.Rates) > 0 {
		flip.Direction = flip.Rates[0].direction()
		p.Flips = append(p.Flips, flip)
	}
}

func (p *pairing) sortFlips() {
	slices.SortFunc(p.Flips, func(a, b Flip) int {
		first, second := a.Rates[0], b.Rates[0]
		switch {
		case a.Direction != b.Direction:
			return cmp.Compare(b.Direction, a.Direction)
		case first.Rate != second.Rate:
			return slices.Index(metrics.DecidingOrder, first.Rate) - slices.Index(metrics.DecidingOrder, second.Rate)
		}
		one, other := first.worsening(), second.worsening()
		return cmp.Or(max(other, -other)-max(one, -one), a.compare(b.CaseID))
	})
}
