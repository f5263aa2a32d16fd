package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/loop/repair"
)

// runStep runs one step, from its judged first attempt to its outcome.
func (t *trial) runStep(ctx context.Context, first Attempt) (Step, error) {
	step, err := t.heal(ctx, first)
	if err == nil {
		if len(step.Accepted) > 0 {
			err = t.revise(ctx, &step)
		} else if step.Outcome == NoCall && len(first.Calls) == 0 && t.Policy.SecondLook {
			err = t.lookAgain(ctx, &step)
		}
		if t.ForgiveChecks && ctx.Err() == nil {
			err = nil
		}
	}
	t.transcript.Answer = ""
	switch last := step.Attempts[len(step.Attempts)-1]; {
	case err != nil:
		step.Outcome, step.Accepted = Error, nil
	case len(step.Accepted) == 0 && step.Outcome != Fallback:
		t.transcript.Answer = cmp.Or(step.Question, last.textForUser())
	}
	if t.Watcher != nil {
		t.Watcher.Settled(step)
	}
	return step, err
}

// heal retries until the calls are valid, or the step ends without any.
func (t *trial) heal(ctx context.Context, first Attempt) (Step, error) {
	step := Step{Attempts: []Attempt{first}}
	t.first = &first
	// failed is the latest reply with calls, which a nudge still refers to.
	failed := first.Calls
	for retry := 1; ; retry++ {
		last := &step.Attempts[len(step.Attempts)-1]
		lacking := t.repairFromWords(&step, last.Calls)
		if t.Watcher != nil {
			t.Watcher.Attempted(step)
		}
		if len(lacking) > 0 {
			step.askUser(lacking)
			return step, nil
		}
		retriesLeft := retry <= t.Policy.Retries
		outcome, settled := step.outcomeSoFar(t.evidence)
		if !settled && !retriesLeft && step.onlyMentions() {
			outcome, settled = NoCall, true
		}
		nudging := outcome == Dropped && len(last.Calls) == 0 && t.Policy.Nudge && retriesLeft
		if settled && !nudging {
			step.settle(outcome)
			return step, nil
		}
		if !nudging {
			failed = last.Calls
		}
		stuck := step.repeatsItself()
		if stuck {
			t.flag(Stuck)
		}
		if stuck && t.Policy.StopWhenStuck && retriesLeft && t.Policy.EscalateTo != "" {
			retry = t.Policy.Retries
		} else if !retriesLeft || stuck && t.Policy.StopWhenStuck {
			step.Outcome = Fallback
			t.noteDetail(fallbackDetail(len(step.Attempts), failed))
			return step, nil
		}

		attempt, err := t.retry(ctx, last, failed, retry)
		if err != nil {
			return step, err
		}
		step.add(attempt)
		if step.drifted() {
			t.flag(Drift)
		}
	}
}

// retry answers the last attempt and asks again.
func (t *trial) retry(ctx context.Context, last *Attempt, failed []repair.Call, retry int) (Attempt, error) {
	form := t.formFor(failed, t.Policy.Retries-retry+1)
	q := requestOverrides{retry: retry, format: form.schema}
	if form.omitsAttempts {
		turns := t.promptTurns(form.instruction)
		q.messages, last.Feedback = slices.Concat(t.evidence, turns), turns[len(turns)-1:]
	} else if t.Policy.Feedback != config.NoFeedback {
		// The results of a batch mean nothing without the calls that they answer.
		turn := historyTurn(*last)
		if t.Policy.Forget && len(last.Calls) == 1 && !last.Calls[0].Ambiguous {
			t.history, turn.Calls = slices.Clip(t.evidence), nil
		} else {
			t.history = append(t.history, turn)
		}
		last.Feedback = t.feedback(*last, turn.Calls, failed, form, retry == t.Policy.Retries)
		t.history = append(t.history, last.Feedback...)
	}
	attempt, err := t.ask(ctx, q)
	if err != nil {
		return attempt, err
	}
	attempt.Decoding = form.decoding
	t.judge(&attempt, form.read(attempt.Reply))
	return attempt, nil
}

// textForUser is what the model said to the user in an attempt that made no call.
func (a Attempt) textForUser() string {
	if repair.Ambiguous(a.Calls) {
		return repair.Prose(a.Reply.Content + a.Reply.Swallowed)
	}
	return a.Text
}

// onlyMentions reports whether the step has had no call, apart from calls that the model only mentioned in prose.
func (s Step) onlyMentions() bool {
	return !slices.ContainsFunc(s.Attempts, func(a Attempt) bool { return len(a.Calls) > 0 && !repair.Ambiguous(a.Calls) })
}

// add appends a retry, tracing its calls back to the first attempt's.
func (s *Step) add(retry Attempt) {
	retry.Succeeds = s.matchSuccessors(retry.Calls)
	s.Attempts = append(s.Attempts, retry)
}

// outcomeSoFar is the outcome that the last attempt gives the step. It is not
// settled while that attempt still fails.
func (s Step) outcomeSoFar(conversation []chat.Message) (outcome Outcome, settled bool) {
	last := s.Attempts[len(s.Attempts)-1]
	verdict := repair.VerdictOf(last.Calls)
	switch {
	case len(s.Attempts) > 1 && s.onlyMentions():
		// Told that nothing has run, the model still made no call.
		return NoCall, true
	case verdict == repair.Invalid:
		return Fallback, false
	case len(s.Attempts) == 1:
		return map[repair.Verdict]Outcome{repair.Valid: Valid, repair.Repairable: Repaired, repair.NoCall: NoCall}[verdict], true
	case verdict == repair.NoCall && Asks(last.Text, conversation):
		return Asked, true
	}
	for i, call := range s.Attempts[0].Calls {
		if !call.Valid() && !slices.Contains(last.Succeeds, i) {
			return Dropped, true
		}
	}
	if last.Source == FromStronger {
		return Escalated, true
	}
	return Healed, true
}

// settle ends the step with the calls, if any, of its last attempt.
func (s *Step) settle(outcome Outcome) {
	if s.Outcome = outcome; outcome == NoCall {
		return
	}
	for _, call := range s.Attempts[len(s.Attempts)-1].Calls {
		for _, accepted := range call.Final() {
			if strings.TrimSpace(accepted.Arguments) == "" {
				accepted.Arguments = "{}"
			}
			s.Accepted = append(s.Accepted, accepted)
		}
	}
}

func fallbackDetail(attempts int, failed []repair.Call) string {
	var problems []string
	for _, call := range failed {
		for _, issue := range call.Open() {
			problems = append(problems, call.Tool+": "+issue.Message)
		}
	}
	return fmt.Sprintf("attempt %d still failed: %s", attempts, strings.Join(problems, "; "))
}

func resultFor(call chat.Call, content string) chat.Message {
	return chat.Message{Role: chat.ToolRole, CallID: call.ID, ToolName: call.Name, Content: content}
}

// turns are a step's accepted calls and their results, as messages.
func (s Step) turns() []chat.Message {
	if len(s.Accepted) == 0 {
		return nil
	}
	turns := []chat.Message{{Role: chat.Assistant, Calls: s.Accepted}}
	for i, call := range s.Accepted {
		output := "The call was accepted."
		if s.Executions != nil {
			output = s.Executions[i].Output
		}
		turns = append(turns, resultFor(call, output))
	}
	return turns
}
