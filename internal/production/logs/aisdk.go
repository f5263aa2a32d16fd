package logs

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// isUIMessage recognises the messages that the AI SDK's useChat stores. One of
// them holds several replies of the model, and each call holds its own result.
func isUIMessage(item fields) bool {
	return item.Has("toolInvocations") || slices.ContainsFunc(item["parts"].Items(), func(value raw) bool {
		part := value.Fields()
		return part.Text("type") == "step-start" || invocationIn(part) != nil
	})
}

// invocationIn returns the call that a part holds, or nil. Before version 5 it was nested.
func invocationIn(part fields) fields {
	if nested := part["toolInvocation"].Fields(); nested != nil {
		return nested
	}
	if kind := part.Text("type"); part.Has("toolCallId") && part.Has("state") && (kind == "" || kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-")) {
		return part
	}
	return nil
}

func addUIMessage(to *messageList, item fields) {
	var (
		words   []raw
		calls   []chat.Call
		results []chat.Message
		step    int64
	)
	endStep := func() {
		if message := chat.ReadMessage(fields{"role": item["role"], "content": jsonval.List(words...)}); words != nil || calls != nil {
			message.Calls = append(message.Calls, calls...)
			to.add(message)
			to.messages = append(to.messages, results...)
		}
		words, calls, results = nil, nil, nil
	}
	parts := item["parts"].Items()
	if parts == nil {
		parts = item["toolInvocations"].Items()
		if item.Text("content") != "" {
			parts = append(parts, item["content"])
		}
	}
	for _, value := range parts {
		part := value.Fields()
		switch kind, invocation := part.Text("type"), invocationIn(part); {
		case kind == "step-start":
			endStep()
		case strings.HasPrefix(kind, "data-"), strings.HasPrefix(kind, "source"):
		case invocation == nil:
			words = append(words, value)
		case string(invocation["providerExecuted"]) == "true", invocation.Text("state") == "input-streaming", invocation.Text("state") == "partial-call":
			// The provider's own tool, or a call that was still arriving when it was stored.
		default:
			if next := invocation["step"].Int(); next != step && calls != nil {
				endStep()
			}
			step = invocation["step"].Int()
			call := chat.ReadCall(invocation)
			call.Name = cmp.Or(call.Name, strings.TrimPrefix(kind, "tool-"))
			// The input of a call that the SDK refused is kept apart.
			call.Arguments = cmp.Or(invocation["rawInput"].Verbatim(), call.Arguments)
			calls = append(calls, call)
			if output := invocation.First("errorText", "output", "result"); output != nil {
				results = append(results, chat.Message{Role: chat.ToolRole, CallID: call.ID, ToolName: call.Name, Content: output.Verbatim()})
			}
		}
	}
	endStep()
}
