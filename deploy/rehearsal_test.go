//go:build rehearsal

// Package deploy_test runs the commands of the deployment files as local
// processes, against a scripted model. scripts/check-deploy.sh calls it.
package deploy_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v4"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
)

const (
	shards = 4
	cases  = 40
)

// stage is a user's project, with both programs and a model.
type stage struct {
	t      *testing.T
	dir    string
	env    []string
	broken atomic.Bool
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, dir: t.TempDir()}
	if out, err := exec.Command("go", "build", "-o", filepath.Join(s.dir, "bin")+"/", "../cmd/...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	model := backendtest.NewServer(func(backendtest.Request) backendtest.Response {
		if s.broken.Load() {
			return backendtest.Response{Reply: chat.Reply{Content: "No."}}
		}
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "ping", Arguments: "{}"}}}}
	})
	t.Cleanup(model.Close)
	s.env = append(os.Environ(), "OLLAMA_HOST="+model.URL, "MODEL=scripted", "TOOLMEND_TOKEN=rehearsal", fmt.Sprint("SHARDS=", shards))
	s.must(fmt.Sprintf(`mkdir my-tools
		echo 'defaults: {suites: [my-tools]}' >toolmend.yaml
		echo 'tools: [{name: ping}]' >my-tools/suite.yaml
		seq %d | jq -c '{id: ., messages: [{role: "user", content: "Ping \(.)"}], expect: {calls: [{name: "ping"}]}}' >my-tools/cases.jsonl`, cases))
	return s
}

func (s *stage) command(env []string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(s.env, env)
	return cmd
}

// exits runs a script as GitHub does, and returns its standard output.
func (s *stage) exits(want int, script string, env ...string) string {
	s.t.Helper()
	cmd := s.command(env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != want {
		s.t.Fatalf("%s\ngave %v, want exit code %d\n%s%s", script, err, want, out, &stderr)
	}
	return string(out)
}

func (s *stage) must(script string, env ...string) string {
	s.t.Helper()
	return s.exits(0, script, env...)
}

func (s *stage) checkTrials(ref string, want int) {
	s.t.Helper()
	if got := s.must("bin/eval report " + ref + " --json | jq -j '.results[].trials'"); got != fmt.Sprint(want) {
		s.t.Errorf("%s has %s trials, want %d", ref, got, want)
	}
}

// local maps the paths and addresses of a container to the stage's.
func (s *stage) local(words []string) []string {
	replacer := strings.NewReplacer("/usr/local/bin/", s.dir+"/bin/", "/data/", "", "0.0.0.0:8080", "127.0.0.1:0")
	local := make([]string, len(words))
	for i, word := range words {
		local[i] = replacer.Replace(word)
	}
	return local
}

func (s *stage) serve(command []string) (url string) {
	server := s.command(nil, s.local(command)...)
	server.Stderr = os.Stderr
	out, err := server.StdoutPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = server.Wait() })
	line, _ := bufio.NewReader(out).ReadString('\n')
	_, address, _ := strings.Cut(strings.TrimSpace(line), "http://")
	response, err := http.Get("http://" + address + "/healthz")
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("the dashboard said %q, and is not healthy: %v", line, err)
	}
	response.Body.Close()
	return "http://" + address
}

func documents[T any](t *testing.T, path string) []T {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all []T
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document T
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, document)
	}
}

func dockerCommand(t *testing.T) (command []string) {
	data, err := os.ReadFile("../Dockerfile")
	_, line, _ := strings.Cut(string(data), "\nCMD ")
	if err = errors.Join(err, json.Unmarshal([]byte(line), &command)); err != nil {
		t.Fatal(err)
	}
	return command
}

