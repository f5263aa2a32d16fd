package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
)

// newCase has a tool "live" with the given settings, and others to be its alternate.
func newCase(t *testing.T, settings, members string) *dataset.Case {
	t.Helper()
	const schema = `{"type": "object", "properties": {"id": {"type": "integer"}, "period": {"type": "string", "default": "year"}}}`
	c := &dataset.Case{}
	if err := json.Unmarshal([]byte(`{"tools": [
		{"name": "live", "parameters": `+schema+`, "toolmend": {`+settings+`}},
		{"name": "cache", "parameters": {"type": "object", "properties": {"period": {"type": "string"}}}, "toolmend": {"alternate": "live"}},
		{"name": "picky", "parameters": {"type": "object", "properties": {"id": {"type": "string"}}}},
		{"name": "paid", "parameters": `+schema+`, "toolmend": {"needs_approval": true}}], `+members+`}`), c); err != nil {
		t.Fatal(err)
	}
	return c
}

func summary(e loop.Execution) string {
	return fmt.Sprintf("%s|%s|%d|%s", e.Status, e.Recovery, len(e.Errors), e.Output)
}

var liveCall = chat.Call{Name: "live", Arguments: `{"id": 9007199254740993, "extra": 1}`}

const plainFailure = "Error: live failed. Tell the user that it did not work. Do not make up a result."

func TestLayers(t *testing.T) {
	const (
		down   = `{"tool": "live", "fault": {"status": 503, "message": "Traceback: line 7"}}`
		others = `{"tool": "cache", "when": {"period": "year"}, "result": "old"}, {"tool": "picky", "result": "x"}, {"tool": "paid", "result": "bought"}`
	)
	blip := func(status, times int) string {
		return fmt.Sprintf(`{"tool": "live", "fault": {"status": %d, "times": %d}}, {"tool": "live", "result": "new"}`, status, times)
	}
	for _, test := range []struct{ name, settings, fixtures, approve, want string }{
		{"first match answers", ``, `{"tool": "live", "when": {"id": 9007199254740992}, "result": 1},
			{"tool": "live", "when": {"period": {"$any": ["YEAR"], "$loose": true}}, "result": {"z":1,"a":2}}, {"tool": "live", "result": 3}`, ``, `ok||0|{"z":1,"a":2}`},
		{"empty result", ``, `{"tool": "live", "result": " "}`, ``, "ok||0|The tool ran and returned no content."},
		{"no match", `"alternate": "cache", "end_on_failure": true`, others, ``,
			"failed|message|1|Error: nothing was found by live for these arguments. Do not make up a result."},
		{"retried", `"safe_to_repeat": true`, blip(503, 2), ``, "ok|retry|2|new"},
		{"retries run out", `"safe_to_repeat": true`, blip(429, 3), ``, "failed|message|3|" + plainFailure},
		{"not safe to repeat", ``, blip(503, 1), ``, "failed|message|1|" + plainFailure},
		{"not transient", `"safe_to_repeat": true`, blip(500, 1), ``, "failed|message|1|" + plainFailure},
		{"alternate", `"safe_to_repeat": true, "alternate": "cache"`, down + "," + others, ``,
			"ok|alternate|3|Note: live failed, so this result is from cache instead. Tell the user so.\nold"},
		{"alternate fails too", `"alternate": "cache"`, down + `, {"tool": "cache", "fault": {}}`, ``, "failed|message|2|" + plainFailure},
		{"arguments do not fit the alternate", `"alternate": "picky"`, down + "," + others, ``, "failed|message|2|" + plainFailure},
		{"alternate is not approved", `"alternate": "paid"`, down + "," + others, ``, "failed|message|2|" + plainFailure},
		{"alternate is approved", `"alternate": "paid"`, down + "," + others, `"paid"`,
			"ok|alternate|1|Note: live failed, so this result is from paid instead. Tell the user so.\nbought"},
		{"own message", `"failure_message": "Prices are down."`, down, ``, "failed|message|1|Prices are down."},
		{"empty error and blank message", `"failure_message": " "`, `{"tool": "live", "fault": {}}`, ``, "failed|message|1|" + plainFailure},
		{"ends the trial", `"end_on_failure": true`, down, ``, "failed|ended|1|" + plainFailure},
		{"denied by default", `"needs_approval": true, "alternate": "cache"`, others, `"paid"`,
			"denied||0|Not done: live needs approval, which was denied. Tell the user that it was not done. Do not call it again."},
		{"approved", `"needs_approval": true`, `{"tool": "live", "result": "done"}`, `"live"`, "ok||0|done"},
	} {
		c := newCase(t, test.settings, `"fixtures": [`+test.fixtures+`], "approve": [`+test.approve+`]`)
		// The second trial shows that the first left nothing behind in the case.
		for range 2 {
			got := New(c, Options{}).Execute(t.Context(), []chat.Call{liveCall})[0]
			if summary(got) != test.want || string(got.Input) != `{"id":9007199254740993,"period":"year"}` || got.At.IsZero() {
				t.Errorf("%s: got %s with %s\nwant %s", test.name, summary(got), got.Input, test.want)
			}
		}
	}
}

