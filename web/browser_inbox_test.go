package web

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolmend/internal/browsertest"
	"toolmend/internal/jsonval"
	"toolmend/internal/store"
)

// The commands that the page offers are run as they are shown.
func TestBrowserPinsCorrectsAndFollowsCases(t *testing.T) {
	b, folder := browsertest.Start(t), t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(folder, "bin", "eval"), "../cmd/eval").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s := newCaptureSite(t)
	s.model("small", booksFor(goodMinutes))
	s.Database, s.ConfigFile = filepath.Join(folder, "other.db"), filepath.Join(folder, "other.yaml")
	must(t, os.WriteFile(s.ConfigFile, []byte(`models: {small: {base_url: `+jsonval.Encode(s.Config.Models["small"].BaseURL)+`}}`), 0o600))
	var err error
	s.Store, err = store.Open(s.Database)
	must(t, err)
	defer s.Store.Close()
	s.handler = New(s.Options)
	s.do(200, "POST", "/api/v1/captures", logged("a", "small", 2, halfHour, badMinutes, goodMinutes)+logged("b", "small", 1, halfHour, badMinutes)+logged("c", "small", 0, halfHour, badMinutes))
	server := httptest.NewServer(s.handler)
	defer server.Close()
	value := func(selector string) string {
		return browsertest.Eval[string](b, "document.querySelector('"+selector+"').value")
	}

	// The oldest capture is pinned with a wrong value, the next as a question, and the newest as it should be.
	b.Open(server.URL + "/inbox?tool=book_court")
	b.Follow("a.failure")
	b.Set("#calls", `[{"name": "book_court", "arguments": {"minutes": 45}}]`)
	b.Follow("#promote")
	if !strings.Contains(value("#calls"), "45") {
		t.Errorf("after Promote the form has %s", value("#calls"))
	}
	b.Follow("#try")
	b.WaitText("#tried", "Graded against the pinned expectation.")
	b.Wait("#tried [data-grade=wrong]")
	b.Open(b.Location())
	b.Follow("#captures tr:nth-child(2) a")
	b.Set("#words", "long")
	b.Follow("#promote")
	b.Wait("#expect-ask:checked")
	b.Follow("#captures tr:nth-child(1) a")
	b.Set("#calls", `[{"name": "book_court", "arguments": {"minutes": 30}}]`)
	b.Click("#as-prompt")
	b.Follow("#promote")
	b.WaitText("#expectation", "a prompt case")

	command := exec.CommandContext(t.Context(), "sh", "-c", b.Text("#promoted .command code"))
	command.Dir = folder
	if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 {
		t.Fatalf("two cases are broken, and the command gave %d: %s", command.ProcessState.ExitCode(), out)
	}
	b.Follow(".crumbs a")
	b.Wait("[data-coverage] > .cover[data-status=failing]")
	b.WaitText("[data-coverage] summary", "2 more")

	b.Follow("a.failure")
	b.Wait("#coverage .cover:nth-child(3)[data-status=passing]")
	b.Set("#calls", `[{"name": "book_court", "arguments": {"minutes": 30}}]`)
	b.Follow("#correct")
	b.WaitText("#coverage [data-status=stale]", "stale: was 0/1 right")
	if cases := s.promoted(); strings.Count(cases, "\n") != 3 || strings.Contains(cases, `"minutes":45`) || !strings.Contains(cases, `"ask":["long"]`) {
		t.Errorf("the suite has\n%s", cases)
	}
	b.Follow("#dismiss")
	if !strings.HasSuffix(b.Location(), "/inbox?tool=book_court") {
		t.Errorf("Dismiss led to %s", b.Location())
	}
}
