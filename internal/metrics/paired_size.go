package metrics

import "math"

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
