package gate

import (
	"cmp"
	"slices"

	"toolmend/internal/metrics"
)

// maxCulprits is how many tools, and how many fields, a regression names.
const maxCulprits = 5

// pairing gathers the cases of two arms. It and decide need no store.
type pairing struct {
	Comparison
	// paired is indexed like metrics.DecidingOrder.
	paired []metrics.Paired
	// uncorrected holds each change in a case's failed calls that stayed failed.
	uncorrected []int
	places      map[place]*placeSums
	// failureMixChanged is set where correction success fell only because different calls failed.
	failureMixChanged bool
}

type place struct{ tool, field string }

// placeSums are the counts of a tool or a field, on the base and on the new side.
type placeSums struct {
	calls [2]metrics.RateCounts
	// cases is indexed like metrics.DecidingOrder, and sums the cases that involved the place.
	cases []CaseRate
	// lastCase is the number of the last case in cases, so that none is added twice.
	lastCase int
}

func newPairing(base, next Arm) *pairing {
	return &pairing{
		Comparison: Comparison{Base: base, New: next, Rates: []RateChange{}, Flips: []Flip{}},
		paired:     make([]metrics.Paired, len(metrics.DecidingOrder)), places: map[place]*placeSums{},
	}
}

// add counts one case, given the sums of the same repeats on each side.
func (p *pairing) add(id CaseID, base, next *metrics.CaseCounts) {
	p.Cases++
	p.Trials += next.Trials
	flip := Flip{CaseID: id}
	inCase := make([]CaseRate, 0, 8)
	for i, rate := range metrics.DecidingOrder {
		counts := CaseRate{rate, rate.InCase(base), rate.InCase(next)}
		inCase = append(inCase, counts)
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
	p.attribute(inCase, base, next)
}

// attribute adds a case to the sums of its tools and fields; see Culprit.
func (p *pairing) attribute(inCase []CaseRate, base, next *metrics.CaseCounts) {
	for side, places := range [2][]metrics.PlaceCounts{base.Places, next.Places} {
		for i := range places {
			counts := &places[i]
			at := place{counts.Tool, counts.Field}
			sums := p.places[at]
			if sums == nil {
				sums = &placeSums{cases: make([]CaseRate, len(metrics.DecidingOrder))}
				p.places[at] = sums
			}
			sums.calls[side].Add(&counts.RateCounts)
			failsNow := side == 1 && (counts.Validity.K < counts.Validity.N || counts.Correction.N > 0)
			if (at.field == "" || failsNow) && sums.lastCase != p.Cases {
				sums.lastCase = p.Cases
				for j := range inCase {
					sums.cases[j].Base.Add(inCase[j].Base)
					sums.cases[j].New.Add(inCase[j].New)
				}
			}
		}
	}
}

// eachKey visits the keys of either map once. A value that is not there is zero.
func eachKey[V any](base, next map[string]V, visit func(key string, base, next V)) {
	for key, value := range base {
		visit(key, value, next[key])
	}
	for key, value := range next {
		if before, shared := base[key]; !shared {
			visit(key, before, value)
		}
	}
}

func (p *pairing) culprits(rate metrics.Measure) []Culprit {
	var found []Culprit
	worsening := func(c Culprit) int { return CaseRate{rate, c.Base, c.New}.worsening() }
	i := slices.Index(metrics.DecidingOrder, rate)
	for at, sums := range p.places {
		culprit := Culprit{at.tool, at.field, sums.cases[i].Base, sums.cases[i].New}
		if rate.OfCalls() {
			own := Culprit{at.tool, at.field, *rate.InCounts(&sums.calls[0]), *rate.InCounts(&sums.calls[1])}
			// A field that never gets through has no right rate of its own to show it.
			if rate != metrics.Right || worsening(own) > 0 {
				culprit = own
			}
		}
		if worsening(culprit) > 0 {
			found = append(found, culprit)
		}
	}
	slices.SortFunc(found, func(a, b Culprit) int {
		return cmp.Or(worsening(b)-worsening(a), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Field, b.Field))
	})
	named := map[bool]int{}
	return slices.DeleteFunc(found, func(c Culprit) bool {
		named[c.Field == ""]++
		return named[c.Field == ""] > maxCulprits
	})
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
