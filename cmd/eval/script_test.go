package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/testscript"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/contract/mcp/mcptest"
	"toolmend/internal/jsonval"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"eval": main, "testagent": testAgent, "tideserver": mcptest.Main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "modelserver": modelServer, "requests": requests, "json": jsonField,
		},
		Condition: func(name string) (bool, error) {
			if name != "python" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Getenv("TOOLMEND_PYTHON")+os.Getenv("TOOLMEND_REQUIRE_TOOLS") != "", nil
		},
		Setup: func(env *testscript.Env) error {
			// No script may reach a real server by default.
			closed := backendtest.NewServer(nil)
			closed.Close()
			env.Setenv("OLLAMA_HOST", closed.URL)
			env.Setenv("OPENAI_BASE_URL", closed.URL+"/v1")
			env.Setenv("TOOLMEND_PYTHON", os.Getenv("TOOLMEND_PYTHON"))
			env.Values[serverKey{}] = new(*backendtest.Server)
			testdata, err := filepath.Abs("testdata")
			env.Setenv("TESTDATA", testdata)
			return err
		},
	})
}

// exits N PROGRAM ARGS... asserts an exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

type serverKey struct{}

// rule scripts a model. The first rule that fits a request answers it, with
// the reply whose index is the number of assistant turns so far, or its last.
type rule struct {
	// Model is exact, and Prompt part of any user message. Both are optional.
	Model, Prompt string
	Status        int
	// A reply is "TOOL {arguments}", several of those on separate lines, or text.
	Replies []string
	// AfterResult, if set, answers the result of an executed call.
	AfterResult string `json:"after_result"`
}

func (r rule) fits(request backendtest.Request) bool {
	return (r.Model == "" || r.Model == request.Model) && slices.ContainsFunc(request.Messages, func(m chat.Message) bool {
		return m.Role == chat.User && strings.Contains(m.Content, r.Prompt)
	})
}

func (r rule) answer(request backendtest.Request) backendtest.Response {
	if r.Status != 0 {
		return backendtest.Response{Status: r.Status}
	}
	if r.AfterResult != "" && request.Messages[len(request.Messages)-1].Role == chat.ToolRole {
		return backendtest.Response{Reply: chat.Reply{Content: r.AfterResult}}
	}
	turns := 0
	for _, message := range request.Messages {
		if message.Role == chat.Assistant {
			turns++
		}
	}
	reply := chat.Reply{Usage: chat.Usage{PromptTokens: 100, CompletionTokens: 10, LatencyMS: 50}}
	for line := range strings.SplitSeq(r.Replies[min(turns, len(r.Replies)-1)], "\n") {
		if name, arguments, _ := strings.Cut(line, " "); strings.HasPrefix(arguments, "{") && !strings.ContainsAny(name, "{\"") {
			reply.Calls = append(reply.Calls, chat.Call{Name: name, Arguments: arguments})
		} else {
			reply.Content += line
		}
	}
	return backendtest.Response{Reply: reply}
}

// modelserver [RULES.json...] starts a scripted server, and points both backends at it.
func modelServer(ts *testscript.TestScript, _ bool, args []string) {
	var rules []rule
	for _, file := range args {
		var more []rule
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &more))
		rules = append(rules, more...)
	}
	rules = append(rules, rule{Replies: []string{"No rule fits."}})
	server := backendtest.NewServer(func(request backendtest.Request) backendtest.Response {
		return rules[slices.IndexFunc(rules, func(r rule) bool { return r.fits(request) })].answer(request)
	})
	ts.Defer(server.Close)
	*ts.Value(serverKey{}).(**backendtest.Server) = server
	ts.Setenv("OLLAMA_HOST", server.URL)
	ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
}

// requests N asserts how many chat requests the newest scripted server has had.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	if got := len((*ts.Value(serverKey{}).(**backendtest.Server)).Requests()); strconv.Itoa(got) != args[0] {
		ts.Fatalf("%d requests, want %s", got, args[0])
	}
}

// json PATH WANT asserts the compact JSON at a path of the last standard output.
// In a path, # stands for each item of a list, and a last part [a,b] lists several paths.
func jsonField(ts *testscript.TestScript, _ bool, args []string) {
	got := jsontext.Value(valueAt(jsonval.Raw(ts.ReadFile("stdout")), args[0]))
	if _ = got.Compact(); string(got) != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], []byte(got), args[1])
	}
}

func valueAt(value jsonval.Raw, path string) jsonval.Raw {
	var items []jsonval.Raw
	switch key, rest, _ := strings.Cut(path, "."); {
	case path == "":
		return value
	case path == "#":
		return jsonval.Raw(strconv.Itoa(len(value.Items())))
	case key == "#":
		for _, item := range value.Items() {
			items = append(items, valueAt(item, rest))
		}
	case path[0] == '[':
		for part := range strings.SplitSeq(strings.Trim(path, "[]"), ",") {
			items = append(items, valueAt(value, part))
		}
	default:
		return valueAt(value.Get(key), rest)
	}
	return jsonval.List(items...)
}
