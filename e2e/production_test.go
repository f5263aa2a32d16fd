// Package e2e tests the two programs together, as they are built.
package e2e

import (
	"bufio"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/browsertest"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

const agentRequest = `{"model":"small","messages":[{"role":"user","content":"Half an hour on court for ada.l@club.example"}],
"tools":[{"type":"function","function":{"name":"book_court","parameters":{"type":"object","required":["email","minutes"],
"properties":{"email":{"type":"string","format":"email"},"minutes":{"type":"integer"}}}}}]}`

// models answer in words at first. Told of that, "small" sends the right
// number, and "worse" one that is valid and wrong.
func models(request backendtest.Request) backendtest.Response {
	minutes := `"half an hour"`
	if len(request.Messages) > 1 {
		minutes = map[string]string{"small": "30", "worse": "60"}[request.Model]
	}
	email := regexp.MustCompile(`\S+@\S+`).FindString(request.Messages[0].Content)
	call := chat.Call{Name: "book_court", Arguments: `{"email":` + jsonval.Encode(email) + `,"minutes":` + minutes + `}`}
	return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{call}}}
}

// project is a user's folder, with the programs built into it.
type project struct {
	*testing.T
	folder, upstream string
}

func (p project) build() {
	p.Helper()
	// The test cache watches only the folders that this process reads, and not what go build does.
	for _, source := range []string{"../cmd", "../internal", "../migrations", "../web"} {
		if err := filepath.WalkDir(source, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			p.Fatal(err)
		}
	}
	if output, err := exec.Command("go", "build", "-o", filepath.Join(p.folder, "bin")+string(filepath.Separator), "../cmd/...").CombinedOutput(); err != nil {
		p.Fatalf("%v\n%s", err, output)
	}
}

func (p project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), filepath.Join(p.folder, "bin", program), args...)
	cmd.Dir, cmd.Env = p.folder, append(os.Environ(), "OLLAMA_HOST="+p.upstream, "TOOLMEND_TOKEN=")
	return cmd
}

func (p project) eval(wantCode int, args ...string) string {
	p.Helper()
	cmd := p.command("eval", args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		p.Fatalf("eval %v: %v, want exit code %d\n%s", args, err, wantCode, output)
	}
	return string(output)
}

func (p project) serve(args ...string) (dashboard, proxy string) {
	p.Helper()
	cmd := p.command("server", args...)
	cmd.Stderr = p.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = cmd.Wait() })
	var addresses []string
	for lines := bufio.NewScanner(stdout); len(addresses) < 2 && lines.Scan(); {
		addresses = append(addresses, regexp.MustCompile(`http://[\d.:]+`).FindAllString(lines.Text(), 1)...)
	}
	if len(addresses) < 2 {
		p.Fatal("the server did not start")
	}
	return addresses[0], addresses[1]
}

func TestFailureInProductionBecomesAGate(t *testing.T) {
	browser := browsertest.Start(t)
	upstream := backendtest.NewServer(models)
	defer upstream.Close()
	p := project{T: t, folder: t.TempDir(), upstream: upstream.URL}
	p.build()
	if err := os.WriteFile(filepath.Join(p.folder, "toolmend.yaml"), []byte("models:\n  small: {}\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	dashboard, proxy := p.serve("--listen", "127.0.0.1:0", "--suite", "my suite", "--proxy-listen", "127.0.0.1:0", "--upstream", upstream.URL)

	// An agent gets a bad call through the proxy.
	response, err := http.Post(proxy+"/v1/chat/completions", "application/json", strings.NewReader(agentRequest))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := io.ReadAll(response.Body)
	if response.Body.Close(); err != nil || !strings.Contains(string(reply), "half an hour") {
		t.Fatalf("reply = %s, %v", reply, err)
	}

	// It shows in the inbox, redacted. The user checks what should have happened, and tries that.
	browser.Open(dashboard + "/inbox")
	browser.Until(`fetch("/api/v1/inbox").then(r => r.json()).then(r => { window.captured = r.groups.length }), window.captured`)
	browser.Open(dashboard + "/inbox")
	browser.Wait(`[data-coverage="none"]`)
	browser.Follow("#groups tbody th a")
	if text := browser.Text("main"); !strings.Contains(text, "@example.com") || strings.Contains(text, "ada.l") {
		t.Errorf("the page is not redacted: %s", text)
	}
	if draft := browsertest.Eval[string](browser, `document.querySelector("#calls").value`); !strings.Contains(draft, `"minutes": 30`) {
		t.Errorf("the draft does not follow the user's words: %s", draft)
	}
	browser.Follow("#try")
	browser.Wait(`#tried > header [data-grade="right"]`)
	browser.Follow("#promote")
	caseID := browser.Text("#promoted code")

	// The nightly run heals it, and the inbox says so.
	p.eval(0, "run", "my suite", "--model", "small", "--label", "nightly")
	browser.Open(dashboard + "/inbox")
	browser.WaitText(`[data-coverage="covered"]`, caseID)
	browser.Follow(`a:has([data-standing="right"])`)
	browser.Wait(`main [data-outcome="healed"]`)

	// A worse model fails the gate by that case's name.
	if output := p.eval(1, "run", "my suite", "--model", "worse", "--baseline", "nightly"); !strings.Contains(output, caseID) {
		t.Errorf("the verdict does not name %s:\n%s", caseID, output)
	}
	browser.Open(dashboard + "/inbox")
	browser.Wait(`[data-standing="wrong"]`)
	browser.Open(dashboard + "/production")
	browser.WaitText(`#models [data-measure="first_attempt_validity"]`, "0/1")
}
