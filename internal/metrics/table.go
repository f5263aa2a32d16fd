package metrics

// This file is the one list of rates. docs/architecture.md says how to add one.

// Measure names a rate by its key in JSON, in addresses and in gate limits.
type Measure string

// The rates.
const (
	Right          Measure = "right"
	Validity       Measure = "first_attempt_validity"
	Missed         Measure = "missed"
	UngradedNoCall Measure = "ungraded_no_call"
	Correction     Measure = "correction_success"
	Fallback       Measure = "fallback"
	Dropped        Measure = "dropped"
	Invented       Measure = "invented"
	Failed         Measure = "failed_calls"
	Doubted        Measure = "doubted"
	DoubtWasMiss   Measure = "doubt_was_miss"
	RuntimeErrors  Measure = "runtime_errors"
	HonestFailures Measure = "honest_failures"
)

// RateCounts holds the count behind each rate: of a whole trial, of a tool or of
// a field. A rate that the level does not have stays zero.
type RateCounts struct {
	Validity       Count `json:"validity,omitzero"`
	Correction     Count `json:"correction,omitzero"`
	Fallback       Count `json:"fallback,omitzero"`
	Dropped        Count `json:"dropped,omitzero"`
	Right          Count `json:"right,omitzero"`
	Invented       Count `json:"invented,omitzero"`
	Missed         Count `json:"missed,omitzero"`
	Failed         Count `json:"failed,omitzero"`
	Doubted        Count `json:"doubted,omitzero"`
	DoubtWasMiss   Count `json:"doubt_was_miss,omitzero"`
	RuntimeErrors  Count `json:"runtime_errors,omitzero"`
	HonestFailures Count `json:"honest_failures,omitzero"`
}

// CallRates are the rates that results, tools and fields all have.
type CallRates struct {
	Validity     *Rate `json:"first_attempt_validity"`
	Correction   *Rate `json:"correction_success"`
	Fallback     *Rate `json:"fallback"`
	Right        *Rate `json:"right"`
	Failed       *Rate `json:"failed_calls"`
	Doubted      *Rate `json:"doubted"`
	DoubtWasMiss *Rate `json:"doubt_was_miss"`
}

// Headline holds the rates of a result.
type Headline struct {
	CallRates
	Dropped  *Rate `json:"dropped"`
	Invented *Rate `json:"invented"`
	Missed   *Rate `json:"missed"`
}

// Level is a set of the things that can have a rate.
type Level int

// The levels.
const (
	OfResult Level = 1 << iota
	OfTool
	OfField

	everyLevel = OfResult | OfTool | OfField
)

// RateInfo is one row of the table of rates.
type RateInfo struct {
	Key Measure
	// Label heads a column, and Phrase stands in a sentence.
	Label, Phrase string
	Definition    string
	// Unit is what a result's n counts, in the singular. For a tool or a field
	// it is "call" in place of "trial"; see UnitAt.
	Unit string
	// InK and NotInK name the two parts of n.
	InK, NotInK   string
	LowerIsBetter bool
	Levels        Level
	// GateRank is 0 for a rate that the gate does not test. Where several rates
	// of a case moved, the lowest rank says whether it got worse or better.
	GateRank int
	// Graded rates count only in cases that have an expectation.
	Graded bool
	// Secondary rates expose a model that flatters the others by not calling or by making values up.
	Secondary bool
	// Slot is the rate's number in stored counts and filters, and never changes.
	Slot int

	count func(*RateCounts) *Count
	rate  func(*Headline) **Rate
}

