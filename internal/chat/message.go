// Package chat holds the words that every other package shares: messages,
// calls, replies and issues. It imports only jsonval.
package chat

import "encoding/json"

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one turn of a conversation. Its JSON is OpenAI's chat form.
type Message struct {
	Role     Role   `json:"role"`
	Content  string `json:"content"`
	Thinking string `json:"reasoning_content,omitempty"`
	Calls    []Call `json:"tool_calls,omitempty"`
	// CallID and ToolName name the call that a tool result answers.
	CallID   string `json:"tool_call_id,omitempty"`
	ToolName string `json:"name,omitempty"`
}

// Call is a tool call as a model wrote it.
type Call struct {
	ID   string
	Name string
	// Arguments is verbatim text, and may be anything but JSON.
	Arguments string
}

// MarshalJSON writes OpenAI's form, with the arguments in a string.
func (c Call) MarshalJSON() ([]byte, error) {
	type function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	return json.Marshal(struct {
		ID       string   `json:"id,omitempty"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}{c.ID, "function", function{c.Name, c.Arguments}})
}

// Tool is what a model is told about one tool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}
