package logs

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
)

// readMessages reads a list of messages, or one, in any of the known forms.
// A message that names no role has the given one, and so has a bare string.
func readMessages(list gjson.Result, role chat.Role) []chat.Message {
	var messages []chat.Message
	for _, item := range list.Array() {
		if item = embedded(item); item.Type == gjson.String {
			messages = append(messages, chat.Message{Role: role, Content: item.Str})
		} else if message := fieldsOf(item); message != nil {
			messages = appendMessage(messages, message, role)
		}
	}
	return messages
}

// isMessage reports whether a value is a message in one of the known forms.
func isMessage(value gjson.Result) bool {
	message := fieldsOf(value)
	return message.text("role") != "" || isLangChain(message) || isResponsesItem(message)
}

// appendMessage may add several messages: some forms put tool results inside another turn.
func appendMessage(messages []chat.Message, from fields, role chat.Role) []chat.Message {
	if isResponsesItem(from) {
		return appendResponsesItem(messages, from)
	}
	name := from.text("role")
	if isLangChain(from) {
		name, from = openLangChain(from)
	}
	message := chat.Message{
		Role:     cmp.Or(roles[strings.ToLower(strings.TrimSpace(name))], role),
		Thinking: from.text("reasoning_content", "reasoning", "thinking"),
		CallID:   from.text("tool_call_id", "toolCallId"),
	}
	if message.Role == chat.ToolRole {
		message.ToolName = from.text("name", "tool_name")
	}
	results := readContent(&message, from.first("parts", "content", "contents", "refusal"))
	if calls := readCalls(from); len(calls) > 0 {
		message.Calls = calls
	}
	messages = append(messages, results...)
	if len(results) > 0 && message.Content == "" && len(message.Calls) == 0 {
		return messages
	}
	return append(messages, message)
}

var roles = map[string]chat.Role{
	"system": chat.System, "developer": chat.System,
	"user": chat.User, "human": chat.User,
	"assistant": chat.Assistant, "ai": chat.Assistant, "model": chat.Assistant,
	"tool": chat.ToolRole, "function": chat.ToolRole, "ipython": chat.ToolRole,
}

// readContent fills in a message from a string or a list of parts, and
// returns the tool results that were among the parts.
func readContent(message *chat.Message, content gjson.Result) (results []chat.Message) {
	if !content.IsArray() {
		message.Content = verbatim(content)
		return nil
	}
	var texts []string
	for _, item := range content.Array() {
		part := fieldsOf(inside(item, "message_content"))
		switch kind := strings.ReplaceAll(part.text("type"), "-", "_"); {
		case item.Type == gjson.String:
			texts = append(texts, item.Str)
		case kind == "tool_call" || kind == "tool_use":
			message.Calls = append(message.Calls, readCall(part))
		case kind == "tool_call_response" || kind == "tool_result":
			results = append(results, readResult(part))
		case kind == "reasoning" || kind == "thinking":
			message.Thinking += part.text("text", "content", "thinking", "reasoning")
		case strings.HasSuffix(kind, "text") || kind == "refusal" || kind == "" && part.has("text"):
			texts = append(texts, part.text("text", "content", "refusal"))
		case message.Role == chat.ToolRole:
			// A tool's own list, and not a list of parts.
			message.Content = verbatim(content)
			return nil
		default:
			texts = append(texts, "["+kind+"]")
		}
	}
	message.Content = strings.Join(texts, "\n")
	return results
}

func readResult(part fields) chat.Message {
	result := chat.Message{
		Role:     chat.ToolRole,
		CallID:   part.text("toolCallId", "tool_use_id", "call_id", "id"),
		ToolName: part.text("toolName", "name"),
	}
	output := part.first("response", "result", "output", "content")
	if tagged := fieldsOf(output); len(tagged) == 2 && tagged.has("type") && tagged.has("value") {
		output = tagged["value"]
	}
	result.Content = verbatim(output)
	if parts := output.Array(); output.IsArray() && len(parts) == 1 && parts[0].Get("type").Str == "text" {
		result.Content = parts[0].Get("text").Str
	}
	return result
}

// readCalls prefers the copy of the calls that is nearest to what the model
// wrote. LangChain parses arguments, leniently when it streams, and keeps the
// provider's own text beside them.
func readCalls(message fields) []chat.Call {
	extra := fieldsOf(message["additional_kwargs"])
	parsed := append(message.first("tool_calls", "toolCalls").Array(), message["invalid_tool_calls"].Array()...)
	items := parsed
	for _, written := range [][]gjson.Result{extra["tool_calls"].Array(), message["tool_call_chunks"].Array()} {
		if len(written) > 0 && (len(parsed) == 0 || len(written) == len(parsed)) {
			items = written
			break
		}
	}
	if len(items) == 0 {
		items = append(message["function_call"].Array(), extra["function_call"].Array()...)
	}
	var calls []chat.Call
	for _, item := range items {
		calls = append(calls, readCall(fieldsOf(inside(item, "tool_call"))))
	}
	return calls
}

func readCall(call fields) chat.Call {
	id := call.text("call_id", "toolCallId", "id")
	if function := fieldsOf(call["function"]); function != nil {
		call = function
	}
	return chat.Call{ID: id, Name: call.text("name", "toolName"), Arguments: verbatim(call.first("arguments", "args", "input"))}
}

// inside takes off a wrapper such as {"message": {...}}, if there is one.
func inside(value gjson.Result, key string) gjson.Result {
	if inner := value.Get(key); inner.IsObject() {
		return inner
	}
	return value
}

// replyOf is the first assistant message among a model's output. Later ones are other choices.
func replyOf(messages []chat.Message) chat.Reply {
	for _, message := range messages {
		if message.Role == chat.Assistant {
			return chat.Reply{Content: message.Content, Thinking: message.Thinking, Calls: message.Calls}
		}
	}
	return chat.Reply{}
}
