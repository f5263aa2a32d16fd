package loop

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/loop/repair"
)

// Outcome is how a step or a trial ended.
type Outcome string

// The outcomes, defined in docs/rates.md.
const (
	Valid     Outcome = "valid"
	Revised   Outcome = "revised"
	Repaired  Outcome = "repaired"
	Healed    Outcome = "healed"
	Escalated Outcome = "escalated"
	Rescued   Outcome = "rescued"
	NoCall    Outcome = "no_call"
	Asked     Outcome = "asked"
	Dropped   Outcome = "dropped"
	Fallback  Outcome = "fallback"
	Error     Outcome = "error"
)

// Outcomes lists every outcome from best to worst.
var Outcomes = []Outcome{Valid, Revised, Repaired, Healed, Escalated, Rescued, NoCall, Asked, Dropped, Fallback, Error}

// Corrected reports whether a failed first attempt was put right.
func (o Outcome) Corrected() bool { return o == Repaired || o == Healed || o == Escalated }

// Flag marks a suspect retry. Flags need no expectation.
type Flag string

// The flags.
const (
	Drift      Flag = "drift"
	Ungrounded Flag = "ungrounded"
	Stuck      Flag = "stuck"
)

// Flags lists every flag.
var Flags = []Flag{Drift, Ungrounded, Stuck}

// Transcript is all that happened in one trial.
type Transcript struct {
	Steps []Step `json:"steps"`
	// Closing is the final answer of a run-through, which is not a step.
	Closing *Attempt `json:"closing,omitempty"`
	// Outcome is that of the worst step.
	Outcome Outcome `json:"outcome"`
	Flags   []Flag  `json:"flags,omitempty"`
	// Answer is the model's last text or the loop's question, if the trial ended in one.
	Answer string `json:"answer,omitempty"`
	// FallbackMessage is what the user reads when the loop gives up.
	FallbackMessage string `json:"fallback_message,omitempty"`
	// Detail tells engineers why the trial fell back, or what cut it off.
	Detail string `json:"detail,omitempty"`
	// StandIn is set when a stand-in took over. Outcome is then Error.
	StandIn *StandIn `json:"stand_in,omitempty"`
}

// StandIn records the model that finished a trial for one whose server failed.
type StandIn struct {
	Model   string  `json:"model"`
	Outcome Outcome `json:"outcome"`
}

// Step is a first attempt and the retries that follow from it.
type Step struct {
	Attempts []Attempt `json:"attempts"`
	// Checks are the further replies that a second look or a doubt took, in order.
	// They count in the cost, but are not retries.
	Checks []Attempt `json:"checks,omitempty"`
	// Revisions say what the loop did about doubts.
	Revisions []Revision `json:"revisions,omitempty"`
	// Question is what the loop itself asks the user, in place of a call that it
	// withheld. The outcome is then Asked, and the transcript's Answer repeats it.
	Question string  `json:"question,omitempty"`
	Outcome  Outcome `json:"outcome"`
	// Accepted are the calls that got through, after repair and before defaults.
	Accepted   []chat.Call `json:"accepted,omitempty"`
	Executions []Execution `json:"executions,omitempty"`
}

// Source says where an attempt's reply came from.
type Source string

// The sources. The model under test is the zero value.
const (
	FromModel     Source = ""
	FromRecording Source = "recorded"
	FromStronger  Source = "escalated"
	FromStandIn   Source = "stand_in"
)

