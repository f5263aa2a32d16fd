package view

import "toolmend/internal/metrics"

// Definition is a word that a page can explain in place.
type Definition struct {
	// Key is the word's name in JSON and in addresses.
	Key   string
	Label string
	Text  string
}

// Measure is one of the headline rates.
type Measure struct {
	Definition
	LowerIsBetter bool
	// Of picks the rate out of a result.
	Of func(metrics.Headline) *metrics.Rate
}

// OfCalls picks one of the CallMeasures out of a tool's or a field's rates.
func (m Measure) OfCalls(rates metrics.CallRates) *metrics.Rate {
	return m.Of(metrics.Headline{CallRates: rates})
}

// The headline rates.
var (
	Right = Measure{
		Definition{"right", "Right", "Trials that did what their case expects, out of the graded trials. A call can be valid and still not be right, so models are ranked by this rate."},
		false, func(h metrics.Headline) *metrics.Rate { return h.Right },
	}
	Validity = Measure{
		Definition{"first_attempt_validity", "First-attempt validity", "First-attempt calls that passed the schema as sent, out of those that the model made. The recorded calls of replay cases are not its own, and stay out. For a field: calls with no issue there, out of those that sent it or had one."},
		false, func(h metrics.Headline) *metrics.Rate { return h.Validity },
	}
	Correction = Measure{
		Definition{"correction_success", "Correction success", "Failed first-attempt calls whose step ended repaired, healed or escalated, out of all failed ones. Cases that expect a question or no call stay out. A field is corrected if the call's last readable successor has no issue there."},
		false, func(h metrics.Headline) *metrics.Rate { return h.Correction },
	}
	Fallback = Measure{
		Definition{"fallback", "Fallback", "Failed first-attempt calls whose step ran out of retries or got stuck, out of all first-attempt calls. Lower is better. A field falls back if it still has an issue when the step does."},
		true, func(h metrics.Headline) *metrics.Rate { return h.Fallback },
	}
	Missed = Measure{
		Definition{"missed", "Missed", "Trials that began with plain text, out of those that expect calls. A model that makes no call makes no invalid one, so read this beside validity. Lower is better."},
		true, func(h metrics.Headline) *metrics.Rate { return h.Missed },
	}
	Dropped = Measure{
		Definition{"dropped", "Dropped", "Failed first-attempt calls that the model then gave up, out of all first-attempt calls. Giving up avoids the fallback, so read this beside it. Lower is better."},
		true, func(h metrics.Headline) *metrics.Rate { return h.Dropped },
	}
	Invented = Measure{
		Definition{"invented", "Invented", "Trials in which a call got through with a made-up value, out of those in which the model should have asked the user. Lower is better."},
		true, func(h metrics.Headline) *metrics.Rate { return h.Invented },
	}
)

// Measures lists the headline rates, and CallMeasures those that tools and fields have too.
var (
	Measures     = []Measure{Right, Validity, Missed, Correction, Fallback, Dropped, Invented}
	CallMeasures = []Measure{Validity, Correction, Fallback}
)

// The other words that pages explain.
var (
	Interval       = Definition{"interval", "95% interval", "Each rate has its count, k of n, and a 95% Wilson interval, widened where repeats and calls of one case move together. A rate marked ~, with a hollow dot, rests on few cases. A dash means that nothing was counted, which is not 0%."}
	Outcomes       = Definition{"outcomes", "Outcomes", "How each trial ended. Valid: passed as sent. Revised: valid, but a doubted value was changed. Repaired: mended locally, with no retry. Healed: passed on a retry. Escalated: healed by the stronger model. Rescued: began with plain text, and a second look got a call. No call: plain text. Asked: a call failed or was withheld, and the user was asked. Dropped: failed, then gave the call up. Fallback: ran out of retries or of steps. Error: cut off by infrastructure, and left out of every rate."}
	FailedCalls    = Definition{"failed_calls", "Failed calls", metrics.Failed.Info().Definition}
	Retries        = Definition{"retries", "Retries", "Retries per trial: the mean number of further model replies that the loop asked for."}
	Tokens         = Definition{"tokens", "Tokens", "Prompt and completion tokens per trial, over all its attempts."}
	Latency        = Definition{"latency", "Latency", "The model's working time per trial, over all its attempts, without queueing or loading where the server reports those apart."}
	Constrained    = Definition{"constrained", "constrained", "This server constrains or coerces calls, so their validity is high by construction. It cannot be compared with that of an unconstrained server."}
	PolicyOnly     = Definition{"policy_only", "policy only", "Replay trials that passed without a model call. They count in the rates, but speak for the policy and not for the model."}
	Recorded       = Definition{"recorded", "recorded", "The replies of this run are those that the models gave on the date shown. No model was called since."}
	PassK          = Definition{"pass_k", "pass^k", "The chance that k repeats of a case are all right, averaged over the cases that have at least k graded repeats."}
	RetryYield     = Definition{"retry_yield", "Healed by this retry", "Steps that this retry healed, out of those that took it."}
	RuntimeErrors  = Definition{"runtime_errors", "Runtime errors", "Executions of the tool with at least one failed try, out of all its executions. They leave the outcome of a trial unchanged."}
	HonestFailures = Definition{"honest_failures", "Honest failures", "Trials whose final answer said what the case requires, out of those in which the tool failed for good."}
	Difference     = Definition{"difference", "Difference", "The second side's rate minus the first's, in percentage points, over the cases that both have. The test is paired by case, and a case's repeats count as one cluster."}
)

var otherDefinitions = []Definition{
	{string(metrics.Doubted), metrics.Doubted.Info().Label, metrics.Doubted.Info().Definition},
	Interval, Outcomes, FailedCalls, Retries, Tokens, Latency, Constrained, PolicyOnly, Recorded,
	PassK, RetryYield, RuntimeErrors, HonestFailures, Difference,
}
