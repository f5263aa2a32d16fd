package metrics

import "math"

// Paired gathers one rate on two sides, case by case. The zero value has no cases.
type Paired struct {
	base, next Sums
	cases      int
	// The sums over the cases of a count of the base times one of the new side.
	kk, kn, nk, nn int
	// changes holds new minus base for each case in which they differ.
	changes []Count
}

// Add counts one case, given the sum of its repeats on each side. A side may
// have no observation, as when a model makes no call.
func (p *Paired) Add(base, next Count) {
	if base.N+next.N == 0 {
		return
	}
	p.cases++
	p.base.AddCase(base)
	p.next.AddCase(next)
	p.kk += base.K * next.K
	p.kn += base.K * next.N
	p.nk += base.N * next.K
	p.nn += base.N * next.N
	if base != next {
		p.changes = append(p.changes, Count{K: next.K - base.K, N: next.N - base.N})
	}
}

// Difference is how a rate moved between two sides, over the same cases.
type Difference struct {
	Base Count `json:"base"`
	New  Count `json:"new"`
	// Cases counts those with an observation on either side, and Moved those
	// that weigh on the test.
	Cases int `json:"cases"`
	Moved int `json:"moved"`
	// Change is the new rate minus the base's, with its 95% interval.
	Change float64 `json:"change"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// PLower and PHigher are the one-sided p-values of a fall and of a rise.
	PLower  float64 `json:"p_lower"`
	PHigher float64 `json:"p_higher"`
}

// Separated reports whether the sides differ, by a two-sided test at 5%.
func (d Difference) Separated() bool { return min(d.PLower, d.PHigher) <= 0.025 }

// Difference tests the change. It is false if either side has no rate.
//
// A case scores Δk - p·Δn, where p is the rate of both sides together. The
// scores sum to a multiple of the change in the rate, so a case that makes more
// or fewer calls weighs what it does in the rate itself. Swapping a case's sides
// leaves p alone and negates its score, so the sign-flip test of the scores is exact.
func (p *Paired) Difference() (Difference, bool) {
	if p.base.N == 0 || p.next.N == 0 {
		return Difference{}, false
	}
	d := Difference{Base: Count{p.base.K, p.base.N}, New: Count{p.next.K, p.next.N}, Cases: p.cases, Change: p.change()}
	k, n := p.base.K+p.next.K, p.base.N+p.next.N
	scores := make([]int, 0, len(p.changes))
	for _, change := range p.changes {
		if score := n*change.K - k*change.N; score != 0 {
			scores = append(scores, score)
		}
	}
	d.Moved = len(scores)
	d.PLower, d.PHigher = SignFlip(scores)

	// Bonett and Price add one case that rose and one that fell, so that runs
	// which happen to agree still have an interval.
	m := float64(p.cases)
	centre := d.Change * m / (m + 2)
	meanSquare := (m*m*p.variance() + m*d.Change*d.Change + 2) / (m + 2)
	radius := z95 * math.Sqrt((meanSquare-centre*centre)/(m+2))
	d.Low, d.High = max(-1, min(centre-radius, d.Change)), min(1, max(centre+radius, d.Change))
	return d, true
}

func (s Sums) share() float64 { return float64(s.K) / float64(s.N) }

func (p *Paired) change() float64 { return p.next.share() - p.base.share() }

// variance is that of the change, clustered by case: Σ(e₁/N₁ - e₀/N₀)², where
// e = k - p·n at each side's own rate.
func (p *Paired) variance() float64 {
	own := func(s Sums) float64 {
		rate, n := s.share(), float64(s.N)
		return (float64(s.KK) - 2*rate*float64(s.KN) + rate*rate*float64(s.NN)) / (n * n)
	}
	before, after := p.base.share(), p.next.share()
	shared := float64(p.kk) - after*float64(p.kn) - before*float64(p.nk) + before*after*float64(p.nn)
	return max(0, own(p.base)+own(p.next)-2*shared/(float64(p.base.N)*float64(p.next.N)))
}
