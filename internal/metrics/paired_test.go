package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// The reference values in this file are those of SciPy 1.17.1 and statsmodels 0.15.0.

func agrees(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

func signed(size, up, down int) []int {
	return slices.Concat(slices.Repeat([]int{size}, up), slices.Repeat([]int{-size}, down))
}

// largeRun has 100,000 cases that moved by one, two or three repeats.
func largeRun() []int {
	return slices.Concat(signed(1, 29800, 30200), signed(2, 14950, 15050), signed(3, 4980, 5020))
}

func TestSignFlipAgreesWithSciPy(t *testing.T) {
	for name, c := range map[string]struct {
		scores        []int
		lower, higher float64
	}{
		// permutation_test((scores,), np.sum, permutation_type="samples", n_resamples=np.inf)
		"fall": {[]int{-1, -2, 1, -3, -1, -1, 2, -2, -3, 1, -1, -2}, 0.040283203125, 0.982421875},
		"rise": {[]int{3, -1, 2, 2, 1, 1, -2, 3, 3, 1, 2, -1, 1, 2, 1}, 0.996734619140625, 0.00848388671875},
		// binomtest(up, up+down), which is McNemar's exact test
		"one repeat":    {signed(1, 9, 25), 0.004520592745393515, 0.99853247217834},
		"common factor": {append(signed(1200, 9, 25), 0, 0), 0.004520592745393515, 0.99853247217834},
		"100,000 cases": {signed(1, 49700, 50300), 0.029098676555095182, 0.9713183964058865},
		"identical":     {[]int{0, 0, 0}, 1, 1},
		"all fell":      {signed(3, 0, 5000), MinP, 1},
	} {
		lower, higher := SignFlip(c.scores)
		agrees(t, name+": lower", lower, c.lower, 1e-10)
		agrees(t, name+": higher", higher, c.higher, 1e-10)
	}
	// fftconvolve of the three binom.pmf
	lower, _ := SignFlip(largeRun())
	agrees(t, "100,000 cases of three sizes", lower, 0.08322291811527717, 1e-10)
}

func pairedOf(cases [][4]int) *Paired {
	var paired Paired
	for _, c := range cases {
		paired.Add(Count{c[0], c[1]}, Count{c[2], c[3]})
	}
	return &paired
}

func TestRatioAgreesWithSciPyAndStatsmodels(t *testing.T) {
	paired := pairedOf([][4]int{
		{3, 3, 1, 4}, {2, 2, 2, 2}, {0, 0, 0, 3}, {4, 5, 2, 6}, {1, 1, 0, 0}, {2, 3, 3, 3},
		{5, 5, 1, 2}, {1, 2, 1, 5}, {0, 1, 0, 1}, {3, 4, 0, 2}, {2, 2, 3, 4}, {0, 0, 1, 1},
	})
	d, _ := paired.Difference()
	// permutation_test of the difference in Σ(k - p·n), swapping the sides of each case
	agrees(t, "p of a fall", d.PLower, 0.01171875, 1e-12)
	agrees(t, "p of a rise", d.PHigher, 0.990234375, 1e-12)
	// OLS(success ~ side).fit(cov_type="cluster", groups=case, use_correction=False)
	agrees(t, "change", d.Change, -0.39718614718614725, 1e-12)
	agrees(t, "standard error", math.Sqrt(paired.variance()), 0.1046319242174714, 1e-12)
}

func TestHolmAgreesWithStatsmodels(t *testing.T) {
	want := []float64{0.05, 0.12, 0.12, 0.03, 0.5, 0.12}
	for i, got := range Holm([]float64{0.01, 0.04, 0.03, 0.005, 0.5, 0.04}) {
		agrees(t, "corrected p", got, want[i], 1e-12)
	}
}

func TestIntervalIsBonettPriceForOneRepeat(t *testing.T) {
	// Of 98 cases 3 rose and 11 fell: with one more of each, 4% and 12% of 100.
	d, _ := pairedOf(slices.Concat(
		slices.Repeat([][4]int{{0, 1, 1, 1}}, 3), slices.Repeat([][4]int{{1, 1, 0, 1}}, 11), slices.Repeat([][4]int{{1, 1, 1, 1}}, 84),
	)).Difference()
	radius := z95 * math.Sqrt((0.04+0.12-0.08*0.08)/100)
	agrees(t, "low", d.Low, -0.08-radius, 1e-12)
	agrees(t, "high", d.High, -0.08+radius, 1e-12)
}

func TestIdenticalSidesDoNotDifferButStayUncertain(t *testing.T) {
	d, _ := pairedOf(slices.Repeat([][4]int{{3, 3, 3, 3}, {0, 3, 0, 3}}, 10)).Difference()
	if d.Change != 0 || d.PLower != 1 || d.PHigher != 1 || d.Separated() || d.Low > -0.1 || d.High < 0.1 {
		t.Errorf("got %+v", d)
	}
	if _, both := pairedOf([][4]int{{1, 2, 0, 0}}).Difference(); both {
		t.Error("a side without a rate was compared")
	}
}

// Every size of score must be rounded without a look at its sign, or the test is not exact.
func TestRoundingIsBlindToSignsAndKeepsTheSum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes, scores := make([]int, 5000), make([]int, 5000)
	for i := range sizes {
		sizes[i] = []int{997, 1201, 13, 2198}[random.IntN(4)]
		scores[i] = sizes[i] * (1 - 2*random.IntN(2))
	}
	rounded, sums, exact := toSmallIntegers(sizes), map[int]float64{}, map[int]float64{}
	for i, score := range toSmallIntegers(scores) {
		if score != rounded[i]*scores[i]/sizes[i] {
			t.Fatalf("score %d became %d, but its size became %d", scores[i], score, rounded[i])
		}
		sums[sizes[i]] += float64(rounded[i])
		exact[sizes[i]] += float64(sizes[i])
	}
	for size := range sums {
		agrees(t, "scale of a size, against that of the largest", sums[size]/exact[size]/(sums[2198]/exact[2198]), 1, 0.02)
	}
}

func TestDetectableIsDetectedFourTimesInFive(t *testing.T) {
	const cases, level, nights = 300, 0.01, 1000
	drop := pairedOf(slices.Repeat([][4]int{{1, 1, 1, 1}}, cases)).Detectable(level)
	random, found := rand.New(rand.NewPCG(3, 4)), 0
	for range nights {
		var paired Paired
		for range cases {
			var next Count
			next.Observe(random.Float64() >= drop)
			paired.Add(Count{1, 1}, next)
		}
		if d, _ := paired.Difference(); d.PLower <= level {
			found++
		}
	}
	agrees(t, "power", float64(found)/nights, 0.85, 0.07)
}

func BenchmarkSignFlip(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	ratios := make([]int, 100_000)
	for i := range ratios {
		ratios[i] = 600_011*(random.IntN(7)-3) - 480_007*(random.IntN(7)-3)
	}
	for name, scores := range map[string][]int{"trials": largeRun(), "ratios": ratios} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				SignFlip(scores)
			}
		})
	}
}
