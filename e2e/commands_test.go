package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
)

func (p project) write(name, text string) {
	p.Helper()
	path := filepath.Join(p.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		p.Fatal(err)
	}
}

// page reads a page of the dashboard, and checks that each selector holds the text that follows it.
func (p project) page(address string, pairs ...string) *goquery.Document {
	p.Helper()
	response, err := http.Get(address)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	page, err := goquery.NewDocumentFromReader(response.Body)
	if err != nil {
		p.Fatal(err)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := page.Find(pairs[i]).Text(); !strings.Contains(got, pairs[i+1]) {
			p.Errorf("%s: %s reads %q, want %q in it", address, pairs[i], got, pairs[i+1])
		}
	}
	return page
}

// runAsShown gives a page's command to a shell.
func (p project) runAsShown(command *goquery.Selection) {
	p.Helper()
	like := p.command("eval")
	shell := exec.CommandContext(p.Context(), "sh", "-c", command.Text())
	shell.Dir, shell.Env = like.Dir, like.Env
	if output, err := shell.CombinedOutput(); err != nil || command.Length() != 1 {
		p.Fatalf("%s: %v\n%s", command.Text(), err, output)
	}
}

func TestTheDashboardsCommandsRunAsShown(t *testing.T) {
	upstream := backendtest.NewServer(func(backendtest.Request) backendtest.Response {
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "refund", Arguments: `{"amount": 90}`}}}}
	})
	defer upstream.Close()
	p := project{T: t, folder: t.TempDir(), upstream: upstream.URL}
	p.build()

	suite := func(system, description string) {
		p.write("my refunds/suite.yaml", "tools_file: tools.json\nsystem: "+system+"\n")
		p.write("my refunds/tools.json", `[{"name": "refund", "parameters": {"type": "object", "properties": {"amount": {"type": "integer", "description": "`+description+`"}}}}]`)
	}
	suite("You handle refunds.", "The amount.")
	var cases strings.Builder
	for id := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		cases.WriteString(`{"id": "` + id + `", "messages": [{"role": "user", "content": "Refund $90 of order ` + id +
			`"}], "expect": {"calls": [{"name": "refund", "arguments": {"amount": 9000}}]}}` + "\n")
	}
	p.write("my refunds/cases.jsonl", cases.String())
	p.write("our settings.yaml", "policies:\n  ours: {retries: 1}\n")
	files := []string{"--db", "my runs.db", "--config", "our settings.yaml"}
	night := append([]string{"run", "my refunds", "--model", "small", "--policy", "ours", "--temperature", "0.3", "--concurrency", "1"}, files...)

	p.eval(0, append(night, "--run-id", "first", "--time-budget", "1ns")...)
	root, _ := p.serve(append(files, "--listen", "127.0.0.1:0", "--proxy-listen", "127.0.0.1:0", "--upstream", upstream.URL)...)

	p.runAsShown(p.page(root + "/").Find("#unfinished .command code"))
	p.page(root+"/", ".heading .byline", "26 trials", "#losses", "Sent a wrong value", "#next", "refund.amount",
		"#misses .expected", "9000", "#misses .actual", "90", "#top-fields [data-field=amount] .wrong", "26")

	trial := p.page(root+"/trials").Find("a.trial").AttrOr("href", "")
	p.runAsShown(p.page(root + trial).Find("#rerun .command code"))
	p.page(root+"/run", ".heading .byline", "1 trial", "#provenance", "temperature: 0.3", "#provenance", "retries: 1")

	p.runAsShown(p.page(root+"/field?run=first&tool=refund&field=amount", "#suggestion ins", "100").Find("#suggestion .command code"))

	suite("You handle refunds, in cents.", "The amount in cents.")
	p.eval(0, night...)
	p.page(root+"/compare", "#filter-base [selected]", "first", "#verdict", "Pass", "#limits", "sets none",
		"[data-change=system_prompt] del", "You handle refunds.", "[data-change=system_prompt] ins", "in cents",
		"[data-change=schema] del", "The amount.", "[data-change=schema] ins", "The amount in cents.")
	p.write("our settings.yaml", "gate:\n  limits:\n    - {rate: right, min: 0.5}\n")
	p.page(root+"/compare", "#verdict", "Fail", "#limits", "is broken")
}
