package logs

import (
	"regexp"

	"toolmend/internal/chat"
)

var responsesItem = regexp.MustCompile(`_call$|_call_output$|^mcp_|^(reasoning|item_reference|compaction|tool_search_output)$`)

// isResponsesItem recognises the items of OpenAI's Responses API that are not messages.
func isResponsesItem(item fields) bool {
	return !item.Has("role") && item.Text("type") != "tool_call" && responsesItem.MatchString(item.Text("type"))
}

// addResponsesItem adds a call to the model's turn: the API lists each call as an item of its own.
func addResponsesItem(to *messageList, item fields) {
	switch item.Text("type") {
	case "function_call":
		if len(to.messages) == 0 || to.messages[len(to.messages)-1].Role != chat.Assistant {
			to.messages = append(to.messages, chat.Message{Role: chat.Assistant})
		}
		last := &to.messages[len(to.messages)-1]
		last.Calls = append(last.Calls, chat.ReadCall(item))
	case "function_call_output":
		to.messages = append(to.messages, chat.ReadResult(item))
	case "reasoning":
	default:
		to.unread = append(to.unread, item.Text("type"))
	}
}

// readItems joins the items of a response's output.
func (r *response) readItems(body fields) {
	output := readMessages(body["output"], chat.Assistant)
	r.reply, r.unread = chat.Reply{FinishReason: finishReason(body["incomplete_details"].Get("reason").Text())}, output.unread
	for _, message := range output.messages {
		r.reply.Content += message.Content
		r.reply.Calls = append(r.reply.Calls, message.Calls...)
	}
}
