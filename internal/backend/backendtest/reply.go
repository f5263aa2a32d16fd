package backendtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

type object = map[string]any

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The client may have gone.
}

func writeError(w http.ResponseWriter, r *http.Request, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if isNative(r) {
		writeJSON(w, object{"error": message})
	} else {
		writeJSON(w, object{"error": object{"message": message, "type": "api_error"}})
	}
}

func writeResponse(w http.ResponseWriter, r *http.Request, request Request, response Response) {
	reply := response.Reply
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(request.Messages), i))
		reply.Calls[i].Arguments = cmp.Or(call.Arguments, "{}")
	}
	switch {
	case response.Status != 0 && response.Status != http.StatusOK:
		writeError(w, r, response.Status, cmp.Or(response.Error, reply.Refusal, http.StatusText(response.Status)))
	case reply.Refusal != "":
		writeError(w, r, http.StatusInternalServerError, reply.Refusal)
	case isNative(r):
		writeOllama(w, request, reply)
	default:
		writeOpenAI(w, request, reply)
	}
}

// tokens is what the model is supposed to have written, if the request asks for it.
func tokens(request Request, reply chat.Reply) []object {
	if string(jsonval.Raw(request.Body).Get("logprobs")) != "true" {
		return nil
	}
	raw := reply.Content
	if reply.Thinking != "" {
		raw = "<think>" + reply.Thinking + "</think>" + raw
	}
	for _, call := range reply.Calls {
		raw += fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", call.Name, call.Arguments)
	}
	var out []object
	for token := range slices.Chunk([]rune(raw+reply.Swallowed), 4) {
		out = append(out, object{"token": string(token), "logprob": -0.5})
	}
	return out
}

func writeOllama(w http.ResponseWriter, request Request, reply chat.Reply) {
	chunk := func(message object) object {
		message["role"] = "assistant"
		return object{"model": request.Model, "created_at": "2025-01-01T00:00:00Z", "message": message, "done": false}
	}
	message := object{"content": reply.Content}
	if reply.Thinking != "" {
		message["thinking"] = reply.Thinking
	}
	last := chunk(message)
	if request.Stream {
		w.Header().Set("Content-Type", "application/x-ndjson")
		send := func(message object) {
			_ = json.NewEncoder(w).Encode(chunk(message))
			_ = http.NewResponseController(w).Flush()
		}
		if reply.Thinking != "" {
			send(object{"content": "", "thinking": reply.Thinking})
		}
		for word := range strings.SplitAfterSeq(reply.Content, " ") {
			send(object{"content": word})
		}
		message = object{"content": ""}
		last = chunk(message)
	} else {
		w.Header().Set("Content-Type", "application/json")
	}
	if calls := slices.DeleteFunc(slices.Clone(reply.Calls), malformed); len(calls) > 0 {
		message["tool_calls"] = wire.OllamaCalls(calls)
	}
	if tokens := tokens(request, reply); tokens != nil {
		last["logprobs"] = tokens
	}
	last["done"], last["done_reason"] = true, cmp.Or(reply.FinishReason, "stop")
	last["prompt_eval_count"], last["eval_count"] = reply.Usage.PromptTokens, reply.Usage.CompletionTokens
	last["eval_duration"] = int64(reply.Usage.LatencyMS * 1e6)
	_ = json.NewEncoder(w).Encode(last)
}

func writeOpenAI(w http.ResponseWriter, request Request, reply chat.Reply) {
	finish := cmp.Or(reply.FinishReason, "stop")
	if len(reply.Calls) > 0 {
		finish = cmp.Or(reply.FinishReason, "tool_calls")
	}
	usage := object{"prompt_tokens": reply.Usage.PromptTokens, "completion_tokens": reply.Usage.CompletionTokens, "total_tokens": reply.Usage.Tokens()}
	last := object{"index": 0, "finish_reason": finish}
	if tokens := tokens(request, reply); tokens != nil {
		last["logprobs"] = object{"content": tokens}
	}
	envelope := object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1735689600, "model": request.Model}
	if !request.Stream {
		last["message"], envelope["choices"], envelope["usage"] = reply.Message(), []object{last}, usage
		writeJSON(w, envelope)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choices ...object) {
		envelope["object"], envelope["choices"] = "chat.completion.chunk", append([]object{}, choices...)
		data, _ := json.Marshal(envelope)
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	delta := func(delta object) { send(object{"index": 0, "delta": delta, "finish_reason": nil}) }
	delta(object{"role": "assistant", "content": ""})
	if reply.Thinking != "" {
		delta(object{"reasoning_content": reply.Thinking})
	}
	for word := range strings.SplitAfterSeq(reply.Content, " ") {
		delta(object{"content": word})
	}
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for piece := range slices.Chunk([]rune(call.Arguments), 16) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": string(piece)}}}})
		}
	}
	last["delta"] = object{}
	send(last)
	if string(jsonval.Raw(request.Body).Get("stream_options", "include_usage")) == "true" {
		envelope["usage"] = usage
		send()
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
