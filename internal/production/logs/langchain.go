package logs

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
)

// isLangChain recognises LangChain's three forms of a message: serialised
// ({"lc", "id", "kwargs"}), stored ({"type", "data"}) and dumped ({"type", "content"}).
func isLangChain(message fields) bool {
	if message.Has("lc") && message.Has("kwargs") {
		return true
	}
	return !message.Has("role") && langChainRole(message.Text("type")) != "" && message.Has("data", "content")
}

// langChainRole reads a type such as "ai", or a class such as AIMessageChunk.
func langChainRole(class string) chat.Role {
	return chat.RoleNamed(strings.TrimSuffix(strings.TrimSuffix(class, "Chunk"), "Message"))
}

// langChainFields takes off the wrapper of a serialised or stored message.
func langChainFields(message fields) fields {
	if inner := message.First("kwargs", "data").Fields(); inner != nil && isLangChain(message) {
		return inner
	}
	return message
}

func addLangChain(to *messageList, item fields) {
	class := item.Text("type")
	if path := item["id"].Items(); item.Has("lc") && len(path) > 0 {
		class = path[len(path)-1].Text()
	}
	message := readWithWrittenCalls(langChainFields(item))
	message.Role = cmp.Or(message.Role, langChainRole(class))
	to.add(message)
}

// readWithWrittenCalls prefers the copy of the calls that is nearest to what
// the model wrote. LangChain parses arguments, leniently when it streams, and
// keeps the provider's own text beside them.
func readWithWrittenCalls(item fields) chat.Parsed {
	message, extra := chat.ReadMessage(item), item["additional_kwargs"].Fields()
	items := slices.Concat(item["tool_calls"].Items(), item["invalid_tool_calls"].Items())
	for _, written := range [][]raw{extra["tool_calls"].Items(), item["tool_call_chunks"].Items(), itemsOf(extra["function_call"])} {
		if len(written) > 0 && (len(items) == 0 || len(written) == len(items)) {
			items = written
			break
		}
	}
	if len(items) > 0 {
		message.Calls = chat.ReadCalls(items)
	}
	return message
}

// responseIn reads what a model's message says about the response that it came in.
func responseIn(item fields) response {
	message := langChainFields(item)
	metadata := message["response_metadata"].Fields()
	return response{
		id: message.Text("id", "provider_response_id"), model: cmp.Or(metadata.Text("model_name", "model"), message.Text("model_name", "model")),
		at:    timeOf(firstOf(metadata["created_at"], message.First("timestamp", "createdAt"))),
		reply: chat.Reply{FinishReason: finishReason(cmp.Or(metadata.Text("finish_reason", "done_reason", "stop_reason"), message.Text("finish_reason")))},
	}
}
