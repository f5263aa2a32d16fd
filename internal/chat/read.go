package chat

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
)

// Parsed is a message as ReadMessage found it.
type Parsed struct {
	Message
	// Results are the tool results among its parts, which are messages of their own.
	Results []Message
	// Unread has the types of the other parts, such as images. Each leaves its type in brackets in Content.
	Unread []string
}

var roleNames = map[string]Role{
	"system": System, "developer": System,
	"user": User, "human": User,
	"assistant": Assistant, "ai": Assistant, "model": Assistant,
	"tool": ToolRole, "function": ToolRole, "ipython": ToolRole,
}

// RoleNamed is the role that some API calls so, or "".
func RoleNamed(name string) Role { return roleNames[strings.ToLower(strings.TrimSpace(name))] }

// ReadMessage reads a message, or a streamed piece of one, in the form of
// OpenAI, Ollama, Anthropic, Gemini, Bedrock, the AI SDK or OpenTelemetry. It is
// the one reader for cases, servers' replies, logs and stored transcripts.
// A role that it does not know stays as it is written.
func ReadMessage(from jsonval.Fields) Parsed {
	role := from.Text("role")
	p := Parsed{Message: Message{
		Role:     cmp.Or(RoleNamed(role), Role(role)),
		Thinking: from.Text("reasoning_content", "reasoning", "thinking"),
		CallID:   from.Text("tool_call_id", "toolCallId"),
		ToolName: from.Text("name", "tool_name"),
	}}
	p.readContent(from.First("parts", "content", "contents"))
	p.Content = cmp.Or(p.Content, from.Text("refusal"))
	if calls := ReadCalls(from.First("tool_calls", "toolCalls").Items()); calls != nil {
		p.Calls = calls
	} else if retired := from["function_call"].Fields(); retired != nil {
		p.Calls = []Call{ReadCall(retired)}
	}
	return p
}

// readContent takes a string or a list of parts.
func (p *Parsed) readContent(content jsonval.Raw) {
	if !content.IsArray() {
		p.Content = content.Verbatim()
		return
	}
	var texts []string
	for _, item := range content.Items() {
		switch kind, part := openPart(item); {
		case item.IsString():
			texts = append(texts, item.Text())
		case kind == "tool_call" || kind == "tool_use":
			p.Calls = append(p.Calls, ReadCall(part))
		case kind == "tool_call_response" || kind == "tool_result":
			p.Results = append(p.Results, ReadResult(part))
		case kind == "reasoning" || kind == "thinking" || string(part["thought"]) == "true":
			// Mistral's thinking is a list of text parts.
			p.Thinking += cmp.Or(part.Text("text", "content", "thinking", "reasoning"), part["thinking"].Get("0", "text").Text())
		case strings.HasSuffix(kind, "text") || kind == "refusal":
			texts = append(texts, part.Text("text", "content", "refusal"))
		case p.Role == ToolRole:
			// A tool's own list, and not a list of parts.
			p.Content, p.Calls, p.Results = content.Verbatim(), nil, nil
			return
		default:
			texts, p.Unread = append(texts, "["+kind+"]"), append(p.Unread, kind)
		}
	}
	p.Content = strings.Join(texts, "\n")
}

// keyedParts are the parts that Gemini and Bedrock mark by a key, not by a type.
var keyedParts = map[string]string{
	"functionCall": "tool_call", "function_call": "tool_call", "toolUse": "tool_call",
	"functionResponse": "tool_result", "function_response": "tool_result", "toolResult": "tool_result",
}

// openPart returns a part's type, spelled with underscores, and its fields.
func openPart(item jsonval.Raw) (kind string, part jsonval.Fields) {
	part = unwrap(item.Fields(), "message_content")
	if kind := part.Text("type"); kind != "" {
		return strings.ReplaceAll(kind, "-", "_"), part
	}
	if part.Has("text") {
		return "text", part
	}
	for _, key := range slices.Sorted(maps.Keys(part)) {
		if keyedParts[key] != "" && part[key].IsObject() {
			return keyedParts[key], part[key].Fields()
		}
		if part.Has(key) {
			kind = cmp.Or(kind, key)
		}
	}
	return kind, part
}

// unwrap takes off a wrapper such as {"function": {...}}, if there is one.
func unwrap(outer jsonval.Fields, key string) jsonval.Fields {
	if inner := outer[key].Fields(); inner != nil {
		return inner
	}
	return outer
}

// ReadCalls reads the items of a list of calls.
func ReadCalls(items []jsonval.Raw) (calls []Call) {
	for _, item := range items {
		calls = append(calls, ReadCall(unwrap(item.Fields(), "tool_call")))
	}
	return calls
}

// ReadCall reads a call. Its arguments may be a string of JSON or a value.
func ReadCall(from jsonval.Fields) Call {
	function := unwrap(from, "function")
	return Call{
		ID:        from.Text("call_id", "toolCallId", "tool_call_id", "toolUseId", "id"),
		Name:      function.Text("name", "toolName", "tool_name"),
		Arguments: function.First("arguments", "args", "input").Verbatim(),
	}
}

// ReadResult reads a part or an item that holds a tool's result.
func ReadResult(from jsonval.Fields) Message {
	output := from.First("response", "result", "output", "content")
	if tagged := output.Fields(); len(tagged) == 2 && tagged.Has("type") && tagged.Has("value") {
		output = tagged["value"]
	}
	if parts := output.Items(); len(parts) == 1 && parts[0].Get("type").Text() == "text" {
		output = parts[0].Get("text")
	}
	return Message{
		Role: ToolRole, Content: output.Verbatim(), ToolName: from.Text("toolName", "tool_name", "name"),
		CallID: from.Text("toolCallId", "tool_call_id", "tool_use_id", "toolUseId", "call_id", "id"),
	}
}

// UnmarshalJSON reads any form that ReadMessage does.
func (m *Message) UnmarshalJSON(data []byte) error {
	if raw := jsonval.Raw(data); raw.Exists() && !raw.IsObject() {
		return errors.New("a message must be an object")
	}
	*m = ReadMessage(jsonval.Raw(data).Fields()).Message
	return nil
}

// UnmarshalJSON reads any form that ReadCall does.
func (c *Call) UnmarshalJSON(data []byte) error {
	*c = ReadCall(jsonval.Raw(data).Fields())
	return nil
}