func TestKubernetes(t *testing.T) {
	type object struct {
		Kind string
		Spec struct {
			Completions int
			Template    struct {
				Spec struct {
					Containers []struct {
						Command []string
						Env     []struct{ Name, Value string }
					}
				}
			}
		}
	}
	objects := map[string]object{}
	for _, document := range documents[object](t, "kubernetes.yaml") {
		objects[document.Kind] = document
	}
	s := newStage(t)
	dashboard := s.serve(objects["Deployment"].Spec.Template.Spec.Containers[0].Command)
	job := objects["Job"].Spec
	container := job.Template.Spec.Containers[0]
	var env []string
	for _, variable := range container.Env {
		if variable.Value != "" {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	// A ConfigMap is mounted as links into a hidden folder.
	s.must(`mkdir -p mount/my-tools && cp -R my-tools mount/my-tools/..data && cd mount/my-tools && ln -s ..data/* .`)
	env = append(env, "SUITE=mount/my-tools", "DASHBOARD="+dashboard, "RUN_ID=0b0f5c1e-7d0a-4f0e-9a53-1c2d3e4f5a6b")
	// The last pod repeats index 0, as after an eviction.
	for pod := range job.Completions + 1 {
		s.must("rm -f shard.db*")
		index := fmt.Sprint("JOB_COMPLETION_INDEX=", pod%job.Completions)
		if out, err := s.command(append(env, index), s.local(container.Command)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", index, err, out)
		}
		if pod == job.Completions-2 {
			s.exits(3, "bin/eval compare nightly nightly")
		}
	}
	s.checkTrials("nightly", cases)
	s.must("bin/eval compare nightly nightly")
}

// fakeGH lists baseline artifacts of a fork and of another branch, and one of
// our own if a baseline was stored.
const fakeGH = `gh() {
	if [ "$1" = run ]; then [ "$3" = 1 ] && cp stored.bundle baseline.bundle; return; fi
	jq -n --argjson gone "$([ -f stored.bundle ] && echo false || echo true)" '{artifacts: [
		[1, $gone, "main", 7], [2, false, "main", 8], [3, false, "topic", 7] | {expired: .[1], created_at: .[0],
		workflow_run: {id: .[0], head_branch: .[2], head_repository_id: .[3], repository_id: 7}}]}'
}
`

func TestNightlyWorkflow(t *testing.T) {
	type workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	steps := map[string]string{}
	for _, job := range documents[workflow](t, "github-nightly.yml")[0].Jobs {
		for _, step := range job.Steps {
			steps[step.Name] = step.Run
		}
	}
	s := newStage(t)
	s.env = append(s.env, "GITHUB_STEP_SUMMARY=summary.md", "GITHUB_REPOSITORY=me/mine", "DEFAULT_BRANCH=main", "ADOPT=false")
	fetch := fakeGH + steps["Fetch the baseline"]
	night := func(id string, finished, wantExit int, env ...string) {
		t.Helper()
		s.must("rm -f shard-*.bundle tonight.bundle baseline.bundle summary.md")
		for shard := range finished {
			s.must("rm -f toolmend.db*\n"+steps["Run the shard"], "RUN_ID="+id, fmt.Sprint("SHARD=", shard+1))
		}
		s.must("rm -f toolmend.db*\n"+fetch, env...)
		s.must(steps["Merge the shards"])
		s.exits(wantExit, steps["Gate"])
		s.must("grep -q scripted summary.md && grep -q scripted report.html")
	}

	s.exits(2, fetch)
	night("first", shards, 0, "ADOPT=true")
	s.must(steps["Adopt this run"] + "\ncp baseline.bundle stored.bundle")
	night("same", shards, 0)
	s.checkTrials("tonight.bundle", cases)
	night("shard-lost", shards-1, 3)
	s.exits(3, steps["Adopt this run"])
	s.must("cmp baseline.bundle stored.bundle")
	s.broken.Store(true)
	night("worse", shards, 1)
	s.must("cmp baseline.bundle stored.bundle && rm -f toolmend.db*")

	s.must(steps["Send the run to a dashboard"], "DASHBOARD="+s.serve(dockerCommand(t)))
	s.checkTrials("worse", cases)
}
