package bfcl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// recordedReply reads a result: the model's raw text, or its calls as a server had decoded them.
func recordedReply(result record, tools *contract.Set) (chat.Message, error) {
	reply := chat.Message{Role: chat.Assistant, Thinking: result.Get("reasoning_content").Str}
	output := result.Get("result")
	switch {
	case strings.HasPrefix(output.Str, "Error during inference"):
		return reply, fmt.Errorf("the recorder got no reply from the model: %.120s", output.Str)
	case output.Type == gjson.String || output.Type == gjson.Null:
		reply.Content = output.Str
		return reply, nil
	}
	for _, entry := range output.Array() {
		calls := decodedCalls(entry)
		if len(calls) == 0 && entry.Type != gjson.String {
			return reply, errors.New(`"result" must be text, or a list like [{"function": {arguments}}]`)
		}
		for _, call := range calls {
			call.ID, call.Name = fmt.Sprintf("call_%d", len(reply.Calls)+1), offeredName(call.Name, tools)
			reply.Calls = append(reply.Calls, call)
		}
		reply.Content = strings.TrimSpace(reply.Content + "\n" + entry.Str)
	}
	if reply.Calls == nil && reply.Content == "" {
		reply.Content = output.Raw // An empty list is a reply without calls whose words were not kept.
	}
	return reply, nil
}

func decodedCalls(entry gjson.Result) (calls []chat.Call) {
	if !entry.IsObject() {
		return nil
	}
	for _, key := range []string{"arguments", "parameters"} {
		if name, arguments := entry.Get("name"), entry.Get(key); name.Type == gjson.String && arguments.Exists() {
			return []chat.Call{{Name: name.Str, Arguments: arguments.String()}}
		}
	}
	for name, arguments := range entry.ForEach {
		calls = append(calls, chat.Call{Name: name.Str, Arguments: arguments.String()})
	}
	return calls
}

// offeredName undoes the recorder's renaming: for APIs that refuse dots in a
// tool's name, BFCL shows the model underscores in their place.
func offeredName(name string, tools *contract.Set) string {
	if tools.Lookup(name) != nil {
		return name
	}
	for _, offered := range tools.Names() {
		if strings.ReplaceAll(offered, ".", "_") == name {
			return offered
		}
	}
	return name
}
