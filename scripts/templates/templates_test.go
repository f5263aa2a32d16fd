package templates

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"toolmend/internal/backend/ollamatest"
)

// Ollama prints a bare {{ . }} as a Go struct, and the model's rates then suffer in silence.
func TestRealOllamaShowsToolsAndCallsAsJSON(t *testing.T) {
	const (
		tool      = `{"type":"function","function":{"name":"book","description":"Book.","parameters":{"type":"object","required":["room"],"properties":{"room":{"type":"string"}}}}}`
		arguments = `{"room":"A"}`
		request   = `{"_debug_render_only":true,"tools":[` + tool + `],"messages":[{"role":"user","content":"Room A."},
			{"role":"assistant","tool_calls":[{"function":{"name":"book","arguments":` + arguments + `}}]},{"role":"tool","content":"Taken."}]}`
	)
	paths, err := filepath.Glob("*.gotmpl")
	if err != nil || len(paths) == 0 {
		t.Fatal("no templates", err)
	}
	server := ollamatest.Start(t)
	for _, path := range paths {
		template, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		server.Create(t, ollamatest.ScriptedModel(nil), api.CreateRequest{Model: path, Template: string(template)})
		chat := api.ChatRequest{Model: path}
		if err := json.Unmarshal([]byte(request), &chat); err != nil {
			t.Fatal(err)
		}
		var prompt string
		err = server.Client.Chat(t.Context(), &chat, func(response api.ChatResponse) error {
			prompt = response.DebugInfo.RenderedTemplate
			return nil
		})
		for _, want := range []string{tool, "Room A.", arguments, "Taken."} {
			if !strings.Contains(prompt, want) {
				t.Errorf("%s lacks %s (%v):\n%s", path, want, err, prompt)
			}
		}
	}
}
