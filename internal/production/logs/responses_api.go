package logs

import "toolmend/internal/chat"

// isResponsesItem recognises the items of OpenAI's Responses API that are not messages.
func isResponsesItem(item fields) bool {
	switch item.Text("type") {
	case "function_call", "function_call_output", "reasoning":
		return !item.Has("role")
	}
	return false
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
	}
}

// responsesReply joins the items of a response's output.
func responsesReply(body fields) chat.Reply {
	reply := chat.Reply{FinishReason: finishReason(body["incomplete_details"].Get("reason").Text())}
	for _, message := range readMessages(body["output"], chat.Assistant) {
		reply.Content += message.Content
		reply.Calls = append(reply.Calls, message.Calls...)
	}
	return reply
}
