package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// PolicyEntry changes some settings of the policy that it extends.
type PolicyEntry struct {
	Extends          string     `json:"extends,omitempty"`
	Retries          *int       `json:"retries,omitempty"`
	Repair           *bool      `json:"repair,omitempty"`
	Feedback         *Feedback  `json:"feedback,omitempty"`
	Decoding         *Decoding  `json:"decoding,omitempty"`
	Instruction      *string    `json:"instruction,omitempty"`
	InstructionRole  *chat.Role `json:"instruction_role,omitempty"`
	RetryTemperature *float64   `json:"retry_temperature,omitempty"`
	TemperatureStep  *float64   `json:"temperature_step,omitempty"`
	Example          *bool      `json:"example,omitempty"`
	Restate          *bool      `json:"restate,omitempty"`
	Forget           *bool      `json:"forget,omitempty"`
	Grounded         *bool      `json:"grounded,omitempty"`
	ActOnDoubts      *bool      `json:"act_on_doubts,omitempty"`
	SecondLook       *bool      `json:"second_look,omitempty"`
	Nudge            *bool      `json:"nudge,omitempty"`
	StopWhenStuck    *bool      `json:"stop_when_stuck,omitempty"`
	Reveal           *bool      `json:"reveal,omitempty"`
	EscalateTo       *string    `json:"escalate_to,omitempty"`
	StandIn          *string    `json:"stand_in,omitempty"`
	MaxSteps         *int       `json:"max_steps,omitempty"`
	FallbackMessage  *string    `json:"fallback_message,omitempty"`
}

// PolicyNames lists the presets, then the user's own policies.
func (f File) PolicyNames() []string {
	var names []string
	for _, preset := range Presets() {
		names = append(names, preset.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Policy resolves a preset or one of the user's policies. An entry named
// after a preset adjusts that preset; any other extends feedback by default.
func (f File) Policy(name string) (Policy, error) {
	policy, err := f.resolve(name, nil)
	if err != nil {
		return policy, err
	}
	if err := policy.Check(); err != nil {
		return policy, fmt.Errorf("policy %q: %w", name, err)
	}
	return policy, nil
}

func (f File) resolve(name string, children []string) (Policy, error) {
	policy, isPreset := Preset(name)
	entry, defined := f.Policies[name]
	circular := slices.Contains(children, name)
	switch {
	case isPreset && (!defined || circular):
		return policy, nil
	case !defined:
		return policy, fmt.Errorf("unknown policy %q: the policies are %s", name, strings.Join(f.PolicyNames(), ", "))
	case circular:
		return policy, fmt.Errorf("policy %q extends itself", name)
	}
	if entry.Extends != "" || !isPreset {
		var err error
		if policy, err = f.resolve(cmp.Or(entry.Extends, DefaultPolicy), append(children, name)); err != nil {
			return policy, err
		}
	}
	// The entry's keys are the policy's own, so its JSON overlays exactly those that are set.
	if err := json.Unmarshal([]byte(jsonval.Encode(entry)), &policy); err != nil {
		return policy, err
	}
	policy.Name = name
	if policy.Decoding == "free" {
		policy.Decoding = Free
	}
	return policy, nil
}
