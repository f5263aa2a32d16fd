package metrics

import (
	"cmp"
	"maps"
	"slices"
)

// MaxPassK is the highest k for which pass^k is reported.
const MaxPassK = 10

// errorOutcome is the outcome of trials that count in no rate.
const errorOutcome = "error"

// Result is how one model did under one policy in one run.
type Result struct {
	Model    string         `json:"model"`
	Policy   string         `json:"policy"`
	Cases    int            `json:"cases"`
	Trials   int            `json:"trials"`
	Outcomes map[string]int `json:"outcomes"`
	Grades   map[string]int `json:"grades"`
	Flags    map[string]int `json:"flags"`
	// Losses and RightByOutcome are as in Tally.
	Losses         map[string]int   `json:"losses"`
	RightByOutcome map[string]Count `json:"right_by_outcome"`
	Headline
	// Constrained marks a validity that the server makes high by construction.
	Constrained bool `json:"constrained"`
	// PolicyOnly counts replay trials that passed without a model call.
	PolicyOnly int `json:"policy_only"`

	// The means are over trials that did not end in error, and nil without any.
	RetriesPerTrial   *float64 `json:"retries_per_trial"`
	TokensPerTrial    *float64 `json:"tokens_per_trial"`
	LatencyMSPerTrial *float64 `json:"latency_ms_per_trial"`
	// Cost covers every reply, and EscalationCost the stronger model's share.
	Cost           Cost `json:"cost"`
	EscalationCost Cost `json:"escalation_cost,omitzero"`

	PassK   []PassK       `json:"pass_k"`
	Retries []RetryResult `json:"retries"`
	// Tools is sorted by name, and Fields by tool and then field.
	Tools  []ToolResult  `json:"tools"`
	Fields []FieldResult `json:"fields"`
	// Misses has the commonest first. Totals do not hold them: the store fills them in.
	Misses []MissCount `json:"misses"`
}

// MissCount counts the misses of one kind at one place. Field is empty for a
// whole call, and Tool for the model's text.
type MissCount struct {
	Tool  string `json:"tool"`
	Field string `json:"field"`
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}

// Errors counts the trials that infrastructure cut off.
func (r Result) Errors() int { return r.Outcomes[errorOutcome] }

// PassK is the chance that K repeats of a case are all right, as a mean over
// the Cases that have at least K graded repeats.
type PassK struct {
	K     int     `json:"k"`
	Value float64 `json:"value"`
	Cases int     `json:"cases"`
}

// RetryResult is what the n-th retry healed, of the steps that took it, and its cost.
type RetryResult struct {
	// Retry counts from 1.
	Retry  int   `json:"retry"`
	Healed *Rate `json:"healed"`
	Cost   Cost  `json:"cost"`
}

// ToolResult holds the rates of one tool.
type ToolResult struct {
	Tool string `json:"tool"`
	CallRates
	RuntimeErrors  *Rate          `json:"runtime_errors"`
	Recoveries     map[string]int `json:"recoveries,omitempty"`
	HonestFailures *Rate          `json:"honest_failures"`
}

// FieldResult holds the rates of one field of a tool.
type FieldResult struct {
	Tool  string `json:"tool"`
	Field string `json:"field"`
	CallRates
}

// Failures counts the first-attempt calls, live or recorded, that had an issue there.
func (r CallRates) Failures() int {
	if r.Failed == nil {
		return 0
	}
	return r.Failed.K
}

// Result turns the totals into rates. Its maps and lists are never nil.
func (t Totals) Result(model, policy string) Result {
	result := Result{
		Model: model, Policy: policy, Cases: t.Cases, Trials: t.Trials,
		Outcomes: copyCounts(t.Outcomes), Grades: copyCounts(t.Grades), Flags: copyCounts(t.Flags),
		Losses: copyCounts(t.Losses), RightByOutcome: copyCounts(t.RightByOutcome), Misses: []MissCount{},
		Headline: t.Rates(), PolicyOnly: t.PolicyOnly, Cost: t.Cost, EscalationCost: t.EscalationCost,
		PassK: t.passK(), Retries: []RetryResult{}, Tools: []ToolResult{}, Fields: []FieldResult{},
	}
	retries := 0
	for i, retry := range t.Retries {
		retries += retry.Healed.N
		result.Retries = append(result.Retries, RetryResult{Retry: i + 1, Healed: retry.Healed.Rate(), Cost: retry.Cost})
	}
	if counted := float64(t.Trials - result.Errors()); counted > 0 {
		result.RetriesPerTrial = new(float64(retries) / counted)
		result.TokensPerTrial = new(float64(t.Cost.Tokens()) / counted)
		result.LatencyMSPerTrial = new(t.Cost.LatencyMS / counted)
	}
	fields := 0
	for _, tool := range t.Tools {
		fields += len(tool.Fields)
	}
	result.Tools, result.Fields = slices.Grow(result.Tools, len(t.Tools)), slices.Grow(result.Fields, fields)
	for _, name := range slices.Sorted(maps.Keys(t.Tools)) {
		tool := t.Tools[name]
		result.Tools = append(result.Tools, ToolResult{
			Tool: name, CallRates: tool.Rates().CallRates, RuntimeErrors: tool.Of(RuntimeErrors).Rate(),
			Recoveries: copyCounts(tool.Recoveries), HonestFailures: tool.Of(HonestFailures).Rate(),
		})
		for _, field := range slices.Sorted(maps.Keys(tool.Fields)) {
			sums := tool.Fields[field]
			result.Fields = append(result.Fields, FieldResult{Tool: name, Field: field, CallRates: sums.Rates().CallRates})
		}
	}
	return result
}

func copyCounts[V any](counts map[string]V) map[string]V {
	copied := make(map[string]V, len(counts))
	maps.Copy(copied, counts)
	return copied
}

// passK estimates without bias: a case with c right of n repeats has the chance
// C(c,k)/C(n,k) that k of them, drawn without replacement, are all right.
func (t Totals) passK() []PassK {
	// A fixed order makes the sum the same to the last bit.
	scores := slices.SortedFunc(maps.Keys(t.Passes), func(a, b Count) int { return cmp.Or(a.N-b.N, a.K-b.K) })
	passes := []PassK{}
	for _, score := range scores {
		chance := 1.0
		for i := range min(score.N, MaxPassK) {
			chance *= float64(max(score.K-i, 0)) / float64(score.N-i)
			pass := growTo(&passes, i)
			pass.K = i + 1
			pass.Value += chance * float64(t.Passes[score])
			pass.Cases += t.Passes[score]
		}
	}
	for i := range passes {
		passes[i].Value /= float64(passes[i].Cases)
	}
	return passes
}

// Rank sorts results in place by right rate, best first and ungraded last, and
// returns them. Ties keep their order: no other rate breaks them.
func Rank(results []Result) []Result {
	// cmp.Compare puts the NaN of an absent rate below every number.
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(b.Right.Value(), a.Right.Value()) })
	return results
}
