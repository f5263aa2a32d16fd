package record

import (
	"strings"

	"toolmend/internal/grade"
)

// EditKind says what an edit changes.
type EditKind string

// The kinds of edit.
const (
	// EditDescription replaces the description of a field, or of a tool if Field is empty.
	EditDescription EditKind = "description"
	// EditSystemPrompt adds After to the system prompt, as a line.
	EditSystemPrompt EditKind = "system_prompt"
	// EditPolicy changes the setting named by Field. Before and After are JSON.
	EditPolicy EditKind = "policy"
)

// Edit is a change that `eval tune` proposes.
type Edit struct {
	Kind   EditKind `json:"kind"`
	Tool   string   `json:"tool,omitempty"`
	Field  string   `json:"field,omitempty"`
	Before string   `json:"before"`
	After  string   `json:"after"`
	// Why sums up in one line the misses that prompted the edit, and Misses lists them.
	Why    string     `json:"why"`
	Misses []CaseMiss `json:"misses,omitempty"`
}

// CaseMiss is a miss, and the id of the case that it was in.
type CaseMiss struct {
	Case string `json:"case"`
	grade.Miss
}

// Target names what the edit changes, as in "the description of book.minutes".
func (e Edit) Target() string {
	switch e.Kind {
	case EditDescription:
		return "the description of " + e.Path()
	case EditPolicy:
		return "the policy's " + e.Field
	default:
		return "the system prompt"
	}
}

// Path is the tool's name, with the field if there is one.
func (e Edit) Path() string { return strings.TrimSuffix(e.Tool+"."+e.Field, ".") }
