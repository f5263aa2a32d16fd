package metrics

import "math"

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// Rate is K out of N with a 95% interval. A nil *Rate is an absent one.
type Rate struct {
	K    int     `json:"k"`
	N    int     `json:"n"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Value is K/N, or NaN for an absent rate, which is neither 0 nor 1.
func (r *Rate) Value() float64 {
	if r == nil {
		return math.NaN()
	}
	return float64(r.K) / float64(r.N)
}

// Rate takes the observations to be independent. It is nil if there are none.
func (c Count) Rate() *Rate { return wilson(c.K, c.N, float64(c.N)) }

// Sums are all that a rate clustered by case needs to know of its cases.
// Those of two sets of cases add up.
type Sums struct {
	K, N int
	// Cases counts those with at least one observation.
	Cases int
	// KK, KN and NN are the sums of k², k·n and n² over the cases.
	KK, KN, NN int
}

// AddCase counts the observations of one case, over all its repeats.
func (s *Sums) AddCase(c Count) { s.addCase(c, 1) }

// addCase adds a case with sign 1, and takes it out with sign -1.
func (s *Sums) addCase(c Count, sign int) {
	if c.N > 0 {
		k, n := sign*c.K, sign*c.N
		s.Merge(Sums{K: k, N: n, Cases: sign, KK: k * c.K, KN: k * c.N, NN: n * c.N})
	}
}

// Merge adds the sums of other cases.
func (s *Sums) Merge(other Sums) {
	s.K += other.K
	s.N += other.N
	s.Cases += other.Cases
	s.KK += other.KK
	s.KN += other.KN
	s.NN += other.NN
}

// EffectiveN is N divided by the design effect: the number of independent
// observations that would be as informative.
//
// The design effect is the ratio estimator's variance over cases,
// Σ(k - p·n)²/N², divided by the binomial p(1-p)/N. Neither has a small-sample
// factor, so one observation a case gives exactly 1, and r identical repeats
// of each give exactly r.
func (s Sums) EffectiveN() float64 {
	if s.K == 0 || s.K == s.N || s.Cases == 1 {
		return float64(s.Cases)
	}
	if s.Cases == s.N {
		return float64(s.N)
	}
	n := float64(s.N)
	p := float64(s.K) / n
	sumOfSquares := float64(s.KK) - 2*p*float64(s.KN) + p*p*float64(s.NN)
	return n / max(1, sumOfSquares/(n*p*(1-p)))
}

// Rate has a Wilson interval at the effective n. It is nil if N is 0.
func (s Sums) Rate() *Rate { return wilson(s.K, s.N, s.EffectiveN()) }

func wilson(k, n int, effective float64) *Rate {
	if n == 0 {
		return nil
	}
	p := float64(k) / float64(n)
	z2OverN := z95 * z95 / effective
	centre := (p + z2OverN/2) / (1 + z2OverN)
	radius := math.Sqrt(z2OverN*p*(1-p)+z2OverN*z2OverN/4) / (1 + z2OverN)
	rate := &Rate{K: k, N: n, Low: centre - radius, High: centre + radius}
	// At the extremes the bound is exactly 0 or 1, which floating point would miss.
	if k == 0 {
		rate.Low = 0
	}
	if k == n {
		rate.High = 1
	}
	return rate
}
