package logs

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

// Each example holds the same step: a call whose minutes are "half", and its correction.
func checkExample(t *testing.T, log string) imported {
	t.Helper()
	got := importText(t, log, ImportOptions{Tools: toolsAt(t, "testdata/tools.json")})
	if got.Calls != 2 || got.InvalidCalls != 1 || !maps.Equal(got.Steps, map[loop.Outcome]int{loop.Healed: 1}) || len(got.cases) != 1 || got.warnings != nil {
		t.Fatalf("got %+v", got)
	}
	c := got.cases[0]
	if len(c.Messages) != 2 || c.Messages[0].Role != chat.User || c.Messages[0].Content != "Half an hour for ada.l@club.example" ||
		c.Messages[1].Calls[0].Arguments != `{"email":"ada.l@club.example","minutes":"half"}` {
		t.Errorf("messages = %+v", c.Messages)
	}
	const want = `{"calls":[{"name":"book_court","arguments":{"email":"ada.l@club.example","minutes":30}}],"unconfirmed":true}`
	if expect := jsonval.Encode(c.Expect); expect != want || c.Origin.Group != "book_court: minutes type" {
		t.Errorf("expect = %s, origin = %+v", expect, c.Origin)
	}
	return got
}

func TestEveryFormatHoweverItIsSaved(t *testing.T) {
	for file, format := range map[string]capture.Format{
		"openai.jsonl": capture.OpenAI, "openai-events.jsonl": capture.OpenAI, "responses-api.jsonl": capture.OpenAI, "ollama-stream.jsonl": capture.Ollama,
		"snapshots.jsonl": capture.Messages, "parts.json": capture.Messages, "langchain-python.jsonl": capture.LangChain, "langfuse-newest-first.jsonl": capture.Langfuse,
		"otlp-genai.jsonl": capture.GenAI, "otlp-openllmetry.jsonl": capture.GenAI, "otlp-openinference.jsonl": capture.OpenInference, "otlp-vercel.jsonl": capture.Vercel,
		"otlp-events.jsonl": capture.GenAI, "otlp-langfuse.jsonl": capture.Langfuse, "pydantic-ai.json": capture.PydanticAI, "ai-sdk-ui.json": capture.Messages,
		"langsmith-openai.jsonl": capture.LangSmith, "langsmith-langchain.jsonl": capture.LangSmith, "litellm.jsonl": capture.OpenAI,
	} {
		t.Run(file, func(t *testing.T) {
			log := read(t, "testdata/"+file)
			clean := checkExample(t, log).cases[0]
			if clean.Origin.Kind != string(format) {
				t.Errorf("kind = %s", clean.Origin.Kind)
			}
			if format != capture.Messages && clean.Origin.Model != "m" {
				t.Errorf("model = %q", clean.Origin.Model)
			}
			if format != capture.Messages && format != capture.LangChain && format != capture.PydanticAI && file != "otlp-events.jsonl" && importText(t, log, ImportOptions{}).Calls != 2 {
				t.Error("the log's own schemas were not found")
			}
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
			forms := map[string]string{
				"BOM and CRLF": "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n"), "UTF-16": wide,
				"blank lines": "\n" + strings.ReplaceAll(log, "\n", "\n\n"), "twice": log + log,
			}
			if strings.HasSuffix(file, ".jsonl") {
				forms["array"] = "[\n" + strings.ReplaceAll(strings.TrimSpace(log), "\n", ",\n") + "\n]"
				pretty := bytes.NewBufferString("\n")
				for line := range strings.Lines(log) {
					_ = json.Indent(pretty, []byte(line), "", "  ")
				}
				forms["pretty"] = pretty.String()
			}
			for name, form := range forms {
				t.Run(name, func(t *testing.T) {
					if id := checkExample(t, form).cases[0].ID; id != clean.ID {
						t.Errorf("id = %s, want %s", id, clean.ID)
					}
				})
			}
		})
	}
}

