package view

import (
	"cmp"
	"math"
	"slices"

	"toolmend/internal/metrics"
)

// costPoint places one result. Its coordinates are shares of the plot, from the top left.
type costPoint struct {
	result         metrics.Result
	x, y           float64
	labelX, labelY float64
}

const (
	costTicks = 4
	// A label is taken to cover this much of the plot.
	labelWidth, labelHeight = 0.2, 0.065
	labelGap                = 0.03
)

// costPoints places the results that have a right rate, and returns the tokens
// between two ticks of the axis.
func (b Board) costPoints() (points []costPoint, tick int) {
	most := 0.0
	for _, result := range b.Results {
		if result.Right != nil && result.TokensPerTrial != nil {
			points = append(points, costPoint{result: result, y: 1 - result.Right.Value()})
			most = max(most, *result.TokensPerTrial)
		}
	}
	// The last fifth is kept free for labels.
	step := max(most*1.25/costTicks, 1)
	unit := math.Pow(10, math.Floor(math.Log10(step)))
	tick = int(math.Ceil(step/unit) * unit)

	// From the bottom up, each label moves above those that it would cover.
	slices.SortStableFunc(points, func(a, b costPoint) int { return cmp.Compare(b.y, a.y) })
	for i := range points {
		point := &points[i]
		point.x = *point.result.TokensPerTrial / float64(tick*costTicks)
		point.labelY = point.y
		for _, below := range points[:i] {
			if math.Abs(below.x-point.x) < labelWidth {
				point.labelY = min(point.labelY, below.labelY-labelHeight)
			}
		}
	}
	// Labels that were pushed out of the top come back down.
	for i := len(points) - 1; i >= 0; i-- {
		point := &points[i]
		point.labelY = max(point.labelY, 0)
		for _, above := range points[i+1:] {
			if math.Abs(above.x-point.x) < labelWidth {
				point.labelY = max(point.labelY, above.labelY+labelHeight)
			}
		}
	}
	// A label moves to the right until it covers no point.
	byX := slices.SortedFunc(slices.Values(points), func(a, b costPoint) int { return cmp.Compare(a.x, b.x) })
	for i := range points {
		point := &points[i]
		point.labelX = point.x + labelGap
		for _, other := range byX {
			if other.x > point.labelX-labelGap && other.x < point.labelX+labelWidth && math.Abs(other.y-point.labelY) < 2*labelHeight {
				point.labelX = other.x + labelGap
			}
		}
	}
	return points, tick
}
