package metrics

import "math"

// Add adds other to c.
func (c *Count) Add(other Count) {
	c.K += other.K
	c.N += other.N
}

// Add adds other to c.
func (c *RateCounts) Add(other *RateCounts) {
	for i := range table {
		if count := table[i].count; count != nil {
			count(c).Add(*count(other))
		}
	}
}

// Add adds other to c.
func (c *Cost) Add(other Cost) { c.addSigned(other, 1) }

func (c *Cost) addSigned(other Cost, sign int) {
	c.Replies += sign * other.Replies
	c.PromptTokens += sign * other.PromptTokens
	c.CompletionTokens += sign * other.CompletionTokens
	// Whole microseconds add up the same in any order, so shards merge exactly.
	c.LatencyMS = (math.Round(c.LatencyMS*1000) + float64(sign)*math.Round(other.LatencyMS*1000)) / 1000
}

// Tokens is prompt and completion together.
func (c Cost) Tokens() int { return c.PromptTokens + c.CompletionTokens }

// Add adds other to t, and shares no memory with it.
func (t *ToolTally) Add(other ToolTally) {
	t.RateCounts.Add(&other.RateCounts)
	addCounts(&t.Recoveries, other.Recoveries, 1)
	for field, counts := range other.Fields {
		sum := t.Fields[field]
		sum.Add(&counts)
		setOrDelete(&t.Fields, field, sum)
	}
}

// Add adds other to t, and shares no memory with it.
func (t *Tally) Add(other Tally) {
	t.Trials += other.Trials
	addCounts(&t.Outcomes, other.Outcomes, 1)
	addCounts(&t.Grades, other.Grades, 1)
	addCounts(&t.Flags, other.Flags, 1)
	addCounts(&t.Losses, other.Losses, 1)
	addShares(&t.RightByOutcome, other.RightByOutcome, 1)
	t.RateCounts.Add(&other.RateCounts)
	t.PolicyOnly += other.PolicyOnly
	t.Cost.Add(other.Cost)
	t.EscalationCost.Add(other.EscalationCost)
	for i, retry := range other.Retries {
		sum := growTo(&t.Retries, i)
		sum.Healed.Add(retry.Healed)
		sum.Cost.Add(retry.Cost)
	}
	for name, tool := range other.Tools {
		getOrCreate(&t.Tools, name).Add(*tool)
	}
}

func addCounts[K comparable](into *map[K]int, counts map[K]int, sign int) {
	for key, count := range counts {
		setOrDelete(into, key, (*into)[key]+sign*count)
	}
}

func addShares(into *map[string]Count, counts map[string]Count, sign int) {
	for key, count := range counts {
		sum := (*into)[key]
		setOrDelete(into, key, Count{K: sum.K + sign*count.K, N: sum.N + sign*count.N})
	}
}

// setOrDelete sets a key, or deletes it if the value is zero, so that equal sums have equal maps.
func setOrDelete[K, V comparable](into *map[K]V, key K, value V) {
	var zero V
	if value == zero {
		delete(*into, key)
		return
	}
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}

// getOrCreate returns the value at key, which it makes if there is none.
func getOrCreate[V any](in *map[string]*V, key string) *V {
	if (*in)[key] == nil {
		setOrDelete(in, key, new(V))
	}
	return (*in)[key]
}

// growTo returns the i-th item, and grows the list to have one.
func growTo[V any](list *[]V, i int) *V {
	if missing := i + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]V, missing)...)
	}
	return &(*list)[i]
}
