// Package contract compiles tool schemas, and validates calls against them
// into issues that a small model can act on.
package contract

import (
	"encoding/json"

	"toolmend/internal/chat"
)

// Spec is a tool as its author declares it.
type Spec struct {
	chat.Tool
	Settings Settings
}

// Settings are what toolmend knows about a tool beyond its schema. They stand
// under the tool's "toolmend" key, and are never sent to a model.
type Settings struct {
	// Strict turns coercion off: repair changes none of this tool's arguments.
	Strict bool   `json:"strict,omitempty"`
	Rules  []Rule `json:"rules,omitempty"`
	// Normalize maps a field to the normalisers that repair applies to it.
	Normalize map[string]Normalizer `json:"normalize,omitempty"`
	// Example is a valid arguments object.
	Example json.RawMessage `json:"example,omitempty"`

	// ReadOnly marks a tool that changes nothing. The loop may then change its
	// valid values, or draft a call to it, without the model's say.
	ReadOnly bool `json:"read_only,omitempty"`
	// SafeToRepeat allows a transient runtime failure to be retried.
	SafeToRepeat bool `json:"safe_to_repeat,omitempty"`
	// Alternate names the tool that gets the same arguments when this one fails.
	Alternate string `json:"alternate,omitempty"`
	// FailureMessage is what the model reads when the tool fails.
	FailureMessage string `json:"failure_message,omitempty"`
	// EndOnFailure ends the trial instead of telling the model.
	EndOnFailure  bool `json:"end_on_failure,omitempty"`
	NeedsApproval bool `json:"needs_approval,omitempty"`
}

// Rule is a condition across fields, in the expr language.
type Rule struct {
	Check   string `json:"check"`
	Message string `json:"message"`
	// Field takes the blame. Empty blames the whole call.
	Field string `json:"field,omitempty"`
}

// Normalizer is a declared clean-up of a string field.
type Normalizer struct {
	Trim  bool `json:"trim,omitempty"`
	Upper bool `json:"upper,omitempty"`
	Lower bool `json:"lower,omitempty"`
	// Remove lists characters to delete.
	Remove string `json:"remove,omitempty"`
}

// View says how tools reach a model.
type View struct {
	// Stripped is true behind a server that drops most constraints, as Ollama does.
	Stripped bool
	// Revealed is true when constraints are written into the descriptions.
	Revealed bool
	// DroppedKeywords and DroppedParameters are those of chat.ModelInfo.
	DroppedKeywords, DroppedParameters string
}
