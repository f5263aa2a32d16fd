package mcp

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp/mcptest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tideserver": mcptest.Main}) }

const key = "k3y-0123456789"

func list(t *testing.T, client *Client) *contract.Set {
	t.Helper()
	listing, err := client.list(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	tools, err := new(contract.Cache).Parse(listing)
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func newClient(t *testing.T, config Config) (_ *Client, callTide func(arguments string) (string, error)) {
	client := &Client{Config: config}
	t.Cleanup(client.Close)
	return client, func(arguments string) (string, error) {
		return client.Call(t.Context(), "get_tide", []byte(arguments), time.Minute)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEveryTransportListsAllPagesExactly(t *testing.T) {
	t.Setenv("TIDE_KEY", key)
	tides := func(*http.Request) *sdk.Server { return mcptest.NewServer() }
	headers := map[string]string{"Authorization": "Bearer ${TIDE_KEY}"}
	for _, server := range []Server{
		{Command: "tideserver"},
		{Command: "cd . && tideserver 'an argument'"},
		{URL: serve(t, sdk.NewStreamableHTTPHandler(tides, nil)), Headers: headers},
		{URL: serve(t, sdk.NewStreamableHTTPHandler(tides, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})), Headers: headers},
		{URL: serve(t, sdk.NewSSEHandler(tides, nil)), Headers: headers, Type: "sse"},
	} {
		client, call := newClient(t, Config{Server: server})
		tools := list(t, client)
		tide := tools.Lookup("get_tide")
		if !slices.Equal(tools.Names(), []string{"get_tide", "list_ports"}) || string(tide.Parameters) != mcptest.TideSchema || !tide.Settings.ReadOnly {
			t.Errorf("%+v: got %s", server, tools.Tools(false))
		}
		if got, err := call(`{"gauge":9007199254740993}`); got != `high water for {"gauge":9007199254740993}` {
			t.Errorf("%+v: got %q, %v", server, got, err)
		}
		for arguments, want := range map[string]string{`{"port":"secret"}`: "bad key [key]", `{"port":"refuse"}`: "no such port"} {
			if _, err := call(arguments); err == nil || err.Error() != want {
				t.Errorf("%+v: %s gave %v", server, arguments, err)
			}
		}
	}
}

func TestServerIsStartedAgainAfterACrash(t *testing.T) {
	_, call := newClient(t, Config{Server: Server{Command: "tideserver"}})
	if _, err := call(`{"port":"crash"}`); !errors.Is(err, ErrNoAnswer) || !strings.Contains(err.Error(), "the gauge is gone") {
		t.Errorf("got %v", err)
	}
	if _, err := call(`{"port":"Dover"}`); err != nil {
		t.Error(err)
	}
}

func TestFailuresNameTheirCauseAndNoKey(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	headers := map[string]string{"Authorization": "Bearer " + key}
	for want, server := range map[string]Server{
		"not found":          {Command: "no-such-program"},
		"refused [key]":      {Command: `echo "refused $API_TOKEN" >&2; exit 3`, Env: map[string]string{"API_TOKEN": key}},
		"ada:[key]@db":       {Command: `echo "$DB" >&2`, Env: map[string]string{"DB": "postgres://ada:" + key + "@db"}},
		"NOT_SET is not set": {Command: "tideserver", Args: []string{"${NOT_SET}"}},
		"connection refused": {URL: closed.URL + "/mcp?api_key=" + key},
		"Unauthorized":       {URL: serve(t, nil)},
		"is not followed":    {URL: serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect)), Headers: headers},
		"did not list":       {Command: "echo hello"},
	} {
		if _, err := List(t.Context(), Config{Server: server}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) {
			t.Errorf("%+v: got %v, want %s", server, err, want)
		}
	}
}

func TestServersFile(t *testing.T) {
	dir := t.TempDir()
	const file = "\uFEFF" + `{"mcpServers": {"a": {"command": "tideserver", "args": [], "env": {"TIDE_SCHEMA": "${NOT_SET:-}"}},
		"b": {"command": "tideserver", "disabled": true}}}`
	if err := os.WriteFile(filepath.Join(dir, "mcp.json"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	config := Config{File: "mcp.json"}.In(dir)
	client, _ := newClient(t, config)
	if names := list(t, client).Names(); len(names) != 2 {
		t.Errorf("got %q", names)
	}
	for want, servers := range map[string][]string{`both have a tool "get_tide"`: {"a", "b"}, `no server "c"`: {"c"}} {
		config.Servers = servers
		if _, err := List(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", servers, err)
		}
	}
}

func TestWithoutKeys(t *testing.T) {
	for typed, want := range map[string]string{
		"PYTHONPATH=src python server.py --port 80 --author ada": "",
		"http://127.0.0.1:8000/mcp?team=a":                       "",
		"API_KEY=$MINE server --token-file t.txt --no-auth -v":   "",
		"GITHUB_TOKEN=abc server --api-key 'd e' --password=f":   "GITHUB_TOKEN=${GITHUB_TOKEN} server --api-key ${API_KEY} --password=${PASSWORD}",
		"server postgres://ada:pw@db:5432/x":                     "server postgres://ada:${MCP_PASSWORD}@db:5432/x",
		"https://example.org/mcp?apiKey=abc&team=a":              "https://example.org/mcp?apiKey=${APIKEY}&team=a",
		`npx bridge --header "Authorization: Bearer abc"`:        `npx bridge --header "Authorization: Bearer ${MCP_TOKEN}"`,
	} {
		if got, _ := Parse(typed).WithoutKeys(); got.Command+got.URL != cmp.Or(want, typed) {
			t.Errorf("%s: got %+v", typed, got)
		}
	}
}

func TestPythonServer(t *testing.T) {
	python := cmp.Or(os.Getenv("TOOLMEND_PYTHON"), "python3")
	if err := exec.Command(python, "-c", "import importlib.util as u; assert u.find_spec('mcp')").Run(); err != nil {
		if os.Getenv("TOOLMEND_REQUIRE_TOOLS") != "" {
			t.Fatalf("Python's mcp package is missing: %v", err)
		}
		t.Skip("Python's mcp package is not installed")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	listener.Close()
	web := exec.CommandContext(t.Context(), python, "testdata/server.py", port)
	if err := web.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = web.Wait() })
	for range 1200 {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	for _, server := range []Server{{Command: python, Args: []string{"testdata/server.py"}}, {URL: "http://" + address + "/mcp"}} {
		client, call := newClient(t, Config{Server: server})
		tide := list(t, client).Lookup("get_tide")
		if !slices.Equal(tide.Schema().Properties(), []string{"port", "gauge", "kind"}) || !tide.Settings.ReadOnly {
			t.Errorf("%+v: got %+v", server, tide.Spec)
		}
		if got, err := call(`{"port":"Dover","gauge":9007199254740993}`); got != "high water at Dover, gauge 9007199254740993" {
			t.Errorf("%+v: got %q, %v", server, got, err)
		}
		if _, err := call(`{"port":"Atlantis"}`); err == nil || errors.Is(err, ErrNoAnswer) {
			t.Errorf("%+v: a failed tool gave %v", server, err)
		}
	}
}
