package logs

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// response is a model's reply, with what the server said about it.
type response struct {
	reply     chat.Reply
	id, model string
	at        time.Time
	// unread has the types of the reply's parts that were passed over.
	unread []string
	// ollama marks Ollama's own API.
	ollama bool
}

// served is the reply. One that holds only parts which were passed over is not an empty reply, which would be a failure.
func (r response) served() chat.Reply {
	if r.reply.Content == "" && len(r.reply.Calls) == 0 && len(r.unread) > 0 {
		r.reply.Content = "[" + r.unread[0] + "]"
	}
	return r.reply
}

// streamEnd is the last of a stream's server-sent events.
const streamEnd = "[DONE]"

// readResponse reads a response, a list of its chunks, or the text of its stream.
func readResponse(body raw) (response, error) {
	if !body.Exists() {
		return response{}, NoContent
	}
	var (
		found  response
		output wire.Output
		// whole is set by a response that needs no later chunk to end it.
		whole bool
	)
	for _, value := range chunksOf(body) {
		chunk := value.Fields()
		if kind := chunk.Text("type"); kind == "response.completed" || kind == "response.incomplete" {
			chunk = chunk["response"].Fields()
		}
		found.id, found.model = cmp.Or(found.id, chunk.Text("id")), cmp.Or(found.model, chunk.Text("model"))
		found.at = cmp.Or(found.at, timeOf(chunk.First("created", "created_at")))
		var err error
		switch {
		case string(value) == streamEnd || value.Text() == streamEnd:
			output.Done = output.Seen
		case chunk["output"].IsArray() && !chunk.Has("error"):
			found.readItems(chunk)
			return found, nil
		case chunk.Has("role"):
			found.readReply(value)
			found.reply.FinishReason = finishReason(chunk.Text("finish_reason", "stop_reason"))
			return found, nil
		case chunk.Text("type") == "message_start":
			// Anthropic's stream, whose first event would pass for an empty reply of Ollama's.
			return response{}, Unrecognised
		case chunk["message"].IsObject():
			found.ollama, whole = true, !chunk.Has("done")
			_, err = output.AddOllama(value)
		case chunk.Has("choices", "error"):
			if choice := chunk["choices"].Get("0").Fields(); choice["index"].Int() == 0 {
				whole = choice.Has("message")
				_, err = output.AddOpenAI(value)
			}
		}
		if err != nil {
			return response{}, fmt.Errorf("%w: %w", Damaged, err)
		}
	}
	if output.Error == "" && (output.Done || whole) {
		output.Done = true
		found.reply = output.Served()
		return found, nil
	}
	var ok bool
	if found.reply, ok = rejectedReply(output.ErrorBody, body); ok {
		return found, nil
	}
	if found.reply, ok = wire.Refused(output.Error); ok && !strings.Contains(output.Error, "Go struct field") {
		return found, nil
	}
	if body.IsObject() && !output.Seen && output.Error == "" {
		return response{}, Unrecognised
	}
	return response{}, RequestFailed
}

// rejectedReply finds the model's reply in one of the errors, as Groq's tool_use_failed quotes it.
func rejectedReply(failures ...raw) (chat.Reply, bool) {
	for _, failure := range failures {
		if reply, ok := wire.FailedGeneration([]byte(failure.Verbatim())); ok {
			return reply, true
		}
	}
	return chat.Reply{}, false
}

// chunksOf splits a body: one object, a list of them, JSON lines or server-sent events.
func chunksOf(body raw) []raw {
	if body = body.Embedded(); !body.IsString() {
		return itemsOf(body)
	}
	var chunks []raw
	for line := range bytes.Lines([]byte(body.Text())) {
		if chunk := raw(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))); string(chunk) == streamEnd || chunk.IsValid() {
			chunks = append(chunks, chunk)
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
