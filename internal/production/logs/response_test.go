package logs

import (
	"testing"

	"toolmend/internal/jsonval"
	"toolmend/internal/production/capture"
)

func TestResponsesAreJudgedAsTheModelGaveThem(t *testing.T) {
	const request = `{"model":"m","messages":[{"role":"user","content":"Half an hour"}],"functions":[{"name":"book","parameters":` + courtSchema + `}]}`
	events := func(chunks ...string) (stream string) {
		for _, chunk := range chunks {
			stream += "data: " + chunk + "\n\n"
		}
		return jsonval.Encode(stream)
	}
	for name, test := range map[string]struct {
		response, group string
		skip            Skip
	}{
		"function_call": {
			response: `{"choices":[{"message":{"function_call":{"name":"book","arguments":"{\"minutes\":\"half\"}"}}}]}`,
			group:    "book: minutes type",
		},
		"function_call at the token cap": {
			response: `{"choices":[{"message":{"function_call":{"name":"book","arguments":"{\"minu"}},"finish_reason":"length"}]}`,
			group:    "book: truncated",
		},
		"function_call in pieces": {response: events(
			`{"choices":[{"delta":{"function_call":{"name":"book","arguments":"{\"minu"}}}]}`,
			`{"choices":[{"index":1,"delta":{"function_call":{"name":"other","arguments":"{"}}}]}`,
			`{"choices":[{"delta":{"function_call":{"arguments":"tes\":30}"}},"finish_reason":"function_call"}]}`,
		)},
		"Anthropic's stream": {skip: Unrecognised, response: events(
			`{"type":"message_start","message":{"role":"assistant","content":[]}}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","name":"book"}}`,
			`{"type":"content_block_delta","delta":{"partial_json":"{\"minutes\":30}"}}`,
			`{"type":"message_stop"}`,
		)},
	} {
		t.Run(name, func(t *testing.T) {
			got := importText(t, `{"request":`+request+`,"response":`+test.response+`}`, ImportOptions{All: true})
			if test.skip != "" {
				if got.Skipped[test.skip] != 1 {
					t.Errorf("got %+v, want it skipped as %s", got.Summary, test.skip)
				}
			} else if got.Calls != 1 || len(got.cases) != 1 || got.cases[0].Origin.Group != test.group {
				t.Errorf("got %+v, want one call in the group %q", got.Summary, test.group)
			}
		})
	}
}

func TestACallThatGroqRejectedIsTheModelsReply(t *testing.T) {
	const request = `{"model":"m","messages":[{"role":"user","content":"Half an hour"}],"tools":[{"name":"book","parameters":` + courtSchema + `}]}`
	body := `{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":` +
		jsonval.Encode(`{"name": "book", "arguments": {"minutes": "half"}}`) + `}}`
	exception := jsonval.Encode("Error code: 400 - " + body)
	for name, log := range map[string]string{
		"response":  `{"request":` + request + `,"response":` + body + `}`,
		"envelope":  `{"request":` + request + `,"response":{"status":400,"body":` + jsonval.Encode(body) + `}}`,
		"stream":    `{"request":` + request + `,"response":` + jsonval.Encode("event: error\ndata: "+body+"\n\n") + `}`,
		"exception": `{"request":` + request + `,"error":` + exception + `}`,
		"Langfuse":  `{"type":"GENERATION","traceId":"t","startTime":"2026-05-04T09:00:00Z","level":"ERROR","input":` + request + `,"statusMessage":` + exception + `}`,
		"span": `{"resourceSpans":[{"scopeSpans":[{"spans":[{"status":{"code":2,"message":` + exception + `},"attributes":[` +
			`{"key":"openinference.span.kind","value":{"stringValue":"LLM"}},{"key":"input.value","value":{"stringValue":` + jsonval.Encode(request) + `}}]}]}]}]}`,
	} {
		if got := importText(t, log, ImportOptions{}); got.InvalidCalls != 1 || len(got.cases) != 1 || got.cases[0].Origin.Group != "book: minutes type" {
			t.Errorf("%s: got %+v", name, got.Summary)
		}
	}
	for response, want := range map[string]Skip{body: "", `{"error":{"message":"invalid tool call id"}}`: RequestFailed} {
		if got := new(Reader).ReadExchange(capture.Exchange{Request: []byte(request), Response: []byte(response), Status: 400}); got.Skip() != want {
			t.Errorf("through the proxy, %s gave %v", response, got.Err)
		}
	}
}
