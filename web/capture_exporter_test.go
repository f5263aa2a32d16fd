package web

import (
	"cmp"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"toolmend/internal/dataset"
	"toolmend/internal/production/inbox"
)

const logExamples = "../internal/production/logs/testdata/"

func newCaptureSiteWithTools(t *testing.T) *captureSite {
	t.Helper()
	s := newCaptureSite(t)
	tools, err := dataset.LoadTools(logExamples + "tools.json")
	if err != nil {
		t.Fatal(err)
	}
	s.Inbox = inbox.New(s.Store, inbox.Options{Tools: tools})
	s.handler = New(s.Options)
	return s
}

func (s *captureSite) wantOnlyModel(name string) {
	s.Helper()
	if got := valuesAt(s.do(200, "GET", "/api/v1/production", ""), "models.0.model models.1"); got != name+" " {
		s.Errorf("models = %s", got)
	}
}

func TestLogEventsAndTheirSpansArriveInAnyOrder(t *testing.T) {
	for _, paths := range [][]string{{"/v1/logs", "/v1/traces", "/v1/logs"}, {"/v1/traces", "/v1/logs"}} {
		s := newCaptureSiteWithTools(t)
		batches := slices.Collect(strings.Lines(s.example("otlp-events.jsonl")))
		for _, path := range paths {
			s.do(200, "POST", path, batches[slices.Index([]string{"/v1/logs", "/v1/traces"}, path)], "Content-Type", "application/json")
		}
		s.wantOneHealedStep()
		s.wantOnlyModel("m")
	}
	s := newCaptureSiteWithTools(t)
	events, _, _ := strings.Cut(s.example("otlp-events-without-content.jsonl"), "\n")
	if answer := s.do(200, "POST", "/v1/logs", events, "Content-Type", "application/json"); !strings.Contains(answer, "CAPTURE_MESSAGE_CONTENT") {
		t.Errorf("answer = %s", answer)
	}
}

func TestOpenTelemetrysOwnInstrumentationAndExporters(t *testing.T) {
	python := cmp.Or(os.Getenv("TOOLMEND_PYTHON"), "python3")
	const installed = "import importlib.metadata as m; m.version('opentelemetry-instrumentation-openai-v2')"
	if exec.Command(python, "-c", installed).Run() != nil && os.Getenv("TOOLMEND_REQUIRE_TOOLS") == "" {
		t.Skip("TOOLMEND_PYTHON does not have the packages of testdata/requirements.txt")
	}
	s := newCaptureSiteWithTools(t)
	server := httptest.NewServer(s.handler)
	defer server.Close()
	agent := exec.CommandContext(t.Context(), python, logExamples+"write/write.py", "otel")
	agent.Env = append(os.Environ(), "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL)
	if out, err := agent.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.wantOneHealedStep()
	s.wantOnlyModel("m")
}
