package capture

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// Capture is a step seen in production: a judged first attempt, and its retries so far.
type Capture struct {
	Turns []Turn `json:"turns"`
	// Ended is the outcome of a step that our own loop ran, which no later reply can change.
	Ended loop.Outcome `json:"ended,omitempty"`
	// Accepted are the calls that got through such a step.
	Accepted []chat.Call `json:"accepted,omitempty"`
	// Revisions and Question are what our loop did about doubts; see loop.Step.
	Revisions []loop.Revision `json:"revisions,omitempty"`
	Question  string          `json:"question,omitempty"`
}

// NoRetrySeen is the outcome of a failure whose retry was not logged, or did not
// reach the model. Nobody knows whether it was healed, so it is no fallback.
const NoRetrySeen loop.Outcome = "no_retry_seen"

// Outcomes lists those of production, from best to worst.
var Outcomes = slices.Insert(slices.Clone(loop.Outcomes), slices.Index(loop.Outcomes, loop.Fallback), NoRetrySeen)

// Side says which neighbour a capture is waiting for.
type Side string

// The sides.
const (
	// ForRetry is a capture whose last reply failed.
	ForRetry Side = "retry"
	// ForFailure is one that starts with a retry, whose failure has not been seen.
	ForFailure Side = "failure"
	// ForModel is one that came as log events, before the span that names its model.
	ForModel Side = "model"
)

// Sides lists every side.
var Sides = []Side{ForRetry, ForFailure, ForModel}

// First is the first attempt.
func (c *Capture) First() *Turn { return &c.Turns[0] }

// Links are those under which the capture waits on one side: none, if it does not.
func (c *Capture) Links(side Side) []string {
	last := &c.Turns[len(c.Turns)-1]
	switch {
	case side == ForModel && c.First().Span != "" && c.First().Model == "" && len(c.First().Calls) > 0:
		return []string{c.First().Span}
	case c.Ended != "" || len(c.Turns) > config.MaxRetries:
		return nil
	case side == ForRetry && last.Failed():
		return last.Leaves
	case side == ForFailure && c.First().Retry:
		return c.First().Follows
	}
	return nil
}

// Waits reports whether something that comes later could still join the capture.
func (c *Capture) Waits() bool {
	return slices.ContainsFunc(Sides, func(side Side) bool { return len(c.Links(side)) > 0 })
}

// Step is the capture as the loop would have recorded it. One whose retries all failed is a fallback.
func (c *Capture) Step() loop.Step {
	attempts := make([]loop.Attempt, len(c.Turns))
	for i, turn := range c.Turns {
		attempts[i] = turn.Attempt
	}
	if c.Ended != "" {
		return loop.Step{Attempts: attempts, Outcome: c.Ended, Accepted: c.Accepted, Revisions: c.Revisions, Question: c.Question}
	}
	step := loop.Follow(c.First().Messages, attempts)
	if step.Outcome == loop.Fallback && len(attempts) == 1 {
		step.Outcome = NoRetrySeen
	}
	return step
}

// Transcript is the capture as a trial of one step.
func (c *Capture) Transcript() loop.Transcript {
	step := c.Step()
	return loop.Transcript{Steps: []loop.Step{step}, Outcome: step.Outcome}
}

// Tally counts the capture towards the rates. Correction success leaves out a failure with no retry seen.
func (c *Capture) Tally() metrics.Tally {
	transcript := c.Transcript()
	tally := grade.Tally(&dataset.Case{}, transcript, grade.Result{Grade: grade.Ungraded})
	if transcript.Outcome == NoRetrySeen {
		tally.EachPlace(func(_, _ string, counts *metrics.RateCounts) { counts.Correction = metrics.Count{} })
	}
	return tally
}
