package proxy

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/contract"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

func declare(t *testing.T, tools string) *capture.DeclaredTools {
	t.Helper()
	set, err := new(contract.Cache).Parse([]byte(tools))
	if err != nil {
		t.Fatal(err)
	}
	return capture.DeclareTools(slog.New(slog.DiscardHandler), nil, set)
}

func TestDeclaredSettingsApply(t *testing.T) {
	declared := declare(t, strings.Replace(bookTool, `"function",`,
		`"function","toolmend":{"rules":[{"check":"hours <= 4","field":"hours"},{"check":"len(room) == 1","field":"room"}],"normalize":{"room":{"trim":true,"upper":true}}},`, 1))
	for name, test := range map[string]struct {
		sent, old, new string
		outcome        loop.Outcome
	}{
		"a broken rule":                      {`{"room":"A","hours":6}`, "", "", loop.Fallback},
		"a normaliser":                       {`{"room":" a ","hours":"2"}`, "", "", loop.Repaired},
		"a schema without the rule's field":  {`{"room":"A","hours":6}`, `"hours":{`, `"length":{`, loop.Fallback},
		"a limit that the client left out":   {`{"room":"A","id":"x"}`, `"id":{"type":"integer"}`, `"id":{}`, loop.Fallback},
		"a field that the client has added":  {`{"room":"A","floor":1}`, `"id":{`, `"floor":{`, loop.Valid},
		"a type that the client has changed": {`{"room":"A","id":"x"}`, `"id":{"type":"integer"}`, `"id":{"type":"string"}`, loop.Valid},
	} {
		r, upstream := route{openAI, false}, scripted(t, calls(test.sent))
		body := strings.Replace(r.body("Book"), test.old, test.new, 1)
		got := r.post(t, start(t, Options{Upstream: upstream.URL, Policy: preset("repair"), Tools: declared}).URL, body)
		if got.outcome != string(test.outcome) || test.outcome == loop.Repaired && !strings.Contains(got.arguments(), `"room":"A"`) {
			t.Errorf("%s: got %+v", name, got)
		}
		if sent := upstream.Requests()[0].Body; strings.Contains(string(sent), "toolmend") {
			t.Errorf("%s: the settings were sent: %s", name, sent)
		}
	}
}

func TestRefusedLogprobsAreNotAskedForAgain(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var refusals atomic.Int64
		model := scripted(t, calls(good)).Config.Handler
		refusing := scripted(t, backendtest.Response{Status: http.StatusBadRequest, Error: "logprobs is not supported with tools + stream"}).Config.Handler
		proxy := start(t, Options{Policy: preset("feedback"), Upstream: serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if body, _ := readBody(w, request); get(body, "logprobs").Exists() {
				refusals.Add(1)
				refusing.ServeHTTP(w, request)
				return
			}
			model.ServeHTTP(w, request)
		})).URL})
		for range 3 {
			if got := r.post(t, proxy.URL, r.body("Book")); got.arguments() != good {
				t.Errorf("got %+v", got)
			}
		}
		if refusals.Load() != 1 {
			t.Errorf("the upstream refused %d requests", refusals.Load())
		}
	})
}

func TestZoneComesFromTheRequestOrTheConfiguration(t *testing.T) {
	for header, want := range map[string]string{"": "Europe/Oslo", "Asia/Tokyo": "Asia/Tokyo", "Mars/Base": ""} {
		upstream, sink, r := scripted(t, calls(good)), new(recorder), route{ollama, false}
		opts := Options{Upstream: upstream.URL, Sink: sink}
		opts.Config.TimeZone = "Europe/Oslo"
		proxy := start(t, opts)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, proxy.URL+r.path(), strings.NewReader(r.body("Book")))
		request.Header.Set(ZoneHeader, header)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		proxy.Close()
		if want == "" {
			if response.StatusCode != http.StatusBadRequest || !strings.Contains(string(body), header) {
				t.Errorf("%s: got %d %s", header, response.StatusCode, body)
			}
		} else if len(sink.exchanges) != 1 || sink.exchanges[0].Zone.String() != want || upstream.Requests()[0].Header.Get(ZoneHeader) != "" {
			t.Errorf("%q: captured %+v", header, sink.exchanges)
		}
	}
}

func TestARetryAdaptsToWhatTheUpstreamTakes(t *testing.T) {
	for owner, refusals := range map[string]int{"sglang": 0, "other": 1} {
		refused, r := 0, route{openAI, false}
		proxy := start(t, Options{Policy: preset("patch"), Upstream: serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := readBody(w, request)
			message := set(nil, "tool_calls", calls(bad).Calls)
			switch {
			case request.Method == http.MethodGet:
				_, _ = io.WriteString(w, `{"data":[{"owned_by":"`+owner+`"}]}`)
				return
			case get(body, "tool_choice").Exists():
				refused++
				http.Error(w, `{"error":"tool_choice is not supported"}`, http.StatusBadRequest)
				return
			case get(body, "response_format").Exists():
				message = set(nil, "content", `{"hours":2}`)
			}
			_, _ = w.Write(set([]byte(`{"choices":[{}]}`), openAI.message, message))
		})).URL})
		for range 2 {
			if got := r.post(t, proxy.URL, r.body("Book A")); got.outcome != string(loop.Healed) {
				t.Errorf("%s: got %+v", owner, got)
			}
		}
		if refused != refusals {
			t.Errorf("%s refused %d requests", owner, refused)
		}
	}
}
