package logs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// answer is a model's reply, with what the server said about it.
type answer struct {
	reply     chat.Reply
	id, model string
	at        time.Time
	// ollama marks Ollama's own API.
	ollama bool
}

// readResponse reads a response, a list of its chunks, or the text of its stream.
func readResponse(body gjson.Result) (answer, error) {
	if body.Type == gjson.Null {
		return answer{}, NoContent
	}
	var (
		found  answer
		output wire.Output
		// whole is set by a response that needs no later chunk to end it.
		whole bool
		// legacy gathers a "function_call", the form that "tool_calls" replaced.
		legacy chat.Call
	)
	for _, value := range chunksOf(body) {
		chunk := fieldsOf(value)
		if kind := chunk.text("type"); kind == "response.completed" || kind == "response.incomplete" {
			chunk = fieldsOf(chunk["response"])
		}
		found.id, found.model = cmp.Or(found.id, chunk.text("id")), cmp.Or(found.model, chunk.text("model"))
		found.at = cmp.Or(found.at, timeOf(chunk.first("created", "created_at")))
		var err error
		switch {
		case value.Str == "[DONE]":
			output.Done = output.Seen
		case chunk["output"].IsArray() && !chunk.has("error"):
			found.reply = responsesReply(chunk)
			return found, nil
		case chunk.has("role"):
			found.reply = replyOf(appendMessage(nil, chunk, chat.Assistant))
			found.reply.FinishReason = finishReason(chunk.text("finish_reason", "stop_reason"))
			return found, nil
		case chunk.text("type") == "message_start":
			// Anthropic's stream, whose first event would pass for an empty reply of Ollama's.
			return answer{}, Unrecognised
		case chunk["message"].IsObject():
			found.ollama, whole = true, !chunk.has("done")
			_, err = output.AddOllama([]byte(verbatim(value)))
		case chunk.has("choices", "error"):
			choice := fieldsOf(chunk["choices"].Get("0"))
			if whole = choice.has("message"); choice["index"].Int() == 0 {
				piece := readCall(fieldsOf(choice.first("message", "delta").Get("function_call")))
				legacy.Name, legacy.Arguments = cmp.Or(legacy.Name, piece.Name), legacy.Arguments+piece.Arguments
				_, err = output.AddOpenAI([]byte(verbatim(value)))
			}
		}
		if err != nil {
			return answer{}, fmt.Errorf("%w: %w", Damaged, err)
		}
	}
	output.Done = output.Done || whole
	if refused, byParser := wire.Refused(output.Error); byParser && !strings.Contains(output.Error, "Go struct field") {
		found.reply = refused
		return found, nil
	}
	if body.IsObject() && !output.Seen && output.Error == "" {
		return answer{}, Unrecognised
	}
	if output.Error != "" || !output.Done {
		return answer{}, RequestFailed
	}
	if found.reply = output.Served(); len(found.reply.Calls) == 0 && legacy != (chat.Call{}) {
		found.reply.Calls = []chat.Call{legacy}
	}
	return found, nil
}

// chunksOf splits a body: one object, a list of them, JSON lines or server-sent events.
func chunksOf(body gjson.Result) []gjson.Result {
	body = embedded(body)
	if body.Type != gjson.String {
		return body.Array()
	}
	var chunks []gjson.Result
	for line := range strings.Lines(body.Str) {
		switch line = strings.TrimSpace(strings.TrimPrefix(line, "data:")); {
		case line == "[DONE]":
			chunks = append(chunks, stringValue(line))
		case json.Valid([]byte(line)):
			chunks = append(chunks, gjson.Parse(line))
		}
	}
	return chunks
}

// finishReason gives every convention's word for the token cap one spelling.
func finishReason(reason string) string {
	switch strings.ToLower(reason) {
	case "length", "max_tokens", "max_output_tokens":
		return chat.FinishLength
	}
	return reason
}
