package logs

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/production/capture"
)

// pairKeys are the names that applications give to a request and its response.
var pairKeys = [][2]string{{"request", "response"}, {"request_body", "response_body"}, {"input", "output"}}

// pairOf finds the two halves of a logged exchange.
func pairOf(line fields) (request fields, response gjson.Result, ok bool) {
	for _, keys := range pairKeys {
		request = fieldsOf(bodyOf(line[keys[0]]))
		if request.has("messages") || request.has("input") && request.has("model") {
			return request, bodyOf(line[keys[1]]), true
		}
	}
	return nil, gjson.Result{}, false
}

// bodyOf looks through an envelope that keeps the headers beside the body.
func bodyOf(half gjson.Result) gjson.Result {
	half = embedded(half)
	if body := half.Get("body"); half.IsObject() && body.Exists() {
		return embedded(body)
	}
	return half
}

// readPair reads an OpenAI or Ollama request and its response. Without a time
// in the response, the line's own tells two equal exchanges apart.
func (r *Reader) readPair(line, request fields, body gjson.Result) (capture.Turn, error) {
	response, err := readResponse(body)
	if err != nil {
		return capture.Turn{}, err
	}
	messages := requestMessages(request)
	if len(messages) == 0 {
		// Such as a request that only loads the model.
		return capture.Turn{}, NoContent
	}
	logged := line.first("timestamp", "time", "ts", "created_at")
	base := capture.Turn{Format: capture.OpenAI, Model: cmp.Or(request.text("model"), response.model), At: cmp.Or(response.at, timeOf(logged))}
	if response.ollama {
		base.Format = capture.Ollama
	}
	if base.Tools, err = r.tools(request.first("tools", "functions")); err != nil {
		return capture.Turn{}, err
	}
	mark := cmp.Or(response.id, logged.Raw+line.first("request_id", "id").Raw)
	return lineageOf(messages).turn(base, response.reply, base.Model, mark, response.at.Format(time.RFC3339Nano)), nil
}

// ReadExchange reads what the proxy saw. Every exchange is an occurrence of its own.
func (r *Reader) ReadExchange(exchange capture.Exchange) Record {
	if !json.Valid(exchange.Request) {
		return Record{Err: Unrecognised}
	}
	if exchange.Status >= http.StatusMultipleChoices && exchange.Status < http.StatusInternalServerError {
		return Record{Err: RequestFailed}
	}
	turn, err := r.readPair(nil, fieldsOf(gjson.ParseBytes(exchange.Request)), stringValue(string(exchange.Response)))
	turn.Key, turn.Format, turn.At = capture.NewKey(), capture.Proxy, exchange.At
	return recordOf("", turn, err)
}

// requestMessages puts a system prompt that stands apart before the other messages.
func requestMessages(request fields) []chat.Message {
	return append(systemMessage(request.first("system", "instructions")), readMessages(request.first("messages", "input"), chat.User)...)
}

// systemMessage reads text or a list of parts. It is empty without either.
func systemMessage(content gjson.Result) []chat.Message {
	message := chat.Message{Role: chat.System}
	if readContent(&message, content); message.Content == "" {
		return nil
	}
	return []chat.Message{message}
}
