package logs

import (
	"cmp"

	"toolmend/internal/chat"
)

// isPydanticAI recognises the requests and responses of pydantic-ai's message history.
func isPydanticAI(item fields) bool {
	kind := item.Text("kind")
	return (kind == "request" || kind == "response") && item["parts"].IsArray()
}

func addPydanticAI(to *messageList, item fields) {
	if len(to.messages) == 0 {
		to.messages = systemMessage(item["instructions"])
	}
	reply := chat.Parsed{Message: chat.Message{Role: chat.Assistant}}
	for _, value := range item["parts"].Items() {
		part := value.Fields()
		text := chat.ReadMessage(fields{"content": part["content"]}).Content
		switch kind := part.Text("part_kind"); {
		case kind == "system-prompt":
			to.messages = append(to.messages, chat.Message{Role: chat.System, Content: text})
		case kind == "tool-return", kind == "retry-prompt" && part.Has("tool_name"):
			to.messages = append(to.messages, chat.ReadResult(part))
		case kind == "user-prompt", kind == "retry-prompt":
			to.messages = append(to.messages, chat.Message{Role: chat.User, Content: text})
		case kind == "text":
			reply.Content += text
		case kind == "thinking":
			reply.Thinking += text
		case kind == "tool-call":
			call := chat.ReadCall(part)
			call.Arguments = cmp.Or(call.Arguments, "{}")
			reply.Calls = append(reply.Calls, call)
		default:
			reply.Unread = append(reply.Unread, kind)
		}
	}
	if item.Text("kind") == "response" {
		to.add(reply)
	}
}
