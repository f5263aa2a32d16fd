package gate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	gt "toolmend/internal/gate/gatetest"
	"toolmend/internal/record"
)

// BenchmarkDecide includes making up the trials.
func BenchmarkDecide(b *testing.B) {
	for _, cases := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(cases, " cases"), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				simulation{cases: cases, repeats: 3, arms: 1}.night(random)
			}
		})
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, cases := range []int{200, 5000} {
		b.Run(fmt.Sprint(cases, " cases"), func(b *testing.B) {
			random, scripts := rand.New(rand.NewPCG(1, 2)), []string{gt.Right, gt.Right, gt.Heals, gt.Wrong, gt.Silent}
			st, run := gt.Night{
				Run: record.Run{Models: gt.Models("a", "b")}, Cases: gt.Cases(cases, gt.Expects),
				Script: func(int, record.TrialKey) string { return scripts[random.IntN(len(scripts))] },
			}.Store(b)
			side := Side{st, run}
			for b.Loop() {
				if _, err := Compare(b.Context(), Row{side, Arm{Model: "a", Policy: "feedback"}}, Row{side, Arm{Model: "b", Policy: "feedback"}}, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
