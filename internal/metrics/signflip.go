package metrics

import (
	"maps"
	"math"
	"slices"
)

const (
	// negligible is the chance below which the tails of a distribution are cut off.
	negligible = 1e-26
	// MinP is the smallest p-value that is reported.
	MinP = 1e-15
	// The work grows with the standard deviation of the sum, in steps of the scores'
	// common divisor. Above maxSpread the scores are rounded to larger steps, of
	// which a typical score still spans at least minSteps.
	maxSpread = 200
	minSteps  = 4
	// fineSteps adds more steps where there are few scores, since each then matters more.
	fineSteps = 4000
)

// SignFlip gives the chances that the sum of the scores would be as low, and as
// high, if each had drawn its sign by a coin. It counts every way that the signs
// can fall, and draws no random number.
func SignFlip(scores []int) (lower, higher float64) {
	sizes, positive := map[int]int{}, 0
	for _, score := range toSmallIntegers(scores) {
		if score != 0 {
			sizes[max(score, -score)]++
			positive += max(score, 0)
		}
	}
	// The sum is high exactly when that of the positive scores is.
	sum := distribution{chances: []float64{1}}
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		sum = sum.plus(size, binomial(sizes[size]))
	}
	for i, chance := range sum.chances {
		if sum.first+i <= positive {
			lower += chance
		}
		if sum.first+i >= positive {
			higher += chance
		}
	}
	return min(max(lower, MinP), 1), min(max(higher, MinP), 1)
}

// toSmallIntegers rescales scores to small whole numbers. Counts of trials are that
// already. The scores of a ratio are rounded, and each carries its remainder on
// to the next of its size, so that rounding adds no bias. No sign is looked at,
// so the test of the rounded scores holds its level exactly too.
func toSmallIntegers(scores []int) []int {
	divisor, squares := 0, 0.0
	for _, score := range scores {
		for rest := max(score, -score); rest != 0; {
			divisor, rest = rest, divisor%rest
		}
		squares += float64(score) * float64(score)
	}
	if divisor == 0 {
		return nil
	}
	step, count := float64(divisor), float64(len(scores))
	if math.Sqrt(squares)/2 > maxSpread*step {
		step = max(step, math.Sqrt(squares/count)/(minSteps+fineSteps/math.Pow(count, 1.5)))
	}

	rounded := make([]int, len(scores))
	carried := map[int]float64{}
	for i, score := range scores {
		size := max(score, -score)
		exact := float64(size)/step + carried[size]
		rounded[i] = int(math.Floor(exact + 0.5))
		carried[size] = exact - float64(rounded[i])
		if score < 0 {
			rounded[i] = -rounded[i]
		}
	}
	return rounded
}

// distribution holds the chances of first, first+1 and so on.
type distribution struct {
	first   int
	chances []float64
}

// binomial is the distribution of the heads in n tosses of a fair coin.
func binomial(n int) distribution {
	// Binomial coefficients are built outwards from the largest, so none overflows.
	chances := make([]float64, n+1)
	for k, ways := n/2, 1.0; k >= 0 && ways > negligible; k-- {
		chances[k], chances[n-k] = ways, ways
		ways *= float64(k) / float64(n-k+1)
	}
	total := 0.0
	for _, ways := range chances {
		total += ways
	}
	for k := range chances {
		chances[k] /= total
	}
	return distribution{chances: chances}.trimmed()
}

// plus is the distribution of d + size·other.
func (d distribution) plus(size int, other distribution) distribution {
	sum := distribution{d.first + size*other.first, make([]float64, len(d.chances)+size*(len(other.chances)-1))}
	for j, weight := range other.chances {
		into := sum.chances[j*size:][:len(d.chances)]
		for i, chance := range d.chances {
			into[i] += weight * chance
		}
	}
	return sum.trimmed()
}

// trimmed cuts the negligible tails. Every distribution here is symmetric, so both are equally long.
func (d distribution) trimmed() distribution {
	cut := slices.IndexFunc(d.chances, func(chance float64) bool { return chance > negligible })
	return distribution{d.first + cut, d.chances[cut : len(d.chances)-cut]}
}
