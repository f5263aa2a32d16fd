package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// writeRecorded sends a replay case's recorded reply as the server would have.
func (r chatRequest) writeRecorded(w http.ResponseWriter, reply chat.Reply) {
	model, content := jsonval.Encode(r.model), jsonval.Encode(reply.Content)
	var calls, items []string
	for i, call := range reply.Calls {
		id, name, arguments := jsonval.Encode(cmp.Or(call.ID, fmt.Sprintf("call%05d", i+1))), jsonval.Encode(call.Name), jsonval.Encode(call.Arguments)
		items = append(items, fmt.Sprintf(`{"type":"function_call","id":%s,"call_id":%[1]s,"name":%s,"arguments":%s}`, id, name, arguments))
		if r.api == ollamaChat {
			// Ollama drops a call whose arguments are no object.
			object := jsontext.Value(cmp.Or(call.Arguments, "{}"))
			if object.Compact() != nil || object.Kind() != '{' {
				continue
			}
			arguments = string(object)
		}
		calls = append(calls, fmt.Sprintf(`{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, i, id, name, arguments))
	}
	message, finish := `{"role":"assistant","content":`+content+`}`, "stop"
	if calls != nil {
		message, finish = `{"role":"assistant","content":`+content+`,"tool_calls":[`+strings.Join(calls, ",")+`]}`, "tool_calls"
	}
	if reply.Content != "" {
		items = append(items, `{"type":"message","id":"recorded","role":"assistant","content":[{"type":"output_text","annotations":[],"text":`+content+`}]}`)
	}
	response := fmt.Sprintf(`{"id":"recorded","object":"response","created_at":0,"status":"completed","model":%s,"output":[%s]}`, model, strings.Join(items, ","))
	completion := func(object, key string) string {
		return fmt.Sprintf(`{"id":"recorded","object":%q,"created":0,"model":%s,"choices":[{"index":0,%q:%s,"finish_reason":%q}]}`, object, model, key, message, finish)
	}

	w.Header().Set("Content-Type", "application/json")
	if r.streams && r.api != ollamaChat {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	switch {
	case r.api == ollamaChat:
		fmt.Fprintf(w, `{"model":%s,"message":%s,"done":true,"done_reason":"stop"}`+"\n", model, message)
	case r.api == openAIChat && r.streams:
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", completion("chat.completion.chunk", "delta"))
	case r.api == openAIChat:
		fmt.Fprint(w, completion("chat.completion", "message"))
	case r.streams:
		fmt.Fprintf(w, "event: response.completed\ndata: {\"type\":\"response.completed\",\"response\":%s}\n\n", response)
	default:
		fmt.Fprint(w, response)
	}
}
