package config

import (
	"errors"
	"fmt"
	"slices"

	"toolmend/internal/chat"
)

// Feedback is how much a failed attempt is told.
type Feedback string

// The levels of feedback.
const (
	// NoFeedback asks again as if nothing had happened.
	NoFeedback Feedback = "none"
	Generic    Feedback = "generic"
	Precise    Feedback = "precise"
	WithSchema Feedback = "schema"
)

// Decoding is how a retry's output is constrained.
type Decoding string

// The ways to decode a retry. Unconstrained is the zero value.
const (
	Free        Decoding = ""
	Constrained Decoding = "constrained"
	Patch       Decoding = "patch"
)

// Policy is a named set of the loop's settings, explained in docs/policies.md.
type Policy struct {
	Name     string   `json:"name"`
	Retries  int      `json:"retries"`
	Repair   bool     `json:"repair,omitempty"`
	Feedback Feedback `json:"feedback"`
	Decoding Decoding `json:"decoding,omitempty"`
	// Instruction replaces the built-in text that follows the errors.
	Instruction     string    `json:"instruction,omitempty"`
	InstructionRole chat.Role `json:"instruction_role"`
	// RetryTemperature is the least temperature of a retry, and
	// TemperatureStep is added for each one.
	RetryTemperature float64 `json:"retry_temperature,omitempty"`
	TemperatureStep  float64 `json:"temperature_step,omitempty"`
	Example          bool    `json:"example,omitempty"`
	Restate          bool    `json:"restate,omitempty"`
	Forget           bool    `json:"forget,omitempty"`
	Grounded         bool    `json:"grounded,omitempty"`
	ActOnDoubts      bool    `json:"act_on_doubts,omitempty"`
	SecondLook       bool    `json:"second_look,omitempty"`
	Nudge            bool    `json:"nudge,omitempty"`
	StopWhenStuck    bool    `json:"stop_when_stuck,omitempty"`
	Reveal           bool    `json:"reveal,omitempty"`
	EscalateTo       string  `json:"escalate_to,omitempty"`
	StandIn          string  `json:"stand_in,omitempty"`
	MaxSteps         int     `json:"max_steps"`
	FallbackMessage  string  `json:"fallback_message,omitempty"`
	// Agent is set, to the hash of its command, where the policy stands for the
	// user's own agent. No other setting applies then.
	Agent string `json:"agent,omitempty"`
}

// DefaultAgent names the policy that `eval run --agent COMMAND` is measured as.
const DefaultAgent = "agent"

// DefaultPolicy names the policy used when none is chosen.
const DefaultPolicy = "feedback"

// MaxRetries is the highest retry cap that a policy may set.
const MaxRetries = 50

// Presets returns the built-in policies.
func Presets() []Policy {
	preset := func(name string, change func(*Policy)) Policy {
		policy := Policy{Name: name, Retries: 3, Feedback: Precise, InstructionRole: chat.User, MaxSteps: 8}
		change(&policy)
		return policy
	}
	return []Policy{
		preset("none", func(p *Policy) { p.Retries = 0 }),
		preset("resample", func(p *Policy) { p.Feedback, p.RetryTemperature = NoFeedback, 0.7 }),
		preset(DefaultPolicy, func(*Policy) {}),
		preset("repair", func(p *Policy) { p.Retries, p.Repair = 0, true }),
		preset("constrained", func(p *Policy) { p.Decoding = Constrained }),
		preset("patch", func(p *Policy) { p.Decoding = Patch }),
		preset("best", func(p *Policy) {
			p.Repair, p.Decoding, p.Restate, p.Grounded, p.StopWhenStuck = true, Constrained, true, true, true
			p.ActOnDoubts, p.SecondLook = true, true
		}),
	}
}

// Preset finds a built-in policy by name.
func Preset(name string) (Policy, bool) {
	presets := Presets()
	i := slices.IndexFunc(presets, func(p Policy) bool { return p.Name == name })
	if i < 0 {
		return Policy{}, false
	}
	return presets[i], true
}

// Check names the first setting that is out of range or contradicts another.
func (p Policy) Check() error {
	switch {
	case p.Retries < 0 || p.Retries > MaxRetries:
		return fmt.Errorf("retries must be from 0 to %d, not %d", MaxRetries, p.Retries)
	case !slices.Contains([]Feedback{NoFeedback, Generic, Precise, WithSchema}, p.Feedback):
		return fmt.Errorf("feedback must be none, generic, precise or schema, not %q", p.Feedback)
	case !slices.Contains([]Decoding{Free, Constrained, Patch}, p.Decoding):
		return fmt.Errorf("decoding must be free, constrained or patch, not %q", p.Decoding)
	case p.InstructionRole != chat.User && p.InstructionRole != chat.System:
		return fmt.Errorf("instruction_role must be user or system, not %q", p.InstructionRole)
	case p.RetryTemperature < 0 || p.TemperatureStep < 0:
		return errors.New("retry_temperature and temperature_step cannot be negative")
	case p.MaxSteps < 1:
		return errors.New("max_steps must be at least 1")
	case p.Feedback == NoFeedback && (p.Decoding != Free || p.Example || p.Restate || p.Nudge):
		return errors.New("decoding, example, restate and nudge all speak to the model, so they need feedback other than none")
	case p.EscalateTo != "" && p.Retries == 0:
		return errors.New("escalate_to takes the last retry, so it needs retries of at least 1")
	}
	return nil
}

// WithRetryCap applies a model's own cap, if it has one, to a policy that retries.
func (p Policy) WithRetryCap(retries *int) Policy {
	if retries != nil && p.Retries > 0 {
		p.Retries = *retries
	}
	return p
}
