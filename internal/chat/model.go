package chat

import (
	"context"
	"encoding/json"
)

// Model answers requests. An error always means that infrastructure failed:
// whatever the model itself got wrong comes back in a Reply.
type Model interface {
	Chat(ctx context.Context, request Request) (Reply, error)
}

// Request asks a model for its next turn.
type Request struct {
	Messages []Message
	Tools    []Tool
	Options  Options
	// Format, when set, is a JSON Schema that the reply's text is decoded under.
	Format json.RawMessage
}

// Options are the sampling settings of a request.
type Options struct {
	Temperature float64 `json:"temperature"`
	Seed        int     `json:"seed"`
	MaxTokens   int     `json:"max_tokens,omitempty"`
	// NumCtx of 0 and a nil Think leave the choice to the server.
	NumCtx int   `json:"num_ctx,omitempty"`
	Think  *bool `json:"think,omitempty"`
}

// FinishLength is the finish reason of a reply that was cut at the token cap.
const FinishLength = "length"

// Reply is one model turn.
type Reply struct {
	Content      string `json:"content,omitempty"`
	Thinking     string `json:"thinking,omitempty"`
	Calls        []Call `json:"calls,omitempty"`
	FinishReason string `json:"finish_reason,omitempty"`
	// Swallowed is output that the server took for a call and then dropped or
	// refused, as recovered. It is judged as that call, never as call_in_text.
	Swallowed string `json:"swallowed,omitempty"`
	// Refusal is the server's complaint about output that it could not parse.
	Refusal string `json:"refusal,omitempty"`
	Usage   Usage  `json:"usage,omitzero"`
}

// Message is the reply as a turn of the conversation.
func (r Reply) Message() Message {
	return Message{Role: Assistant, Content: r.Content, Thinking: r.Thinking, Calls: r.Calls}
}

// Usage is what replies cost.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// LatencyMS is the model's working time, without queueing or loading
	// where the server reports those apart.
	LatencyMS float64 `json:"latency_ms"`
}

// Add charges other to u.
func (u *Usage) Add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.LatencyMS += other.LatencyMS
}

// Tokens is prompt and completion together.
func (u Usage) Tokens() int { return u.PromptTokens + u.CompletionTokens }

// ModelInfo is what is known about a model and its server that could move a rate.
type ModelInfo struct {
	// Name is the model as the user named it, such as "qwen3:8b" or "openai:qwen".
	Name          string `json:"name"`
	Server        string `json:"server,omitempty"`
	ServerVersion string `json:"server_version,omitempty"`
	Digest        string `json:"digest,omitempty"`
	Quantization  string `json:"quantization,omitempty"`
	TemplateHash  string `json:"template_hash,omitempty"`
	Thinks        bool   `json:"thinks,omitempty"`
	// Constrained marks a server that constrains or coerces calls, so that
	// first-attempt validity is high by construction.
	Constrained bool `json:"constrained,omitempty"`
	// StripsSchemas marks a server that hides most constraints from the model.
	StripsSchemas bool `json:"strips_schemas,omitempty"`
	// DroppedKeywords and DroppedParameters list, between spaces, what the model's
	// template hides besides: keywords of a schema, and parameters by their name.
	DroppedKeywords   string `json:"dropped_keywords,omitempty"`
	DroppedParameters string `json:"dropped_parameters,omitempty"`
	// Adaptations says how requests were changed for the server to accept them, such as "no seed".
	Adaptations string `json:"adaptations,omitempty"`
}

// SameModel reports whether two descriptions are of the same weights, template
// and server. What probes found is left out, since a probe can fail.
func (m ModelInfo) SameModel(other ModelInfo) bool {
	return m.Name == other.Name && m.Server == other.Server && m.ServerVersion == other.ServerVersion &&
		m.Digest == other.Digest && m.Quantization == other.Quantization && m.TemplateHash == other.TemplateHash
}

// NonStringEnum stands in DroppedKeywords for an enum of anything but strings.
const NonStringEnum = "enum:non-string"

// ModelConfig describes a model and the settings that it runs under.
type ModelConfig struct {
	ModelInfo
	// Options has no seed: each attempt records its own.
	Options Options `json:"options"`
	// Retries, if set, replaces the cap of every policy that retries.
	Retries *int `json:"retries,omitempty"`
}

// ConfiguredModel is a model that is ready to be asked, with its settings.
type ConfiguredModel struct {
	ModelConfig
	Model
}
