package logs

import (
	"cmp"
	"net/http"
	"time"

	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// pairKeys are the names that applications give to a request and its response.
var pairKeys = [][2]string{{"request", "response"}, {"request_body", "response_body"}, {"input", "output"}}

// pairOf finds the two halves of a logged exchange. The request is nil if the line is none.
func pairOf(line fields) (request fields, response raw) {
	for _, keys := range pairKeys {
		request = line[keys[0]].Embedded().Fields()
		if request.Has("body") {
			request = request["body"].Embedded().Fields()
		}
		if request.Has("messages") || request.Has("input") && request.Has("model") {
			return request, bodyOf(line[keys[1]])
		}
	}
	return nil, nil
}

// bodyOf looks through an envelope that keeps the headers beside the body.
func bodyOf(half raw) raw {
	half = half.Embedded()
	return firstOf(half.Get("body").Embedded(), half)
}

// readPair reads an OpenAI or Ollama request and its response. Without a time
// in the response, the line's own tells two equal exchanges apart.
func (r *Reader) readPair(line, request fields, body raw) (capture.Turn, error) {
	found, err := readResponse(body)
	if err != nil {
		var ok bool
		if found.reply, ok = rejectedReply(line["error"], line["exception"], line["error_str"]); !ok {
			return capture.Turn{}, err
		}
	}
	messages := requestMessages(request)
	if len(messages) == 0 {
		// Such as a request that only loads the model.
		return capture.Turn{}, NoContent
	}
	logged := line.First("timestamp", "time", "ts", "created_at")
	base := capture.Turn{Format: capture.OpenAI, Model: cmp.Or(request.Text("model"), found.model), At: cmp.Or(found.at, timeOf(logged))}
	if found.ollama {
		base.Format = capture.Ollama
	}
	if base.Tools, err = r.tools(request.First("tools", "functions")); err != nil {
		return capture.Turn{}, err
	}
	id := cmp.Or(found.id, string(logged)+string(line.First("request_id", "id")))
	return historyOf(messages).turn(base, found.reply, base.Model, id, found.at.Format(time.RFC3339Nano)), nil
}

// ReadExchange reads what the proxy saw. Every exchange is an occurrence of its own.
func (r *Reader) ReadExchange(exchange capture.Exchange) Record {
	request, body := raw(exchange.Request), raw(exchange.Response)
	if !request.IsValid() {
		return Record{Err: Unrecognised}
	}
	if !body.IsValid() {
		body = jsonval.Quote(string(body))
	}
	if exchange.Status >= http.StatusMultipleChoices && exchange.Status < http.StatusInternalServerError {
		if _, ok := rejectedReply(body); !ok {
			return Record{Err: RequestFailed}
		}
	}
	turn, err := r.readPair(nil, request.Fields(), body)
	turn.Key, turn.Format, turn.At, turn.Zone = capture.NewKey(), capture.Proxy, exchange.At, exchange.Zone
	return recordOf("", turn, err)
}
