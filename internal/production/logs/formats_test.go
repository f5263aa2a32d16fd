package logs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

func TestReportedLogs(t *testing.T) {
	const folder = "../../../../shared/data/reported/logs/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the reference data is not beside the checkout")
	}
	for file, expected := range raw(read(t, folder+"expected.json")).Fields() {
		options, want := redacting(), expected.Fields()
		if want.Has("tools") {
			options.Tools = toolsAt(t, folder+want.Text("tools"))
		}
		got := importText(t, read(t, folder+file), options)
		if invalid := int(want["invalid"].Int()); got.Calls != int(want["calls"].Int()) || got.InvalidCalls != invalid || len(got.cases) != invalid || got.warnings != nil {
			t.Errorf("%s: got %+v, %q", file, got.Summary, got.warnings)
		}
	}
}

func TestPartsThatLookLikeCallsAreNamed(t *testing.T) {
	const (
		list = `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":%q}]}]}`
		pair = `{"request":{"model":"m","input":"hi"},"response":{"output":[{"type":%q}]}}`
	)
	for log, named := range map[string]bool{
		fmt.Sprintf(list, "toolRequest"): true, fmt.Sprintf(pair, "custom_tool_call"): true,
		fmt.Sprintf(list, "image"): false, fmt.Sprintf(list, "server_tool_use"): false, fmt.Sprintf(pair, "web_search_call"): false,
	} {
		got := importText(t, log, ImportOptions{Tools: toolsAt(t, "testdata/tools.json")})
		if warning := strings.Join(got.warnings, ""); got.Text != 1 || (got.PartlyRead == 1) != named || strings.HasPrefix(warning, "log:1: parts of the types") != named {
			t.Errorf("%s: got %+v, %q", log, got.Summary, warning)
		}
	}
}

func TestCallsToHostedToolsAreNotJudged(t *testing.T) {
	got := importText(t, `{"request":{"messages":[{"role":"user","content":"hi"}],"tools":[{"type":"bash_20250124","name":"bash"},{"name":"book","input_schema":`+courtSchema+`}]},`+
		`"response":{"role":"assistant","content":[{"type":"tool_use","name":"bash","input":{}},{"type":"tool_use","name":"book","input":`+good+`}]}}`, ImportOptions{})
	if got.Calls != 1 || got.InvalidCalls != 0 {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestABatchsOutputFindsItsInput(t *testing.T) {
	var input, output string
	for i, line := range slices.Collect(strings.Lines(read(t, "testdata/openai.jsonl"))) {
		input += fmt.Sprintf(`{"custom_id":"job-%d","method":"POST","body":%s}`+"\n", i, raw(line).Get("request"))
		output += fmt.Sprintf(`{"custom_id":"job-%d","response":{"status_code":200,"body":%s},"error":null}`+"\n", i, raw(line).Get("response"))
	}
	checkExample(t, input+output)
	options := ImportOptions{Tools: toolsAt(t, "testdata/tools.json")}
	if got := importText(t, output, options); got.Calls != 2 || got.DoubtedCalls != 0 || len(got.cases) != 1 || got.cases[0].Messages[0].Content != capture.NotLogged {
		t.Errorf("alone, the output gave %+v", got)
	}
	if options.AsPrompt = true; importText(t, output, options).Cases.HeldBack != 1 {
		t.Error("a prompt case was made without a prompt")
	}
}

func TestEventsFindTheirSpanInEitherOrder(t *testing.T) {
	events, spans, _ := strings.Cut(read(t, "testdata/otlp-events.jsonl"), "\n")
	for log, model := range map[string]string{spans + events: "m", events: ""} {
		if got := checkExample(t, log).cases[0].Origin.Model; got != model {
			t.Errorf("model = %q, want %q", got, model)
		}
	}
	// With the recording of content off, a call has no arguments, which is not the model's fault.
	got := importText(t, read(t, "testdata/otlp-events-without-content.jsonl"), ImportOptions{Tools: toolsAt(t, "testdata/tools.json")})
	if got.Replies != 0 || got.Skipped[NoContent] != 2 {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestUIMessagesOfOlderVersionsAndOtherTools(t *testing.T) {
	const invocations = `{"toolCallId":"call_first1","toolName":"book_court","state":"result","step":0,"args":{"minutes":"half"},"result":"no"},` +
		`{"toolCallId":"call_second2","toolName":"book_court","state":"result","step":1,"args":{"email":"a@b.example","minutes":30},"result":"ok"}`
	nested := `{"type":"tool-invocation","toolInvocation":` + strings.Replace(invocations, "},{", `}},{"type":"tool-invocation","toolInvocation":{`, 1) + "}"
	for _, reply := range []string{
		`"content":"Done","toolInvocations":[` + invocations + `]`, `"parts":[` + nested + `]`,
		`"parts":[{"type":"dynamic-tool","toolName":"book_court","toolCallId":"a","state":"output-error","rawInput":"{\"min","errorText":"no"},{"type":"step-start"},` +
			`{"type":"tool-search","toolCallId":"b","state":"output-available","providerExecuted":true,"input":{}},{"type":"data-x"},` +
			`{"type":"tool-book_court","toolCallId":"c","state":"approval-requested","input":{"email":"a@b.example","minutes":30}}]`,
	} {
		got := importText(t, `[{"role":"user","content":"hi"},{"role":"assistant",`+reply+`}]`, ImportOptions{Tools: toolsAt(t, "testdata/tools.json")})
		if got.Calls != 2 || got.Steps[loop.Healed] != 1 || got.warnings != nil {
			t.Errorf("%s: got %s, %q", reply, jsonval.Encode(got.Summary), got.warnings)
		}
	}
}
