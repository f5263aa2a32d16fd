package logs

import (
	"cmp"
	"maps"
	"net/http"
	"time"

	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// pairKeys are the names that applications give to a request and its response.
var pairKeys = [][2]string{{"request", "response"}, {"request_body", "response_body"}, {"input", "output"}}

// readPairLine reads a line that holds a request and its response.
func (r *Reader) readPairLine(ref string, line fields, _ raw) []Record {
	for _, keys := range pairKeys {
		request := line[keys[0]].Embedded().Fields()
		if request.Has("body") {
			request = request["body"].Embedded().Fields()
		}
		if !request.Has("messages") && (!request.Has("input") || !request.Has("model")) {
			continue
		}
		body := bodyOf(line[keys[1]])
		// What a graph was given and what it returned: the second has the whole conversation.
		if list := messageListOf(body.Get("messages"), nil); list != nil {
			return []Record{r.readList(ref, line, list)}
		}
		return []Record{r.readPair(ref, line, request, body)}
	}
	return nil
}

// bodyOf looks through an envelope that keeps the headers beside the body.
func bodyOf(half raw) raw {
	half = half.Embedded()
	return firstOf(half.Get("body").Embedded(), half)
}

// readFlatPair reads a request's own fields with the response among them, as LiteLLM logs them.
func (r *Reader) readFlatPair(ref string, line fields, _ raw) []Record {
	if !line.Has("messages") || !line.Has("response", "error", "error_str") {
		return nil
	}
	request := fields{}
	maps.Copy(request, line["model_parameters"].Embedded().Fields())
	maps.Copy(request, line)
	record := r.readPair(ref, line, request, line["response"].Embedded())
	if record.Err != nil && !line.Has("call_type") {
		// The messages may be a whole conversation, and the response only its last words.
		return nil
	}
	return []Record{record}
}

// readPair reads an OpenAI or Ollama request and its response. Without a time
// in the response, the line's own tells two equal exchanges apart.
func (r *Reader) readPair(ref string, line, request fields, body raw) Record {
	found, err := readResponse(body)
	if failure := line.First("error", "exception", "error_str"); err != nil && failure != nil {
		var ok bool
		if found.reply, ok = rejectedReply(failure); ok {
			err = nil
		} else {
			err = RequestFailed
		}
	}
	messages := requestMessages(request)
	if err == nil && len(messages) == 0 {
		// Such as a request that only loads the model.
		err = NoContent
	}
	if err != nil {
		return Record{Ref: ref, Err: err}
	}
	logged := line.First("timestamp", "time", "ts", "created_at", "startTime")
	base := capture.Turn{Format: capture.OpenAI, Model: cmp.Or(request.Text("model"), found.model), At: cmp.Or(found.at, timeOf(logged))}
	if found.ollama {
		base.Format = capture.Ollama
	}
	base.Tools, err = r.tools(request.First("tools", "functions"))
	id := cmp.Or(found.id, string(logged)+string(line.First("request_id", "id")))
	return recordOf(ref, historyOf(messages).turn(base, found.served(), base.Model, id, found.at.Format(time.RFC3339Nano)), found, err)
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
	record := r.readPair("", nil, request.Fields(), body)
	for i := range record.Turns {
		turn := &record.Turns[i]
		turn.Key, turn.Format, turn.At, turn.Zone = capture.NewKey(), capture.Proxy, exchange.At, exchange.Zone
	}
	return record
}
