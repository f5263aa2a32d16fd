package metrics

import (
	"cmp"
	"slices"
)

// Holm corrects p-values for their number, whatever their dependence.
func Holm(values []float64) []float64 {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	corrected := make([]float64, len(values))
	floor := 0.0
	for rank, i := range order {
		floor = max(floor, min(1, values[i]*float64(len(values)-rank)))
		corrected[i] = floor
	}
	return corrected
}
