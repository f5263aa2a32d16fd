package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolmend/internal/backend"
	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

func TestClientSeesOnlyTheResult(t *testing.T) {
	type script = []backendtest.Response
	const sorry = loop.DefaultFallbackMessage
	refused := backendtest.Response{Reply: chat.Reply{Refusal: "failed to parse JSON: invalid character"}}
	rejected := backendtest.Response{Status: http.StatusBadRequest, Error: `{"code":"tool_use_failed","message":"No.","failed_generation":"<function=book>{"}`}
	chatty := calls(good)
	chatty.Content, chatty.Thinking = "Sorry, corrected.", "They corrected me."
	halfValid := calls(good)
	halfValid.Calls = append(halfValid.Calls, chat.Call{Name: "book", Arguments: bad})
	both := calls(good)
	both.Calls = append(both.Calls, chat.Call{Name: "book", Arguments: `{"room":"A","hours":8}`})
	for _, test := range []struct {
		name, policy   string
		script         script
		outcome        loop.Outcome
		text, calls    string
		requests, paid int
	}{
		{"valid", "feedback", script{calls(good)}, loop.Valid, "", good, 1, 1},
		{"text", "feedback", script{says("Use {braces} or [1] or <b>")}, loop.NoCall, "Use {braces} or [1] or <b>", "", 1, 1},
		{"long answer", "feedback", script{{Reply: chat.Reply{Content: "Once upon", FinishReason: chat.FinishLength}}}, loop.NoCall, "Once upon", "", 1, 1},
		{"healed", "feedback", script{calls(bad), chatty}, loop.Healed, "", good, 2, 2},
		{"batch", "feedback", script{halfValid, both}, loop.Healed, "", good + ` {"room":"A","hours":8}`, 2, 2},
		{"malformed", "feedback", script{calls(`{"room": A`), calls(good)}, loop.Healed, "", good, 2, 2},
		{"refused", "feedback", script{refused, calls(good)}, loop.Healed, "", good, 2, 1},
		{"rejected by Groq", "feedback", script{rejected, calls(good)}, loop.Healed, "", good, 2, 1},
		{"in text", "repair", script{says("On it.\n" + `<tool_call>{"name": "book", "arguments": ` + good + `}</tool_call>`)}, loop.Repaired, "On it.\n", good, 1, 1},
		{"patched", "patch", script{calls(bad), says(`{"hours": 2}`)}, loop.Healed, "", `{"hours":2,"room":"A"}`, 2, 2},
		{"asked", "feedback", script{calls(bad), says("How many hours do you need?")}, loop.Asked, "How many hours do you need?", "", 2, 2},
		{"false claim", "feedback", script{calls(bad), says("Booked! Anything else?")}, loop.Dropped, sorry, "", 2, 2},
		{"never heals", "feedback", script{calls(bad)}, loop.Fallback, sorry, "", 4, 4},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) {
				upstream, sink := scripted(t, test.script...), new(recorder)
				got := r.post(t, start(t, Options{Upstream: upstream.URL, Policy: preset(test.policy), Sink: sink}).URL, r.body("Book A"))
				if got.status != http.StatusOK || got.Content != test.text || got.arguments() != test.calls || got.Thinking != "" ||
					got.FinishReason == chat.FinishLength != (test.name == "long answer") || strings.Contains(got.raw, "logprob") {
					t.Errorf("got %+v", got)
				}
				if got.Usage.PromptTokens != 100*test.paid || got.Usage.CompletionTokens != 10*test.paid || len(upstream.Requests()) != test.requests {
					t.Errorf("%d requests cost %+v", len(upstream.Requests()), got.Usage)
				}
				if len(sink.steps) != 1 || sink.steps[0].Outcome != test.outcome || !r.stream && got.outcome != string(test.outcome) {
					t.Errorf("header %q, steps %+v", got.outcome, sink.steps)
				}
				if r == (route{openAI, true}) && !strings.HasSuffix(got.raw, "data: [DONE]\n\n") {
					t.Errorf("the stream does not end: %s", got.raw)
				}
			})
		})
	}
}

func TestRetryKeepsTheClientsRequest(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		upstream, sink := scripted(t, calls(`{"room": A`), calls(good)), new(recorder)
		const parts = `[{"type":"text","text":"Book this"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]`
		body := strings.Replace(r.body("@"), `"@"`, parts, 1)
		r.post(t, start(t, Options{Upstream: upstream.URL, Policy: preset("feedback"), Sink: sink}).URL, body)
		retry := upstream.Requests()[1]
		for _, path := range []string{"x_request", "messages.0", "tools"} {
			if got, want := string(get(retry.Body, path)), string(get([]byte(body), path)); got != want {
				t.Errorf("%s is %s, want %s", path, got, want)
			}
		}
		if !strings.Contains(retry.Messages[1].Content, `{"room": A`) || retry.Header.Get("Authorization") != "Bearer sk-client-secret" {
			t.Errorf("got %v %s", retry.Header, retry.Body)
		}
		if stored := jsonval.Encode(sink.steps); strings.Contains(stored, "sk-client-secret") {
			t.Errorf("the key was captured: %s", stored)
		}
	})
}

