// Package ollamatest runs a real Ollama server for a test, with generated
// models that write scripted text through Ollama's own templates and parsers.
package ollamatest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/ollama/ollama/api"
)

// Template calls tools in Hermes tags. Its prompt ends with the last message,
// which thus chooses the script.
const Template = `{{ .Tools }}{{ range .Messages }}
{{ .Role }}: {{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}{{ end }}{{ end }}`

// Server is an Ollama server that one test has to itself.
type Server struct {
	URL    string
	Client *api.Client
}

// Start runs the ollama on PATH until the test ends. Without one the test is
// skipped, or fails if TOOLMEND_REQUIRE_TOOLS=1.
func Start(t *testing.T) Server {
	t.Helper()
	program, err := exec.LookPath("ollama")
	if err != nil && os.Getenv("TOOLMEND_REQUIRE_TOOLS") == "1" {
		t.Fatal("ollama is not on PATH, and TOOLMEND_REQUIRE_TOOLS=1")
	} else if err != nil {
		t.Skip("ollama is not on PATH: install it to run the contract test")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()

	home := t.TempDir()
	var log bytes.Buffer
	server := exec.Command(program, "serve")
	server.Env = append(os.Environ(), "OLLAMA_HOST="+address, "OLLAMA_NO_CLOUD=1", "OLLAMA_MODELS="+filepath.Join(home, "models"),
		"HOME="+home, "USERPROFILE="+home, "OLLAMA_CONTEXT_LENGTH=4096", "OLLAMA_NUM_PARALLEL=1")
	server.Stdout, server.Stderr, server.WaitDelay = &log, &log, 5*time.Second
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// An interrupt lets the server stop its runners.
		if runtime.GOOS == "windows" || server.Process.Signal(os.Interrupt) != nil {
			_ = server.Process.Kill()
		}
		defer time.AfterFunc(10*time.Second, func() { _ = server.Process.Kill() }).Stop()
		_ = server.Wait()
		if t.Failed() {
			t.Logf("the end of Ollama's log:\n%s", log.Bytes()[max(0, log.Len()-2000):])
		}
	})
	client := api.NewClient(&url.URL{Scheme: "http", Host: address}, http.DefaultClient)
	for deadline := time.Now().Add(time.Minute); client.Heartbeat(t.Context()) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Ollama did not start")
		}
	}
	return Server{"http://" + address, client}
}

// Create adds a model with the given weights.
func (o Server) Create(t *testing.T, weights []byte, request api.CreateRequest) {
	t.Helper()
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(weights))
	if err := o.Client.CreateBlob(t.Context(), digest, bytes.NewReader(weights)); err != nil {
		t.Fatal(err)
	}
	parameters := map[string]any{"num_thread": 1}
	maps.Copy(parameters, request.Parameters)
	request.Files, request.Parameters = map[string]string{"scripted.gguf": digest}, parameters
	if err := o.Client.Create(t.Context(), &request, func(api.ProgressResponse) error { return nil }); err != nil {
		t.Fatal(err)
	}
}
