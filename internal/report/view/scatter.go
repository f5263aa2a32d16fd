package view

import (
	"math"
	"slices"

	"toolmend/internal/metrics"
)

// costPoint places one result. Its coordinates are shares of the plot, from the top left.
type costPoint struct {
	result metrics.Result
	x, y   float64
	label  label
}

// label is the room that a point's name takes, from left to right, centred on y.
type label struct {
	text           string
	left, right, y float64
}

const (
	costTicks = 4
	// A letter is taken to cover this much of the plot.
	letterWidth, labelHeight = 0.02, 0.065
	labelGap                 = 0.02
)

func (l label) covers(left, right, y float64) bool {
	return left < l.right && right > l.left && math.Abs(y-l.y) < labelHeight
}

// labelEnd is the end of the label that is nearest to the point, and how its text is anchored there.
func (p costPoint) labelEnd() (x float64, anchor string) {
	if p.label.left < p.x {
		return p.label.right, "end"
	}
	return p.label.left, "start"
}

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
	for i := range points {
		points[i].x = *points[i].result.TokensPerTrial / float64(tick*costTicks)
	}
	for i := range points {
		points[i].label = freeLabel(points[i], points)
	}
	return points, tick
}

// freeLabel finds the nearest place beside a point that covers no point and no other label.
func freeLabel(p costPoint, points []costPoint) label {
	text := ClipName(p.result.Policy, 20)
	width := letterWidth * float64(len([]rune(text)))
	for away := 0.0; away < 1; away += labelHeight / 2 {
		for _, y := range []float64{p.y - away, p.y + away} {
			for _, left := range []float64{p.x + labelGap, p.x - labelGap - width} {
				l := label{text, left, left + width, y}
				taken := slices.ContainsFunc(points, func(other costPoint) bool {
					return l.covers(other.x-labelGap/2, other.x+labelGap/2, other.y) || l.covers(other.label.left, other.label.right, other.label.y)
				})
				if !taken && l.left >= 0 && l.right <= 1.05 && y >= 0 && y <= 1 {
					return l
				}
			}
		}
	}
	return label{text, p.x + labelGap, p.x + labelGap + width, p.y}
}
