package store

import "toolmend/internal/metrics"

// format1Slots lists the rates that format 1 stored for each level, in order.
// Its layouts are otherwise those of today, without rightSplit.
var format1Slots = map[metrics.Level][]int{
	metrics.OfResult: {0, 2, 1, 5, 3, 6, 4},
	metrics.OfTool:   {0, 2, 1, 7, 8},
	metrics.OfField:  {0, 2, 1},
}

func (c *codec) format1Counts(counts *metrics.RateCounts, level metrics.Level) {
	for _, slot := range format1Slots[level] {
		c.count(counts.At(slot))
	}
	counts.InferFailed()
}

func (c *codec) format1Sums(sums *metrics.RateSums, level metrics.Level) {
	for _, slot := range format1Slots[level] {
		c.sums(&sums[slot])
	}
	// This is exact where every call is live, as in production. The totals of
	// runs are summed again by recountRun.
	valid := *sums.Of(metrics.Validity)
	*sums.Of(metrics.Failed) = metrics.Sums{
		K: valid.N - valid.K, N: valid.N, Cases: valid.Cases,
		KK: valid.NN - 2*valid.KN + valid.KK, KN: valid.NN - valid.KN, NN: valid.NN,
	}
}