// Attempt is one model reply, judged.
type Attempt struct {
	Source Source `json:"source,omitempty"`
	// Model names the stronger model or the stand-in.
	Model string `json:"model,omitempty"`
	// Purpose and Prompt are set only in Step.Checks. Prompt is what was added
	// to the conversation to get the reply.
	Purpose Purpose `json:"purpose,omitempty"`
	Prompt  string  `json:"prompt,omitempty"`
	// Decoding is set where the reply was decoded under a schema.
	Decoding config.Decoding `json:"decoding,omitempty"`
	// Request identifies what was asked. It is zero for a recorded first attempt.
	Request Fingerprint `json:"request,omitzero"`
	// Reply is verbatim, as the backend returned it.
	Reply chat.Reply `json:"reply"`
	// Calls is empty where the reply is plain text, which Text then holds.
	Calls []repair.Call `json:"calls,omitempty"`
	Text  string        `json:"text,omitempty"`
	// Succeeds gives, for each of a retry's Calls, the index of the
	// first-attempt call that it is the successor of, or -1.
	Succeeds []int `json:"succeeds,omitempty"`
	// Feedback is what the loop sent back: tool results and an instruction.
	Feedback []chat.Message `json:"feedback,omitempty"`
}

// Successors lists the successors of one first-attempt call, oldest first.
func (s Step) Successors(first int) []repair.Call {
	var successors []repair.Call
	for _, attempt := range s.Attempts {
		for i, origin := range attempt.Succeeds {
			if origin == first {
				successors = append(successors, attempt.Calls[i])
			}
		}
	}
	return successors
}

// Attempts yields every reply: each step's attempts and checks, and the closing answer.
func (t Transcript) Attempts() iter.Seq[Attempt] {
	return func(yield func(Attempt) bool) {
		for _, step := range t.Steps {
			for _, attempt := range slices.Concat(step.Attempts, step.Checks) {
				if !yield(attempt) {
					return
				}
			}
		}
		if t.Closing != nil {
			yield(*t.Closing)
		}
	}
}

// Accepted lists the calls that got through, over all steps.
func (t Transcript) Accepted() []chat.Call {
	var calls []chat.Call
	for _, step := range t.Steps {
		calls = append(calls, step.Accepted...)
	}
	return calls
}

// Turns is what the trial adds to a conversation: the accepted calls, their
// results and the last words, without the corrections.
func (t Transcript) Turns() []chat.Message {
	var turns []chat.Message
	for _, step := range t.Steps {
		turns = append(turns, step.turns()...)
	}
	if words := t.LastWords(); words != "" {
		turns = append(turns, chat.Message{Role: chat.Assistant, Content: words})
	}
	return turns
}

// LoopAsked reports whether the trial ended in a question that the loop built.
func (t Transcript) LoopAsked() bool {
	return len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Question != ""
}

// LastWords is what the user reads at the end: the model's text or the loop's.
func (t Transcript) LastWords() string { return cmp.Or(t.Answer, t.FallbackMessage) }

// Status is how an execution ended.
type Status string

// The statuses of an execution.
const (
	Succeeded Status = "ok"
	Failed    Status = "failed"
	Denied    Status = "denied"
)

// Recovery names the layer that dealt with a runtime failure.
type Recovery string

// The layers of recovery, in the order that they are tried.
const (
	ByRetry     Recovery = "retry"
	ByAlternate Recovery = "alternate"
	// ByPartial means that other calls of the batch succeeded.
	ByPartial Recovery = "partial"
	ByMessage Recovery = "message"
	// ByEnding means that the tool is set to end the trial.
	ByEnding Recovery = "ended"
)

// Execution is one accepted call, carried out.
type Execution struct {
	Tool string `json:"tool"`
	// Input has defaults applied and undeclared keys stripped.
	Input json.RawMessage `json:"input"`
	// Output is what the model is told. It is never empty.
	Output string `json:"output"`
	Status Status `json:"status"`
	// Errors holds the detail of each failed try, for engineers.
	Errors []string `json:"errors,omitempty"`
	// Recovery is empty exactly when Errors is.
	Recovery Recovery `json:"recovery,omitempty"`
	// Alternate names the tool that answered in this one's place.
	Alternate string    `json:"alternate,omitempty"`
	At        time.Time `json:"at"`
	LatencyMS float64   `json:"latency_ms"`
}