func asProtobuf(t testing.TB, request string) []byte {
	t.Helper()
	var traces tracepb.TracesData
	if err := protojson.Unmarshal([]byte(request), &traces); err != nil {
		t.Fatal(err)
	}
	data, err := proto.Marshal(&traces)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestProtobuf(t *testing.T) {
	var bare, prefixed []byte
	for request := range strings.Lines(read(t, "testdata/otlp-genai.jsonl")) {
		data := asProtobuf(t, request)
		bare = append(bare, data...)
		prefixed = append(binary.BigEndian.AppendUint32(prefixed, uint32(len(data))), data...)
	}
	checkExample(t, string(bare))
	checkExample(t, string(prefixed))

	var records int
	var last error
	for _, last = range new(Reader).Read(bytes.NewReader(bare[:len(bare)-5]), "cut.pb") {
		records++
	}
	if records != 3 || last == nil || !strings.Contains(last.Error(), "cut.pb, byte") {
		t.Errorf("a file that is cut short gave %d records and %v", records, last)
	}
}

func TestSharedData(t *testing.T) {
	const data = "../../../../shared/data/"
	if _, err := os.Stat(data); err != nil {
		t.Skip("the reference data is not beside the checkout")
	}
	type counts struct{ replies, withCalls, calls, invalid, healed int }
	seen := 0
	for _, pattern := range []string{"logs/l*", "logs/o*", "traces-langfuse/*.json", "tau-bench/gpt*"} {
		files, _ := filepath.Glob(data + pattern)
		for _, file := range files {
			options, want := redacting(), counts{8, 5, 5, 2, 2}
			switch name := filepath.Base(file); {
			case name == "ollama-pairs.jsonl":
				want = counts{5, 3, 3, 1, 1}
			case name == "langgraph-state-streamed.jsonl":
				want = counts{3, 2, 2, 1, 1}
			case strings.HasSuffix(name, ".trace.json"):
				want = counts{2, 1, 1, 0, 0}
			case strings.HasPrefix(name, "gpt"):
				want, options.Tools = counts{677, 374, 374, 0, 0}, toolsAt(t, data+"tau-bench/airline-tools.json")
			}
			if strings.Contains(filepath.ToSlash(file), "logs/langgraph") {
				options.Tools = toolsAt(t, data+"logs/tools.json")
			}
			s := importText(t, read(t, file), options)
			if got := (counts{s.Replies, s.Valid + s.Failed, s.Calls, s.InvalidCalls, s.Steps[loop.Healed]}); got != want || len(s.cases) != want.invalid || s.warnings != nil {
				t.Errorf("%s: got %+v and %d cases, want %+v; %v", file, got, len(s.cases), want, s.warnings)
			}
			for _, c := range s.cases {
				text := jsonval.Encode(c)
				if c.Expect == nil || strings.Contains(text, "okoro") || strings.Contains(text, "faro") || strings.Contains(text, "555 0143") {
					t.Errorf("%s: no suggestion, or not redacted: %s", file, text)
				}
			}
			seen++
		}
	}
	if seen != 18 {
		t.Errorf("found %d logs, want 18", seen)
	}
}

func TestDamageIsNamedAndTheRestIsRead(t *testing.T) {
	for _, file := range []string{"openai.jsonl", "otlp-genai.jsonl"} {
		lines := strings.SplitAfter(read(t, "testdata/"+file), "\n")
		for name, damage := range map[string]string{
			"cut in a string": lines[0][:len(lines[0])/2] + "\n", "cut between values": lines[0][:strings.Index(lines[0], "[{")+1] + "\n",
			"text": "server restarted\n", "foreign": `{"level":"info"}` + "\n",
		} {
			got := importText(t, lines[0]+damage+lines[1], ImportOptions{})
			if got.Steps[loop.Healed] != 1 || len(got.warnings) != 1 || !strings.HasPrefix(got.warnings[0], "log:2: ") {
				t.Errorf("%s, %s: steps %v, warnings %q", file, name, got.Steps, got.warnings)
			}
		}
	}
}

func TestRecordsThatHoldNoReply(t *testing.T) {
	request := `{"request":{"messages":[{"role":"user","content":"hi"}]%s},"response":%s}`
	span := `{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}}%s]}]}]}]}`
	for log, want := range map[string]Skip{
		fmt.Sprintf(request, "", `{"error":{"message":"overloaded"}}`):                                              RequestFailed,
		fmt.Sprintf(request, "", `{"error":"json: cannot unmarshal bool into Go struct field ChatRequest.x"}`):      RequestFailed,
		fmt.Sprintf(request, "", `[{"choices":[{"delta":{"content":"Hel"}}]}]`):                                     RequestFailed,
		fmt.Sprintf(request, "", `null`):                                                                            NoContent,
		fmt.Sprintf(request, `,"tools":[{"name":"f","parameters":{"type":"nope"}}]`, `{"message":{"content":"x"}}`): BadSchemas,
		`{"messages":[{"role":"user","content":"hi"},{"role":"asistant","content":"x"}]}`:                           Damaged,
		`{"request":{"messages":[]},"response":{"message":{"content":""},"done":true,"done_reason":"load"}}`:        NoContent,
		fmt.Sprintf(request, "", `{"candidates":[]}`):                                                               Unrecognised,
		fmt.Sprintf(span, ""): NoContent,
		fmt.Sprintf(span, `,{"key":"gen_ai.output.messages","value":{"stringValue":"[{\"role\":\"assi"}}`): Damaged,
	} {
		if got := importText(t, log, ImportOptions{}); got.Skipped[want] != 1 || got.Replies != 0 {
			t.Errorf("%s: skipped %v, want %s", log, got.Skipped, want)
		}
	}
}

func TestRepliesThatFailWithoutACall(t *testing.T) {
	const line = `{"request":{"messages":[{"role":"user","content":"hi"}]},"response":%s}`
	for response, want := range map[string]string{
		`{"error":"error parsing tool call: raw='{\"name\":\"book_court\",\"arguments\":{\"minutes\":}', err=bad"}`: "book_court: malformed_json",
		`{"message":{"content":"{\"name\":\"book_court\",\"arguments\":{\"minutes\":1}}"},"done":true}`:             "book_court: call_in_text",
		`{"message":{"content":""},"done":true}`:                                       "(unknown): unparsed",
		`{"choices":[{"message":{"function_call":{"name":"book","arguments":"{}"}}}]}`: "(unknown): unknown_tool",
	} {
		got := importText(t, fmt.Sprintf(line, response), ImportOptions{Tools: toolsAt(t, "testdata/tools.json")})
		if len(got.cases) != 1 || got.cases[0].Origin.Group != want {
			t.Errorf("%s: groups %+v, want %s", response, got.Groups, want)
		}
	}
}

func TestSpanThatLostAttributesIsReadFromItsPayloads(t *testing.T) {
	const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"droppedAttributesCount":9,"attributes":[` +
		`{"key":"llm.input_messages.7.message.role","value":{"stringValue":"user"}},` +
		`{"key":"input.value","value":{"stringValue":%s}},{"key":"output.value","value":{"stringValue":%s}}]}]}]}]}` + "\n"
	var log strings.Builder
	for line := range strings.Lines(read(t, "testdata/openai.jsonl")) {
		fmt.Fprintf(&log, span, jsonval.Encode(string(raw(line).Get("request"))), jsonval.Encode(string(raw(line).Get("response"))))
	}
	checkExample(t, log.String())
}

func TestGraphsInputAndOutput(t *testing.T) {
	state := raw(read(t, "testdata/langchain-python.jsonl")).Get("values")
	checkExample(t, `{"input":{"messages":[`+string(state.Get("messages", "0"))+`]},"output":`+string(state)+`}`)
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	log := strings.ReplaceAll(read(t, "testdata/ollama-stream.jsonl"), `"minutes":30`, `"minutes":9007199254740993001`)
	options := redacting()
	if got := jsonval.Encode(importText(t, log, options).cases[0].Expect); !strings.Contains(got, "9007199254740993001") {
		t.Errorf("expect = %s", got)
	}
}

func FuzzRead(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.json*")
	for _, file := range files {
		f.Add([]byte(read(f, file)))
	}
	first, _, _ := strings.Cut(read(f, "testdata/otlp-genai.jsonl"), "\n")
	f.Add(asProtobuf(f, first))
	options := redacting()
	options.Tools, options.All, options.Warn = toolsAt(f, "testdata/tools.json"), true, func(error) {}
	f.Fuzz(func(t *testing.T, log []byte) {
		for c, err := range NewImporter(options).Cases(new(Reader).Read(bytes.NewReader(log), "log")) {
			if err == nil && !json.Valid([]byte(jsonval.Encode(c))) {
				t.Errorf("case %s is not JSON", c.ID)
			}
		}
	})
}

// BenchmarkImportOneGiantDocument reports the live heap at the end of a large
// OTLP document, as a share of the document's size.
func BenchmarkImportOneGiantDocument(b *testing.B) {
	const spans = 40_000
	first, _, _ := strings.Cut(read(b, "testdata/otlp-genai.jsonl"), "\n")
	head, span, _ := strings.Cut(strings.TrimSuffix(first, "]}]}]}"), `"spans":[`)
	span = strings.ReplaceAll(span, "Half an hour", strings.Repeat("Half an hour. ", 400))
	for b.Loop() {
		in, out := io.Pipe()
		go func() {
			fmt.Fprint(out, head, `"spans":[`)
			for i := range spans {
				fmt.Fprint(out, strings.Replace(span, "abababab", fmt.Sprintf("%08x", i), 1), ",")
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.HeapAlloc)/float64(spans*len(span)), "heap/input")
			fmt.Fprint(out, "{}]}]}]}")
			out.Close()
		}()
		if got := importFrom(b, in, ImportOptions{MaxPerGroup: 10}); got.Failed != spans {
			b.Fatalf("failed = %d", got.Failed)
		}
		b.SetBytes(int64(spans * len(span)))
	}
}
