package logs

import (
	"toolmend/internal/chat"
)

// isResponsesItem recognises the items of OpenAI's Responses API that are not messages.
func isResponsesItem(item fields) bool {
	switch item.text("type") {
	case "function_call", "function_call_output", "reasoning":
		return !item.has("role")
	}
	return false
}

// appendResponsesItem adds a call to the model's turn: the API lists each call as an item of its own.
func appendResponsesItem(messages []chat.Message, item fields) []chat.Message {
	switch item.text("type") {
	case "function_call":
		if len(messages) == 0 || messages[len(messages)-1].Role != chat.Assistant {
			messages = append(messages, chat.Message{Role: chat.Assistant})
		}
		last := &messages[len(messages)-1]
		last.Calls = append(last.Calls, readCall(item))
	case "function_call_output":
		messages = append(messages, readResult(item))
	}
	return messages
}

// responsesReply joins the items of a response's output.
func responsesReply(response fields) chat.Reply {
	reply := chat.Reply{FinishReason: finishReason(response["incomplete_details"].Get("reason").Str)}
	for _, message := range readMessages(response["output"], chat.Assistant) {
		reply.Content += message.Content
		reply.Calls = append(reply.Calls, message.Calls...)
	}
	return reply
}
