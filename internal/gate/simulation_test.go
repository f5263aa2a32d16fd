package gate

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"toolmend/internal/config"
	"toolmend/internal/metrics"
)

var nights = flag.Int("nights", 0, "nights to simulate for each scenario, in place of its own few")

// simulation describes pairs of nights. Each case has its own chance of being
// right, drawn from Beta(0.8, 0.2): the mean is 80%, and two repeats of a case
// correlate at 1/(0.8+0.2+1) = 0.5.
type simulation struct {
	nights, cases, repeats, arms int
	// redraw gives each night's cases new chances, as if pairing told nothing.
	redraw bool
	// decay turns a case's chance into that of the first arm on the second night.
	decay func(random *rand.Rand, chance float64) float64
}

// difficulty draws by Jöhnk's method.
func difficulty(random *rand.Rand) float64 {
	for {
		u, v := random.Float64(), random.Float64()
		x, y := u*math.Sqrt(math.Sqrt(u)), v*v*v*v*v // u^(1/0.8) and v^(1/0.2)
		if x+y <= 1 {
			return x / (x + y)
		}
	}
}

// play makes up the trials of a case, with every rate in motion: a sixth of the
// cases expect a question, and a reply has one or two calls, or none.
func (s simulation) play(random *rand.Rand, index int, chance float64) *metrics.CaseCounts {
	t := &metrics.CaseCounts{Trials: s.repeats}
	for range s.repeats {
		right := random.Float64() < chance
		t.Right.Observe(right)
		asks, silent := index%6 == 0, !right && random.Float64() < 0.2
		if asks {
			t.Invented.Observe(!right && !silent)
		} else {
			t.Missed.Observe(silent)
		}
		if silent || asks && right {
			continue
		}
		healed, gaveUp := right || random.Float64() < 0.3, random.Float64() < 0.3
		for range 1 + random.IntN(2) {
			failed := random.Float64() > 0.3+chance/2
			t.Validity.Observe(!failed)
			t.Fallback.Observe(failed && !healed && !gaveUp)
			t.Dropped.Observe(failed && !healed && gaveUp)
			if failed && !asks {
				t.Correction.Observe(healed)
			}
		}
	}
	return t
}

// night puts one pair of nights through the code that Judge uses.
func (s simulation) night(random *rand.Rand) Verdict {
	var pairings []*pairing
	for arm := range s.arms {
		name := Arm{Model: fmt.Sprint("model ", arm)}
		p := newPairing(name, name)
		for i := range s.cases {
			before := difficulty(random)
			after := before
			if s.redraw {
				after = difficulty(random)
			}
			if arm == 0 && s.decay != nil {
				after = s.decay(random, after)
			}
			p.add(CaseID{}, s.play(random, i, before), s.play(random, i, after))
		}
		pairings = append(pairings, p)
	}
	decide(pairings, config.DefaultAlpha)
	verdict := Verdict{Baseline: &Baseline{}}
	for _, p := range pairings {
		verdict.Comparisons = append(verdict.Comparisons, p.Comparison)
	}
	verdict.conclude(nil)
	return verdict
}

// run gives the shares of nights that failed the gate, and that did so for the first arm's right rate.
func (s simulation) run(t *testing.T, name string) (failed, forRight float64) {
	t.Helper()
	random := rand.New(rand.NewPCG(2026, 1))
	s.nights = cmp.Or(*nights, s.nights)
	var base, next metrics.Count
	detectable := map[metrics.Measure]float64{}
	for range s.nights {
		verdict := s.night(random)
		if verdict.Status == Fail {
			failed++
		}
		right := verdict.Comparisons[0].Rate(metrics.Right)
		if right.Direction == Worse {
			forRight++
		}
		base.Add(right.Base)
		next.Add(right.New)
		for _, r := range verdict.Comparisons[0].Rates {
			if r.Detectable != nil {
				detectable[r.Rate] += 100 * *r.Detectable / float64(s.nights)
			}
		}
	}
	failed, forRight = failed/float64(s.nights), forRight/float64(s.nights)
	t.Logf("%s: right %s → %s; failed on %.1f%% of %d nights, for the right rate on %.1f%%; mean detectable: right %.0f, correction %.0f, invented %.0f",
		name, Percent(base), Percent(next), 100*failed, s.nights, 100*forRight, detectable[metrics.Right], detectable[metrics.Correction], detectable[metrics.Invented])
	return failed, forRight
}

func TestFalseAlarmsStayUnderFivePercent(t *testing.T) {
	for name, s := range map[string]simulation{
		"200 cases × 3":           {nights: 1500, cases: 200, repeats: 3, arms: 1},
		"2 models × 3 policies":   {nights: 300, cases: 200, repeats: 3, arms: 6},
		"40 cases × 1":            {nights: 1000, cases: 40, repeats: 1, arms: 1},
		"new chances every night": {nights: 400, cases: 200, repeats: 3, arms: 1, redraw: true},
	} {
		if failed, _ := s.run(t, name); failed > 0.05 {
			t.Errorf("%s: false alarms on %.1f%% of nights", name, 100*failed)
		}
	}
}

func TestATenPointDropIsCaught(t *testing.T) {
	everyCase := func(_ *rand.Rand, chance float64) float64 { return chance * 7 / 8 }
	wholeCases := func(random *rand.Rand, chance float64) float64 {
		if random.IntN(8) == 0 {
			return 0
		}
		return chance
	}
	for name, c := range map[string]struct {
		simulation
		least float64
	}{
		"every case a little":        {simulation{nights: 200, arms: 1, decay: everyCase}, 0.9},
		"one case in eight entirely": {simulation{nights: 400, arms: 1, decay: wholeCases}, 0.9},
		"every case, one arm of six": {simulation{nights: 80, arms: 6, decay: everyCase}, 0.9},
		// These two are harder than the gate's target, and mark its limits.
		"whole cases, one arm of six": {simulation{nights: 40, arms: 6, decay: wholeCases}, 0.7},
		"new chances every night":     {simulation{nights: 100, arms: 1, decay: everyCase, redraw: true}, 0.5},
	} {
		c.cases, c.repeats = 200, 3
		if _, caught := c.run(t, name); caught < c.least {
			t.Errorf("%s: caught on %.1f%% of nights", name, 100*caught)
		}
	}
}
