package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/store"
	"toolmend/web/guard"
)

// captureSite is a dashboard with an empty store, and a suite folder that is not there yet.
type captureSite struct {
	*testing.T
	Options
	handler http.Handler
}

func newCaptureSite(t *testing.T) *captureSite {
	t.Helper()
	st, err := store.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	access, err := guard.New("127.0.0.1:8080", "")
	if err != nil {
		t.Fatal(err)
	}
	options := Options{
		Store: st, Guard: access, SuiteDir: filepath.Join(t.TempDir(), "suite"), Log: slog.New(slog.DiscardHandler),
		Config: config.File{Models: map[string]config.Model{"configured": {}}},
	}
	return &captureSite{T: t, Options: options, handler: New(options)}
}

// do sends a request, with headers in pairs, and checks the status of the answer.
func (s *captureSite) do(status int, method, path, body string, headers ...string) string {
	s.Helper()
	request := httptest.NewRequest(method, "http://127.0.0.1:8080"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer := httptest.NewRecorder()
	if s.handler.ServeHTTP(answer, request); answer.Code != status {
		s.Fatalf("%s %s: status %d, want %d\n%.3000s", method, path, answer.Code, status, answer.Body)
	}
	return cmp.Or(answer.Header().Get("Location"), answer.Body.String())
}

func (s *captureSite) example(name string) string {
	s.Helper()
	data, err := os.ReadFile(logExamples + name)
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

func (s *captureSite) wantOneHealedStep() {
	s.Helper()
	const paths = "steps first_attempt_validity.k correction_success.k fallback.k fields.1.field fields.1.correction_success.k"
	if got := valuesAt(valuesAt(s.do(200, "GET", "/api/v1/production", ""), "models.0"), paths); got != "1 0 1 0 minutes 1" {
		s.Errorf("rates = %s", got)
	}
}

// valuesAt lists what a JSON text holds at some dotted paths.
func valuesAt(text, paths string) string {
	var values []string
	for path := range strings.FieldsSeq(paths) {
		values = append(values, jsonval.Raw(text).Get(strings.Split(path, ".")...).Verbatim())
	}
	return strings.Join(values, " ")
}

func gzipped(text string) string {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

func TestTracesArriveInEitherEncodingAndCountOnce(t *testing.T) {
	for _, mediaType := range []string{"application/json; charset=utf-8", protobufType} {
		s := newCaptureSite(t)
		for batch := range strings.Lines(s.example("otlp-genai.jsonl")) {
			want := "{}"
			if mediaType == protobufType {
				var traces tracepb.TracesData
				if err := protojson.Unmarshal([]byte(batch), &traces); err != nil {
					t.Fatal(err)
				}
				data, _ := proto.Marshal(&traces)
				batch, want = string(data), ""
			}
			first := s.do(200, "POST", "/v1/traces", batch, "Content-Type", mediaType)
			if again := s.do(200, "POST", "/v1/traces", gzipped(batch), "Content-Type", mediaType, "Content-Encoding", "gzip"); first != want || again != want {
				t.Errorf("%s: answers %q and %q", mediaType, first, again)
			}
		}
		s.wantOneHealedStep()
	}
}

func TestTracesThatCannotBeTaken(t *testing.T) {
	s := newCaptureSite(t)
	batch, _, _ := strings.Cut(s.example("otlp-genai.jsonl"), "\n")
	asJSON := []string{"Content-Type", "application/json"}
	s.do(200, "POST", "/v1/traces", "", "Content-Type", protobufType)
	s.do(415, "POST", "/v1/traces", batch, "Content-Type", "text/plain")
	s.do(415, "POST", "/v1/traces", batch, append(asJSON, "Content-Encoding", "br")...)
	s.do(400, "POST", "/v1/traces", batch, append(asJSON, "Content-Encoding", "gzip")...)
	s.do(400, "POST", "/v1/traces", batch, "Content-Type", protobufType)
	s.do(413, "POST", "/v1/traces", gzipped(batch+strings.Repeat(" ", maxBatch)), append(asJSON, "Content-Encoding", "gzip")...)
	if answer := s.do(400, "POST", "/v1/traces", batch[:200], asJSON...); valuesAt(answer, "message") == "" {
		t.Errorf("answer = %s", answer)
	}
	answer := s.do(200, "POST", "/v1/traces", strings.Replace(batch, "gen_ai.tool.definitions", "other", 1), asJSON...)
	if valuesAt(answer, "partialSuccess.rejectedSpans") != "1" || !strings.Contains(answer, "--tools") {
		t.Errorf("answer = %s", answer)
	}
	if got := s.do(200, "GET", "/api/v1/production", ""); got != `{"models":[]}`+"\n" {
		t.Errorf("something was counted: %s", got)
	}
	s.Store.Close()
	s.do(503, "POST", "/v1/traces", batch, asJSON...)
}

func TestCapturedLinesAreAccountedFor(t *testing.T) {
	s := newCaptureSite(t)
	answer := s.do(200, "POST", "/api/v1/captures", s.example("openai.jsonl")+"{broken\n"+s.example("openai.jsonl"))
	if got := valuesAt(answer, "records failed valid duplicates skipped.damaged"); got != "5 1 1 2 1" || !strings.Contains(answer, "body:3") {
		t.Errorf("answer = %s", answer)
	}
	s.wantOneHealedStep()
	if rows := s.do(200, "GET", "/api/v1/production.csv", ""); !strings.Contains(rows, "m,book_court,email,1,1,1,") {
		t.Errorf("CSV = %s", rows)
	}
	s.do(400, "POST", "/api/v1/captures", "hello")

	// Lines without schemas are refused, and count once the server has some.
	s = newCaptureSite(t)
	s.do(400, "POST", "/api/v1/captures", s.example("langchain-python.jsonl"))
	s = newCaptureSiteWithTools(t)
	s.do(200, "POST", "/api/v1/captures", s.example("langchain-python.jsonl"))
	s.wantOneHealedStep()
}
