package gate

import (
	"cmp"
	"context"
	"slices"

	"toolmend/internal/metrics"
)

// maxCulprits is how many tools, and how many fields, a regression names.
const maxCulprits = 5

// findCulprits names the tools and fields behind each rate that got worse. Their
// counts are most of a case's, so only this second pass over the runs reads them.
func (j *join) findCulprits(ctx context.Context, pairings []*pairing) error {
	isWorse := func(r RateChange) bool { return r.Direction == Worse }
	regressed := slices.DeleteFunc(slices.Clone(pairings), func(p *pairing) bool { return !slices.ContainsFunc(p.Rates, isWorse) })
	if len(regressed) == 0 {
		return nil
	}
	again := &join{sides: j.sides, kind: j.kind, withPlaces: true}
	totals := make([]placeTotals, len(regressed))
	for i, p := range regressed {
		again.arms[baseSide], again.arms[nextSide] = append(again.arms[baseSide], p.Base), append(again.arms[nextSide], p.New)
		totals[i].places = map[place]*placeSums{}
	}
	for pair, err := range again.pairs(ctx) {
		for i := 0; err == nil && i < len(totals); i++ {
			err = again.addPaired(ctx, pair, [2]int{i, i}, totals[i].add)
		}
		if err != nil {
			return err
		}
	}
	for i, p := range regressed {
		for r, change := range p.Rates {
			if isWorse(change) {
				p.Rates[r].Culprits = totals[i].culprits(change.Rate)
			}
		}
	}
	return nil
}

type place struct{ tool, field string }

// placeTotals sums the paired cases of two arms by tool and field; see Culprit.
type placeTotals struct {
	places map[place]*placeSums
	cases  int
}

// placeSums are the counts of a tool or a field, on the base and on the new side.
type placeSums struct {
	calls [2]metrics.RateCounts
	// cases is indexed like metrics.DecidingOrder, and sums the cases that involved the place.
	cases []CaseRate
	// lastCase is the number of the last case in cases, so that none is added twice.
	lastCase int
}

func (t *placeTotals) add(_ CaseID, base, next *metrics.CaseCounts) {
	t.cases++
	for side, places := range [2][]metrics.PlaceCounts{base.Places, next.Places} {
		for i := range places {
			counts := &places[i]
			at := place{counts.Tool, counts.Field}
			sums := t.places[at]
			if sums == nil {
				sums = &placeSums{cases: make([]CaseRate, len(metrics.DecidingOrder))}
				t.places[at] = sums
			}
			sums.calls[side].Add(&counts.RateCounts)
			failsNow := side == nextSide && (counts.Validity.K < counts.Validity.N || counts.Correction.N > 0)
			if (at.field == "" || failsNow) && sums.lastCase != t.cases {
				sums.lastCase = t.cases
				for r, rate := range metrics.DecidingOrder {
					sums.cases[r].Base.Add(rate.InCase(base))
					sums.cases[r].New.Add(rate.InCase(next))
				}
			}
		}
	}
}

func (t *placeTotals) culprits(rate metrics.Measure) []Culprit {
	var found []Culprit
	worsening := func(c Culprit) int { return CaseRate{rate, c.Base, c.New}.worsening() }
	i := slices.Index(metrics.DecidingOrder, rate)
	for at, sums := range t.places {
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
