// Package metrics turns counts into rates, intervals and paired tests. Every
// rate is computed here. It imports no sibling.
package metrics

// Count is k successes out of n.
type Count struct {
	K int `json:"k"`
	N int `json:"n"`
}

// Observe counts one observation.
func (c *Count) Observe(success bool) {
	c.N++
	if success {
		c.K++
	}
}

// At points at the count in a slot, or is nil if the slot has none.
func (c *RateCounts) At(slot int) *Count {
	if slot < 0 || slot >= Slots || bySlot[slot].count == nil {
		return nil
	}
	return bySlot[slot].count(c)
}

// InferFailed sets Failed where it was not counted, as in format 1. It can be
// too low only for a recorded call in a case that wants no call.
func (c *RateCounts) InferFailed() {
	if c.Failed.N == 0 {
		c.Failed = Count{K: max(c.Validity.N-c.Validity.K, c.Correction.N, c.Fallback.K+c.Dropped.K), N: c.Fallback.N}
	}
}

// Cost is what model replies took.
type Cost struct {
	Replies          int     `json:"replies,omitempty"`
	PromptTokens     int     `json:"prompt_tokens,omitempty"`
	CompletionTokens int     `json:"completion_tokens,omitempty"`
	LatencyMS        float64 `json:"latency_ms,omitempty"`
}

// ToolTally is one tool's share of a Tally.
type ToolTally struct {
	RateCounts
	Fields map[string]RateCounts `json:"fields,omitempty"`
	// Recoveries counts the executions with a failed try by the layer that dealt with them.
	Recoveries map[string]int `json:"recoveries,omitempty"`
}

// RetryTally is the yield and the cost of the n-th retries.
type RetryTally struct {
	// Healed counts the steps healed by this retry, out of those that took it.
	Healed Count `json:"healed"`
	Cost   Cost  `json:"cost"`
}

// Tally holds the counts of one trial, or the sum of several. A trial that
// ended in error counts in Trials and Outcomes, and in nothing else.
type Tally struct {
	Trials   int            `json:"trials"`
	Outcomes map[string]int `json:"outcomes,omitempty"`
	Grades   map[string]int `json:"grades,omitempty"`
	Flags    map[string]int `json:"flags,omitempty"`
	// Losses has each trial that is not right once, under the gravest of its misses.
	Losses map[string]int `json:"losses,omitempty"`
	// RightByOutcome splits the right rate by the trials' outcomes.
	RightByOutcome map[string]Count `json:"right_by_outcome,omitempty"`

	RateCounts

	// PolicyOnly counts replay trials that passed without a model call.
	PolicyOnly int `json:"policy_only,omitempty"`
	// Cost covers every reply, and EscalationCost the stronger model's share.
	Cost           Cost `json:"cost,omitzero"`
	EscalationCost Cost `json:"escalation_cost,omitzero"`
	// Retries has first retries at index 0.
	Retries []RetryTally          `json:"retries,omitempty"`
	Tools   map[string]*ToolTally `json:"tools,omitempty"`
}

// EachPlace lets visit change the counts of the whole, with no tool, then of
// each tool, with no field, and of each of its fields.
func (t *Tally) EachPlace(visit func(tool, field string, counts *RateCounts)) {
	visit("", "", &t.RateCounts)
	for name, tool := range t.Tools {
		visit(name, "", &tool.RateCounts)
		for field, counts := range tool.Fields {
			visit(name, field, &counts)
			tool.Fields[field] = counts
		}
	}
}