func TestPartialBatchAndFaultsAcrossSteps(t *testing.T) {
	executor := New(newCase(t, ``, `"fixtures": [{"tool": "live", "fault": {"times": 1}, "result": "new"}, {"tool": "cache", "result": "old"}]`), Options{})
	batch := executor.Execute(t.Context(), []chat.Call{liveCall, {Name: "cache"}})
	want := "failed|partial|1|" + plainFailure + "\nFailed: live. Succeeded: cache. Use the results that you have, and say what is missing."
	if summary(batch[0]) != want || summary(batch[1]) != "ok||0|old" {
		t.Errorf("got %s and %s", summary(batch[0]), summary(batch[1]))
	}
	if again := executor.Execute(t.Context(), []chat.Call{liveCall}); summary(again[0]) != "ok||0|new" {
		t.Errorf("after the fault passed: %s", summary(again[0]))
	}
}

func TestEndpoint(t *testing.T) {
	for _, test := range []struct {
		name     string
		answer   func(w http.ResponseWriter, r *http.Request, try int32)
		want     string
		detail   string
		requests int32
	}{
		{"result", func(w http.ResponseWriter, r *http.Request, _ int32) { _, _ = io.Copy(w, r.Body) },
			`ok||0|{"name":"live","arguments":{"id":9007199254740993,"period":"year"}}`, "", 1},
		{"busy once", func(w http.ResponseWriter, _ *http.Request, try int32) {
			if try == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}, "ok|retry|1|The tool ran and returned no content.", "status 503", 2},
		{"stack trace", func(w http.ResponseWriter, _ *http.Request, _ int32) {
			http.Error(w, "Traceback", http.StatusInternalServerError)
		}, "failed|message|1|" + plainFailure, "status 500: Traceback", 1},
		{"redirect", func(w http.ResponseWriter, r *http.Request, _ int32) {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		}, "failed|message|1|" + plainFailure, "status 307", 1},
		{"too large", func(w http.ResponseWriter, _ *http.Request, _ int32) { _, _ = w.Write(make([]byte, maxResult+1)) },
			"failed|message|1|" + plainFailure, "larger than the limit of 1 MiB", 1},
		{"hangs up", func(http.ResponseWriter, *http.Request, int32) { panic(http.ErrAbortHandler) },
			"failed|message|3|" + plainFailure, "EOF", 3},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { test.answer(w, r, requests.Add(1)) }))
		c := newCase(t, `"safe_to_repeat": true`, `"fixtures": [{"tool": "live", "result": "unused"}]`)
		got := New(c, Options{Endpoint: server.URL + "/?key=secret"}).Execute(t.Context(), []chat.Call{liveCall})[0]
		server.Close()
		detail := strings.Join(got.Errors, "\n")
		if summary(got) != test.want || requests.Load() != test.requests || !strings.Contains(detail, test.detail) || strings.Contains(detail, "secret") {
			t.Errorf("%s: got %s after %d requests, with %q", test.name, summary(got), requests.Load(), detail)
		}
	}
}

func TestEndpointThatNeverAnswers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	e := &executor{tools: newCase(t, `"end_on_failure": true`, `"id": "a"`).Tools, responder: endpoint{server.URL, 20 * time.Millisecond}}
	if got := e.Execute(t.Context(), []chat.Call{liveCall})[0]; got.Recovery != loop.ByEnding || got.Errors[0] != "live: no answer within 20ms" {
		t.Errorf("got %+v", got)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if got := e.Execute(interrupted, []chat.Call{liveCall})[0]; got.Recovery == loop.ByEnding {
		t.Error("an interruption ended the trial in the tool's name")
	}
}

func TestDeniedCallNeverReachesTheEndpoint(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the tool ran") }))
	defer server.Close()
	var asked string
	deny := func(tool string, input json.RawMessage) bool {
		asked = tool + string(input)
		return false
	}
	c := newCase(t, ``, `"approve": ["paid"]`)
	got := New(c, Options{Endpoint: server.URL, Approve: deny}).Execute(t.Context(), []chat.Call{{Name: "paid"}})[0]
	if got.Status != loop.Denied || asked != `paid{"period":"year"}` {
		t.Errorf("got %s after asking about %s", got.Status, asked)
	}
}

func TestCheckEndpoint(t *testing.T) {
	for address, fine := range map[string]bool{"http://127.0.0.1:9000/t": true, "localhost:9000": false, "ftp://example.com": false, "": false} {
		if err := CheckEndpoint(address); (err == nil) != fine {
			t.Errorf("%q: %v", address, err)
		}
	}
}
