package metrics

import "math"

// zPower is the normal quantile of 80% power.
const zPower = 0.8416212335729143

// Detectable is the least change that a one-sided test at that level finds four
// times in five. It takes the noise seen between the sides, and adds that of the
// change which is hardest to see: one that flips whole cases and spares the rest.
// Both sides must have a rate. Above 1, no change is large enough.
func (p *Paired) Detectable(level float64) float64 {
	// Cases of unequal size count for fewer.
	cases := math.Pow(float64(p.base.N+p.next.N), 2) / float64(p.base.NN+p.next.NN+2*p.nn)
	z, noise := math.Sqrt2*math.Erfcinv(2*level), p.variance()
	// The iteration contracts to δ = z·(spread under the test) + zPower·(true spread).
	change := 1.0
	for range 20 {
		change = z*math.Sqrt(noise+change/cases) + zPower*math.Sqrt(noise+change*max(0, 1-change)/cases)
	}
	// However quiet the runs, the test needs enough cases to move.
	return max(change, float64(LeastMoved(level))/cases)
}

// LeastMoved is how many cases must move for a sign-flip test to reach a level.
func LeastMoved(level float64) int { return int(math.Ceil(-math.Log2(level))) }

// CasesToShow is how many cases like these a one-sided test at that level needs
// to find a change of that size four times in five. seen is the part of the change
// that the two sides already show; the rest is taken to flip whole cases, as in
// Detectable. Both sides must have a rate.
func (p *Paired) CasesToShow(change, seen, level float64) int {
	noise, unseen := p.variance()*float64(p.cases), change-seen
	z := math.Sqrt2 * math.Erfcinv(2*level)
	spread := z*math.Sqrt(noise+seen*seen+unseen) + zPower*math.Sqrt(noise+unseen*(1-unseen))
	return int(math.Ceil(max(spread*spread/(change*change), float64(LeastMoved(level))/change)))
}
