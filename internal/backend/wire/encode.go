package wire

import (
	"encoding/json"

	"github.com/ollama/ollama/api"

	"toolmend/internal/chat"
)

// Tool is a tool as both APIs offer it, with its schema as raw JSON.
type Tool struct {
	Type     string    `json:"type"`
	Function chat.Tool `json:"function"`
}

// Tools offers tools to a server. For Ollama, each schema is put in a form that it accepts.
func Tools(tools []chat.Tool, toOllama bool) []Tool {
	out := make([]Tool, len(tools))
	for i, tool := range tools {
		if len(tool.Parameters) == 0 {
			tool.Parameters = json.RawMessage(emptySchema)
		} else if toOllama {
			tool.Parameters = cachedAcceptedSchema(tool.Parameters)
		}
		out[i] = Tool{Type: "function", Function: tool}
	}
	return out
}

// OllamaMessage is Ollama's message with arguments that are never rounded.
type OllamaMessage struct {
	api.Message
	ToolCalls []OllamaCall `json:"tool_calls,omitempty"`
}

// OllamaCall is a call whose arguments are raw JSON.
type OllamaCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Index     int             `json:"index"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// OllamaMessages encodes messages whose calls all hold JSON, as Adapt leaves them.
func OllamaMessages(messages []chat.Message) []OllamaMessage {
	out := make([]OllamaMessage, len(messages))
	for i, message := range messages {
		out[i].Message = api.Message{Role: string(message.Role), Content: message.Content, Thinking: message.Thinking}
		if message.Role == chat.ToolRole {
			out[i].ToolName, out[i].ToolCallID = message.ToolName, message.CallID
		}
		out[i].ToolCalls = OllamaCalls(message.Calls)
	}
	return out
}

// OllamaCalls encodes calls whose arguments are JSON.
func OllamaCalls(calls []chat.Call) []OllamaCall {
	var out []OllamaCall
	for i, call := range calls {
		encoded := OllamaCall{ID: call.ID}
		encoded.Function.Index, encoded.Function.Name, encoded.Function.Arguments = i, call.Name, json.RawMessage(call.Arguments)
		out = append(out, encoded)
	}
	return out
}

// ResponseFormat is OpenAI's way to ask for text decoded under a schema.
func ResponseFormat(schema json.RawMessage) json.RawMessage {
	return json.RawMessage(`{"type":"json_schema","json_schema":{"name":"reply","schema":` + string(schema) + `}}`)
}