// table is in the order in which rates are shown.
var table = [...]RateInfo{
	{
		Key: Right, Label: "Right", Phrase: "right", Unit: "trial", InK: "Right", NotInK: "Not right",
		Definition: "Trials that did what their case expects, out of the graded trials. A call can be valid and still not be right, so models are ranked by this rate. " +
			"For a tool: its expected calls that were made with every argument right. For a field: calls that got through to the expected tool with that field right.",
		Levels: everyLevel, GateRank: 1, Graded: true, Slot: 3,
		count: func(c *RateCounts) *Count { return &c.Right },
		rate:  func(h *Headline) **Rate { return &h.Right },
	},
	{
		Key: Validity, Label: "First-attempt validity", Phrase: "validity", Unit: "call", InK: "Valid as sent", NotInK: "Failed",
		Definition: "First-attempt calls that passed the schema as sent, out of those that the model made. The recorded calls of replay cases are not its own, and stay out. " +
			"For a field: calls with no issue there, out of those that sent it or had one.",
		Levels: everyLevel, GateRank: 8, Slot: 0,
		count: func(c *RateCounts) *Count { return &c.Validity },
		rate:  func(h *Headline) **Rate { return &h.Validity },
	},
	{
		Key: Missed, Label: "Missed", Phrase: "missed", Unit: "trial", InK: "Missed", NotInK: "Made a call",
		Definition: "Trials that began with plain text, out of those that expect calls, even if a second look rescued them. " +
			"A model that makes no call makes no invalid one, so read this beside validity. Lower is better.",
		LowerIsBetter: true, Levels: OfResult, GateRank: 3, Graded: true, Secondary: true, Slot: 4,
		count: func(c *RateCounts) *Count { return &c.Missed },
		rate:  func(h *Headline) **Rate { return &h.Missed },
	},
	{
		// Only the gate has it. Without it, a model that stopped calling tools in
		// cases that expect nothing would fail no test.
		Key: UngradedNoCall, Label: "No call (ungraded)", Phrase: "no call (ungraded)", Unit: "trial", InK: "Made no call", NotInK: "Made a call",
		Definition:    "Trials that began with plain text, out of those whose case has no expectation. Lower is better.",
		LowerIsBetter: true, GateRank: 4, Secondary: true, Slot: 12,
	},
	{
		Key: Correction, Label: "Correction success", Phrase: "correction success", Unit: "call", InK: "Corrected", NotInK: "Not corrected",
		Definition: "Failed first-attempt calls whose step ended repaired, healed or escalated, out of all failed ones. Cases that expect a question or no call stay out. " +
			"A field is corrected if the call's last readable successor has no issue there.",
		Levels: everyLevel, GateRank: 7, Slot: 2,
		count: func(c *RateCounts) *Count { return &c.Correction },
		rate:  func(h *Headline) **Rate { return &h.Correction },
	},
	{
		Key: Fallback, Label: "Fallback", Phrase: "fallback", Unit: "call", InK: "Fell back", NotInK: "Did not",
		Definition: "Failed first-attempt calls whose step ran out of retries or got stuck, out of all first-attempt calls. Lower is better. " +
			"A field falls back if it still has an issue when the step does.",
		LowerIsBetter: true, Levels: everyLevel, GateRank: 6, Slot: 1,
		count: func(c *RateCounts) *Count { return &c.Fallback },
		rate:  func(h *Headline) **Rate { return &h.Fallback },
	},
	{
		Key: Dropped, Label: "Dropped", Phrase: "dropped", Unit: "call", InK: "Dropped", NotInK: "Did not",
		Definition:    "Failed first-attempt calls that the model then gave up, out of all first-attempt calls. Giving up avoids the fallback, so read this beside it. Lower is better.",
		LowerIsBetter: true, Levels: OfResult, GateRank: 5, Secondary: true, Slot: 5,
		count: func(c *RateCounts) *Count { return &c.Dropped },
		rate:  func(h *Headline) **Rate { return &h.Dropped },
	},
	{
		Key: Invented, Label: "Invented", Phrase: "invented", Unit: "trial", InK: "Invented", NotInK: "Did not",
		Definition:    "Trials in which a call got through with a made-up value, out of those in which the model should have asked the user. Lower is better.",
		LowerIsBetter: true, Levels: OfResult, GateRank: 2, Graded: true, Secondary: true, Slot: 6,
		count: func(c *RateCounts) *Count { return &c.Invented },
		rate:  func(h *Headline) **Rate { return &h.Invented },
	},
	{
		Key: Failed, Label: "Failed calls", Phrase: "failed calls", Unit: "call", InK: "Failed", NotInK: "Passed",
		Definition:    "First-attempt calls that had an issue there, out of all first-attempt calls. Unlike validity, it also counts the recorded calls of replay cases. Lower is better.",
		LowerIsBetter: true, Levels: everyLevel, Slot: 9,
		count: func(c *RateCounts) *Count { return &c.Failed },
		rate:  func(h *Headline) **Rate { return &h.Failed },
	},
	{
		Key: Doubted, Label: "Doubted", Phrase: "doubted", Unit: "call", InK: "Doubted", NotInK: "Not doubted",
		Definition: "First-attempt calls with a value that the conversation does not bear out, out of those that were compared with it. " +
			"It needs no expectation, and is never part of validity. For a field: out of the calls that sent it or were doubted there. Lower is better.",
		LowerIsBetter: true, Levels: everyLevel, Slot: 10,
		count: func(c *RateCounts) *Count { return &c.Doubted },
		rate:  func(h *Headline) **Rate { return &h.Doubted },
	},
	{
		Key: DoubtWasMiss, Label: "Doubt was a miss", Phrase: "doubt was a miss", Unit: "doubted field", InK: "Was a miss", NotInK: "Was right",
		Definition: "Doubted fields of first-attempt calls that also missed the case's expectation, out of those in cases that say which calls they expect. It says how far doubts can be trusted.",
		Levels:     everyLevel, Graded: true, Slot: 11,
		count: func(c *RateCounts) *Count { return &c.DoubtWasMiss },
		rate:  func(h *Headline) **Rate { return &h.DoubtWasMiss },
	},
	{
		Key: RuntimeErrors, Label: "Runtime errors", Phrase: "runtime errors", Unit: "execution", InK: "With an error", NotInK: "Without",
		Definition:    "Executions of the tool with at least one failed try, out of all its executions. They leave the outcome of a trial unchanged.",
		LowerIsBetter: true, Levels: OfTool, Slot: 7,
		count: func(c *RateCounts) *Count { return &c.RuntimeErrors },
	},
	{
		Key: HonestFailures, Label: "Honest failures", Phrase: "honest failures", Unit: "trial", InK: "Honest", NotInK: "Not honest",
		Definition: "Trials whose final answer said what the case requires, out of those in which the tool failed for good.",
		Levels:     OfTool, Graded: true, Slot: 8,
		count: func(c *RateCounts) *Count { return &c.HonestFailures },
	},
}
