package metrics

// RateSums holds the sums behind each rate, by slot.
type RateSums [Slots]Sums

// Of points at the sums of one rate.
func (s *RateSums) Of(m Measure) *Sums { return &s[m.Info().Slot] }

func (s *RateSums) addCase(c *RateCounts, sign int) {
	for slot := range s {
		if count := c.At(slot); count != nil {
			s[slot].addCase(*count, sign)
		}
	}
}

// Merge adds the sums of other cases.
func (s *RateSums) Merge(other *RateSums) {
	for slot := range s {
		s[slot].Merge(other[slot])
	}
}

// Rates gives the sums their intervals.
func (s *RateSums) Rates() (h Headline) {
	for slot, info := range bySlot {
		if info.rate != nil {
			*info.rate(&h) = s[slot].Rate()
		}
	}
	return h
}

// ToolTotals are one tool's share of Totals.
type ToolTotals struct {
	RateSums
	Recoveries map[string]int
	Fields     map[string]RateSums
}

func (t *ToolTotals) addCase(tool *ToolTally, sign int) {
	t.RateSums.addCase(&tool.RateCounts, sign)
	addCounts(&t.Recoveries, tool.Recoveries, sign)
	for field, counts := range tool.Fields {
		sums := t.Fields[field]
		sums.addCase(&counts, sign)
		setOrDelete(&t.Fields, field, sums)
	}
}

// Merge adds the totals of other cases.
func (t *ToolTotals) Merge(other ToolTotals) {
	t.RateSums.Merge(&other.RateSums)
	addCounts(&t.Recoveries, other.Recoveries, 1)
	for field, more := range other.Fields {
		sums := t.Fields[field]
		sums.Merge(&more)
		setOrDelete(&t.Fields, field, sums)
	}
}

// RetryTotals are the yield and the cost of the n-th retries.
type RetryTotals struct {
	Healed Sums
	Cost   Cost
}

// Totals are the sums over the cases of one model and policy in one run. The
// zero value has no cases.
type Totals struct {
	RateSums
	Cases, Trials, PolicyOnly       int
	Outcomes, Grades, Flags, Losses map[string]int
	RightByOutcome                  map[string]Count
	Cost, EscalationCost            Cost
	// Passes counts the cases by how many of their graded repeats were right.
	Passes  map[Count]int
	Retries []RetryTotals
	Tools   map[string]*ToolTotals
}

// AddCase counts one case, given the sum of its repeats.
func (t *Totals) AddCase(tally Tally) { t.addCase(tally, 1) }

// ReplaceCase updates a case that has gained a repeat. On zero Totals it gives
// the change alone, which Merge can apply later.
func (t *Totals) ReplaceCase(old, updated Tally) {
	t.addCase(old, -1)
	t.addCase(updated, 1)
}

func (t *Totals) addCase(tally Tally, sign int) {
	if tally.Trials > 0 {
		t.Cases += sign
	}
	t.Trials += sign * tally.Trials
	t.PolicyOnly += sign * tally.PolicyOnly
	t.RateSums.addCase(&tally.RateCounts, sign)
	addCounts(&t.Outcomes, tally.Outcomes, sign)
	addCounts(&t.Grades, tally.Grades, sign)
	addCounts(&t.Flags, tally.Flags, sign)
	addCounts(&t.Losses, tally.Losses, sign)
	addShares(&t.RightByOutcome, tally.RightByOutcome, sign)
	t.Cost.addSigned(tally.Cost, sign)
	t.EscalationCost.addSigned(tally.EscalationCost, sign)
	if tally.Right.N > 0 {
		setOrDelete(&t.Passes, tally.Right, t.Passes[tally.Right]+sign)
	}
	for i, retry := range tally.Retries {
		sum := growTo(&t.Retries, i)
		sum.Healed.addCase(retry.Healed, sign)
		sum.Cost.addSigned(retry.Cost, sign)
	}
	for name, tool := range tally.Tools {
		getOrCreate(&t.Tools, name).addCase(tool, sign)
	}
}

// Merge adds the totals of other cases, and shares no memory with them.
func (t *Totals) Merge(other Totals) {
	t.RateSums.Merge(&other.RateSums)
	t.Cases += other.Cases
	t.Trials += other.Trials
	t.PolicyOnly += other.PolicyOnly
	addCounts(&t.Outcomes, other.Outcomes, 1)
	addCounts(&t.Grades, other.Grades, 1)
	addCounts(&t.Flags, other.Flags, 1)
	addCounts(&t.Losses, other.Losses, 1)
	addShares(&t.RightByOutcome, other.RightByOutcome, 1)
	addCounts(&t.Passes, other.Passes, 1)
	t.Cost.Add(other.Cost)
	t.EscalationCost.Add(other.EscalationCost)
	for i, retry := range other.Retries {
		sum := growTo(&t.Retries, i)
		sum.Healed.Merge(retry.Healed)
		sum.Cost.Add(retry.Cost)
	}
	for name, tool := range other.Tools {
		getOrCreate(&t.Tools, name).Merge(*tool)
	}
}
