package bfcl

import (
	"errors"
	"fmt"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// recordedReply reads a result: the model's raw text, or its calls as a server had decoded them.
func recordedReply(result record, tools *contract.Set) (chat.Message, error) {
	reply := chat.Message{Role: chat.Assistant, Thinking: result.Get("reasoning_content").Text()}
	output := result.Get("result")
	switch {
	case strings.HasPrefix(output.Text(), "Error during inference"):
		return reply, fmt.Errorf("the recorder got no reply from the model: %.120s", output.Text())
	case output.IsString() || !output.Exists():
		reply.Content = output.Text()
		return reply, nil
	}
	for _, entry := range output.Items() {
		calls := decodedCalls(entry)
		if len(calls) == 0 && !entry.IsString() {
			return reply, errors.New(`"result" must be text, or a list like [{"function": {arguments}}]`)
		}
		for _, call := range calls {
			call.ID, call.Name = fmt.Sprintf("call_%d", len(reply.Calls)+1), offeredName(call.Name, tools)
			reply.Calls = append(reply.Calls, call)
		}
		reply.Content = strings.TrimSpace(reply.Content + "\n" + entry.Text())
	}
	if reply.Calls == nil && reply.Content == "" {
		reply.Content = string(output) // An empty list is a reply without calls whose words were not kept.
	}
	return reply, nil
}

func decodedCalls(entry jsonval.Raw) (calls []chat.Call) {
	if !entry.IsObject() {
		return nil
	}
	for _, key := range []string{"arguments", "parameters"} {
		if name, arguments := entry.Get("name"), entry.Get(key); name.IsString() && arguments.Exists() {
			return []chat.Call{{Name: name.Text(), Arguments: arguments.Verbatim()}}
		}
	}
	entry.Members(func(name string, arguments jsonval.Raw) {
		calls = append(calls, chat.Call{Name: name, Arguments: arguments.Verbatim()})
	})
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