func TestRetrySettings(t *testing.T) {
	upstream, one := scripted(t, calls(bad)), 1
	policy := preset("resample")
	policy.Reveal = true
	proxy := start(t, Options{Upstream: upstream.URL + "/v1/", Policy: policy, Config: config.File{Models: map[string]config.Model{"m:latest": {Retries: &one}}}})
	r := route{ollama, false}
	r.post(t, proxy.URL, strings.Replace(r.body("Book"), "{", `{"options":{"temperature":0,"seed":7,"top_k":3},`, 1))
	requests := upstream.Requests()
	if got := string(get(requests[len(requests)-1].Body, "options")); len(requests) != 2 || got != `{"temperature":0.7,"seed":8,"top_k":3}` {
		t.Errorf("%d requests, the last with %s", len(requests), got)
	}
	if got := get(requests[0].Body, "tools.0.function"); !strings.Contains(get(got, "parameters.properties.hours.description").Text(), "8") || !got.Get("strict").Exists() {
		t.Errorf("the limit is not revealed, or a field is lost: %s", got)
	}
}

func TestUnknownResponseFieldsSurvive(t *testing.T) {
	const response = `{"id":"x", "x_top":1,"choices":[{"x_choice":2,"finish_reason":"tool_calls","message":{"role":"assistant","x_message":3,` +
		`"tool_calls":[{"id":"c1","x_call":4,"type":"function","function":{"name":"book","arguments":%q}}]}}],` +
		`"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":6,"prompt_tokens_details":{"cached_tokens":2}}}`
	upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arguments := good
		if messages := get(body, "messages").Items(); len(messages) == 1 && messages[0].Get("content").Text() == "fail" {
			arguments = bad
		}
		fmt.Fprintf(w, response, arguments)
	}))
	r, proxy := route{openAI, false}, start(t, Options{Upstream: upstream.URL, Policy: preset("feedback")})
	if got, want := r.post(t, proxy.URL, r.body("pass")).raw, fmt.Sprintf(response, good); got != want {
		t.Errorf("a valid call was rewritten:\n%s\n%s", got, want)
	}
	got := r.post(t, proxy.URL, r.body("fail")).raw
	for path, want := range map[string]int64{
		"x_top": 1, "choices.0.x_choice": 2, "choices.0.message.x_message": 3, "choices.0.message.tool_calls.0.x_call": 4,
		"usage.total_tokens": 12, "usage.prompt_tokens_details.cached_tokens": 4,
	} {
		if get([]byte(got), path).Int() != want {
			t.Errorf("%s is not %d in %s", path, want, got)
		}
	}
}

func TestUpstreamFailures(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		sink := new(recorder)
		through := func(upstream string) received {
			return r.post(t, start(t, Options{Upstream: upstream, Policy: preset("feedback"), Sink: sink}).URL, r.body("Book"))
		}
		busy := backendtest.Response{Status: http.StatusServiceUnavailable, Error: "server busy"}
		upstream := scripted(t, busy)
		if got := through(upstream.URL); got.status != http.StatusServiceUnavailable || got.err != "server busy" {
			t.Errorf("first attempt: got %+v", got)
		}
		if got := through(scripted(t, calls(bad), busy).URL); got.Content != loop.DefaultFallbackMessage || got.outcome != "error" && !r.stream {
			t.Errorf("retry: got %+v", got)
		}
		upstream.Close()
		if got := through(upstream.URL); got.status != http.StatusBadGateway || got.err == "" {
			t.Errorf("no server: got %+v", got)
		}
		if len(sink.steps) != 1 || len(sink.steps[0].Attempts) != 1 || !sink.steps[0].Capture().First().Failed() {
			t.Errorf("only the failure before the outage should be recorded: %+v", sink.steps)
		}
	})
}

func TestOtherModels(t *testing.T) {
	helper, err := backend.Open("big", backend.Options{BaseURL: scripted(t, calls(good)).URL})
	if err != nil {
		t.Fatal(err)
	}
	policy := preset("feedback")
	policy.Retries, policy.EscalateTo, policy.StandIn = 1, "big", "big"
	var connect loop.Connector = func(string) (chat.ConfiguredModel, error) { return chat.ConfiguredModel{Model: helper}, nil } //nolint:unparam // The type asks for an error.
	eachRoute(t, func(t *testing.T, r route) {
		through := func(response backendtest.Response) received {
			return r.post(t, start(t, Options{Upstream: scripted(t, response).URL, Policy: policy, Connect: connect}).URL, r.body("Book"))
		}
		if got := through(calls(bad)); got.arguments() != good || got.Usage.PromptTokens != 200 {
			t.Errorf("escalation: got %+v", got)
		}
		if got := through(backendtest.Response{Status: http.StatusBadGateway}); got.arguments() != good {
			t.Errorf("stand-in: got %+v", got)
		}
		if got := through(backendtest.Response{Status: http.StatusUnauthorized}); got.status != http.StatusUnauthorized {
			t.Errorf("a refused client reached the stand-in: %+v", got)
		}
	})
}

func TestWhatCannotBeCheckedPassesThrough(t *testing.T) {
	r := route{openAI, false}
	for _, change := range [][2]string{
		{`{"type":"string"}`, `{"$ref":"#/nowhere"}`}, {`"model"`, `"n":2,"model"`}, {`"model"`, `"tool_choice":"none","model"`},
	} {
		upstream, body := scripted(t, calls(bad)), strings.Replace(r.body("Book"), change[0], change[1], 1)
		got := r.post(t, start(t, Options{Upstream: upstream.URL, Policy: preset("feedback")}).URL, body)
		if got.arguments() != bad || got.outcome != "unchecked" || string(upstream.Requests()[0].Body) != body {
			t.Errorf("%s: got %+v", change[1], got)
		}
	}
}
