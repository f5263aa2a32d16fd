package gate

import (
	"context"

	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
)

// PinState is how a must_pass case did.
type PinState string

// The states of a must_pass case.
const (
	// PinHeld was right on every repeat.
	PinHeld PinState = "held"
	// PinFlaky failed, but was right on another repeat or an extra try.
	PinFlaky PinState = "flaky"
	// PinOpen failed, and had already failed a repeat in the baseline.
	PinOpen PinState = "open"
	// PinBroken failed every repeat and extra try, and fails the gate.
	PinBroken PinState = "broken"
	// PinUndecided was never right, but some of its tries did not finish.
	PinUndecided PinState = "undecided"
)

// Pin is a must_pass case under one model and policy.
type Pin struct {
	CaseID
	Arm
	State PinState `json:"state"`
	// Right counts the repeats, and Extra the further tries.
	Right  metrics.Count `json:"right"`
	Extra  metrics.Count `json:"extra,omitzero"`
	Reason string        `json:"reason,omitempty"`
}

func (p Pin) String() string { return p.CaseID.String() + " (" + p.Arm.String() + ")" }

// judgePin takes the counts of the case on each side. The base's may be nil.
func (j *judge) judgePin(ctx context.Context, pair casePair, arm Arm, base, next *metrics.CaseCounts) (Pin, error) {
	pin := Pin{CaseID: pair.CaseID, Arm: arm, State: PinHeld, Right: next.Right}
	if pin.Right.N > 0 && pin.Right.K == pin.Right.N {
		return pin, nil
	}
	trials, err := j.trials(ctx, pair, nextSide, arm)
	if err != nil {
		return pin, err
	}
	for _, trial := range trials {
		switch {
		case trial.Transcript.Outcome == loop.Error:
		case trial.Extra:
			pin.Extra.Observe(trial.Grade == grade.Right)
		case pin.Reason == "":
			pin.Reason = trial.Reason
		}
	}
	run := j.sides[nextSide].Run
	planned := run.Repeat + run.ExtraTries
	if pair.regraded[nextSide] != nil {
		// The run made its extra tries by the grades that it gave then.
		planned = run.Repeat
	}
	switch {
	case base != nil && base.Right.K < base.Right.N:
		pin.State = PinOpen
	case pin.Right.K+pin.Extra.K > 0:
		pin.State = PinFlaky
	case pin.Right.N+pin.Extra.N < max(planned, len(trials)):
		pin.State = PinUndecided
	default:
		pin.State = PinBroken
	}
	return pin, nil
}
