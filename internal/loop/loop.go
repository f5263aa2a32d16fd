// Package loop is the healing loop: attempt, validate, correct, execute, fall
// back. It knows no SQL, HTTP or terminal, and never sees what a case expects.
// The runner and the proxy both use it, so the policy that was measured is the
// policy that ships.
package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/loop/ground"
)

// DefaultFallbackMessage is what the user reads when the loop gives up.
const DefaultFallbackMessage = "Sorry, I couldn't complete that request. Could you rephrase it, or try again later?"

// Executor carries out accepted calls, and returns one Execution for each, in order.
type Executor interface {
	Execute(ctx context.Context, calls []chat.Call) []Execution
}

// Watcher is shown a trial as it happens.
type Watcher interface {
	// Attempted gets the step so far, whose last attempt is new.
	Attempted(step Step)
	// Settled gets the step once it has its outcome, before any call is executed.
	Settled(step Step)
	Executed(execution Execution)
}

// Loop heals one model's calls to a set of tools under a policy.
type Loop struct {
	Tools  *contract.Set
	Policy config.Policy
	// Stronger and StandIn are needed only where the policy names them.
	Model, Stronger, StandIn chat.ConfiguredModel
	// Clock resolves dates and times. A clock that the system prompt states outranks it.
	Clock chat.Clock
	// Executor, if set, runs the conversation through to the final answer.
	// Without one the loop ends with its first step.
	Executor Executor
	// Watcher may be nil.
	Watcher Watcher
	// ForgiveChecks lets a reply stand if the server fails during a second look or a
	// question about a doubt. The proxy sets it; a measurement must report the failure.
	ForgiveChecks bool
	// DeferDoubts skips the check for doubts on a single valid first call, if the policy would
	// not act on them. The caller can run FindDoubts after the user has had the reply.
	DeferDoubts bool
}

// Connector finds a model by its name.
type Connector func(name string) (chat.ConfiguredModel, error)

// New builds the loop for a policy, a model and tools. It connects the model and
// the helpers that the policy names, and applies the model's own retry cap.
func New(policy config.Policy, model string, tools *contract.Set, connect Connector) (l Loop, err error) {
	l.Model, err = connect(model)
	l.Tools, l.Policy = tools, policy.WithRetryCap(l.Model.Retries)
	if err == nil && policy.EscalateTo != "" {
		l.Stronger, err = connect(policy.EscalateTo)
	}
	if err == nil && policy.StandIn != "" {
		l.StandIn, err = connect(policy.StandIn)
	}
	return l, err
}

// trial is the state of one Run.
type trial struct {
	Loop
	// history is the conversation as the model sees it, corrections included.
	history []chat.Message
	// evidence is the conversation without the model's failed attempts and
	// our feedback, which quotes them: what a value can be grounded in.
	evidence   []chat.Message
	transcript Transcript
	callCount  int

	// parsedEvidence is the evidence as the check for doubts has read it, or nil until that is needed.
	parsedEvidence *ground.Conversation
	// first is the step's first attempt, or nil while that is being judged.
	first *Attempt
	// notSaid holds the fields of this step for which the model found no value in the user's words.
	notSaid map[fieldKey]bool
	// noModel skips everything that would ask a model.
	noModel bool
	// noDoubts skips the check for doubts, where there is no conversation to compare with.
	noDoubts bool
}

// Run takes a conversation that ends before the model's turn. If first is not
// nil, it stands as the first attempt. The messages of every request start
// with the conversation, unchanged.
func (l Loop) Run(ctx context.Context, conversation []chat.Message, first *chat.Reply) Transcript {
	t := &trial{Loop: l, history: slices.Clip(conversation), evidence: slices.Clip(conversation)}
	outcome, err := t.run(ctx, first)
	if outcome == Fallback || err != nil {
		t.transcript.FallbackMessage = cmp.Or(l.Policy.FallbackMessage, DefaultFallbackMessage)
	}
	if err != nil {
		outcome, t.transcript.Detail = Error, err.Error()
	}
	if t.transcript.StandIn != nil {
		t.transcript.StandIn.Outcome, outcome = outcome, Error
	}
	t.transcript.Outcome = outcome
	return t.transcript
}

func (t *trial) run(ctx context.Context, recorded *chat.Reply) (Outcome, error) {
	worst := Valid
	for {
		first, err := t.firstAttempt(ctx, recorded)
		if err != nil {
			return Error, err
		}
		recorded = nil
		taken := len(t.transcript.Steps)
		if len(first.Calls) == 0 && taken > 0 {
			t.transcript.Closing, t.transcript.Answer = &first, first.Text
			return worst, nil
		}
		if taken == t.Policy.MaxSteps {
			// The reply is kept for its cost, but it is no step: nothing judged it.
			t.transcript.Closing = &first
			t.noteDetail(fmt.Sprintf("the model was still calling tools after %d steps", taken))
			return Fallback, nil
		}

		step, err := t.runStep(ctx, first)
		ended := err == nil && len(step.Accepted) > 0 && t.Executor != nil && t.execute(ctx, &step)
		t.transcript.Steps = append(t.transcript.Steps, step)
		worst = worse(worst, step.Outcome)
		if len(step.Executions) == 0 || ended {
			return worst, err
		}
		if err := ctx.Err(); err != nil {
			return Error, err
		}
	}
}

func worse(a, b Outcome) Outcome {
	return Outcomes[max(slices.Index(Outcomes, a), slices.Index(Outcomes, b))]
}

func (t *trial) firstAttempt(ctx context.Context, recorded *chat.Reply) (Attempt, error) {
	t.first, t.notSaid = nil, nil
	attempt := Attempt{Source: FromRecording}
	if recorded != nil {
		attempt.Reply = *recorded
	} else {
		var err error
		if attempt, err = t.ask(ctx, requestOverrides{}); err != nil {
			return attempt, err
		}
	}
	t.judge(&attempt, attempt.Reply)
	return attempt, nil
}

// execute runs a step's accepted calls, and reports whether a tool ended the trial.
func (t *trial) execute(ctx context.Context, step *Step) (ended bool) {
	step.Executions = t.Executor.Execute(ctx, step.Accepted)
	for _, execution := range step.Executions {
		if t.Watcher != nil {
			t.Watcher.Executed(execution)
		}
		if execution.Recovery == ByEnding {
			ended = true
			t.transcript.FallbackMessage = execution.Output
			t.noteDetail(execution.Tool + " failed, and is set to end the trial")
		}
	}
	// Once a call is accepted, its failed attempts would only teach the fault.
	t.evidence = append(t.evidence, step.turns()...)
	t.history, t.parsedEvidence = slices.Clip(t.evidence), nil
	return ended
}

func (t *trial) flag(flag Flag) {
	if !slices.Contains(t.transcript.Flags, flag) {
		t.transcript.Flags = append(t.transcript.Flags, flag)
		slices.Sort(t.transcript.Flags)
	}
}

// noteDetail sets the transcript's Detail once, so that a server's failure is not overwritten by the stand-in's.
func (t *trial) noteDetail(detail string) {
	t.transcript.Detail = cmp.Or(t.transcript.Detail, detail)
}
