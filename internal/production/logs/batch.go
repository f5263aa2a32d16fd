package logs

import (
	"bytes"
	"cmp"

	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

// readBatchLine reads the files of OpenAI's Batch API, and other responses that
// were logged without their requests. A batch's input supplies those if it is read first.
func (r *Reader) readBatchLine(ref string, line fields, value raw) []Record {
	key := "batch " + line.Text("custom_id")
	body := bodyOf(line["response"])
	switch {
	case line.Has("custom_id") && line.Has("body"):
		r.rememberRequest(key, []event{{body: bytes.Clone(line["body"])}})
		return []Record{{Ref: ref, Err: RequestOnly}}
	case line.Has("choices"), line.Text("object") == "response":
		body = value
	case !line.Has("custom_id") || !line.Has("response", "error"):
		return nil
	case body == nil:
		return []Record{{Ref: ref, Err: RequestFailed}}
	}
	request := fields{"messages": jsonval.Quote(capture.NotLogged), "tools": body.Get("tools")}
	if logged, ok := r.requests.Get(key); ok {
		request = logged[0].body.Fields()
	}
	line["request_id"] = jsonval.Quote(cmp.Or(line.Text("id"), ref))
	return []Record{r.readPair(ref, line, request, body)}
}
