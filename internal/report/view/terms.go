package view

import "toolmend/internal/metrics"

// Definition is a word that a page can explain in place.
type Definition struct {
	// Key is the word's name in JSON and in addresses.
	Key   string
	Label string
	Text  string
}

func definitionOf(rate metrics.Measure) Definition {
	return Definition{string(rate), rate.Info().Label, rate.Info().Definition}
}

// The words that pages explain, beside the rates.
var (
	Interval    = Definition{"interval", "95% interval", "Each rate has its count, k of n, and a 95% Wilson interval, widened where repeats and calls of one case move together. A rate marked ~, with a hollow dot, rests on few cases. A dash means that nothing was counted, which is not 0%."}
	Outcomes    = Definition{"outcomes", "Outcomes", "How each trial ended. Valid: passed as sent. Revised: valid, but a doubted value was changed. Repaired: mended locally, with no retry. Healed: passed on a retry. Escalated: healed by the stronger model. Rescued: began with plain text, and a second look got a call. No call: plain text. Asked: a call failed or was withheld, and the user was asked. Dropped: failed, then gave the call up. Fallback: ran out of retries or of steps. Error: cut off by infrastructure, and left out of every rate."}
	WrongCalls  = Definition{"wrong_calls", "Wrong calls", "For a field: calls that got through to the expected tool with that field wrong, missing or not asked for. For a tool: its expected calls that were not made with every argument right."}
	Retries     = Definition{"retries", "Retries", "Retries per trial: the mean number of further model replies that the loop asked for."}
	Tokens      = Definition{"tokens", "Tokens", "Prompt and completion tokens per trial, over all its attempts."}
	Latency     = Definition{"latency", "Latency", "The model's working time per trial, over all its attempts, without queueing or loading where the server reports those apart."}
	Constrained = Definition{"constrained", "constrained", "This server constrains or coerces calls, so their validity is high by construction. It cannot be compared with that of an unconstrained server."}
	PolicyOnly  = Definition{"policy_only", "policy only", "Replay trials that passed without a model call. They count in the rates, but speak for the policy and not for the model."}
	Recorded    = Definition{"recorded", "recorded", "The replies of this run are those that the models gave on the date shown. No model was called since."}
	PassK       = Definition{"pass_k", "pass^k", "The chance that k repeats of a case are all right, averaged over the cases that have at least k graded repeats."}
	RetryYield  = Definition{"retry_yield", "Healed by this retry", "Steps that this retry healed, out of those that took it."}
	Difference  = Definition{"difference", "Difference", "The second side's rate minus the first's, in percentage points, over the cases that both have. The test is paired by case, and a case's repeats count as one cluster."}
)

var otherDefinitions = []Definition{
	Interval, Outcomes, WrongCalls, Retries, Tokens, Latency, Constrained, PolicyOnly, Recorded,
	PassK, RetryYield, Difference,
}
