// Package backendtest is a scripted model server for tests and benchmarks. It
// answers Ollama's and OpenAI's routes as the real servers do, and refuses the
// history that they refuse.
package backendtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// Request is one chat request, from either route.
type Request struct {
	Model string
	chat.Request
	Stream bool
	Path   string
	Header http.Header
	Body   []byte
}

// Response is the scripted answer. On Ollama's route, Swallowed and calls whose
// arguments are not an object appear only in the log probabilities, as with
// its generic parser. A Refusal is sent as a 500.
type Response struct {
	chat.Reply
	// Status, if it is not 0 or 200, is sent with Error in place of a reply.
	Status int
	Error  string
}

// Server is a scripted server on a loopback port.
type Server struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []Request
}

// NewServer starts a server. The script may be called concurrently. Every model
// exists unless its name starts with "missing", and takes tools unless it
// starts with "notools".
func NewServer(script func(Request) Response) *Server {
	server := new(Server)
	server.Server = httptest.NewServer(Handler(func(request Request) Response {
		server.mutex.Lock()
		server.requests = append(server.requests, request)
		server.mutex.Unlock()
		return script(request)
	}))
	return server
}

// Requests lists the chat requests so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Handler is the server's handler. It keeps no requests.
func Handler(script func(Request) Response) http.Handler {
	var shown sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, object{"version": "0.0.0-scripted"}) })
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, object{"object": "list", "data": []object{}})
	})
	mux.HandleFunc("GET /api/tags", func(w http.ResponseWriter, _ *http.Request) {
		models := []object{}
		for name := range shown.Range {
			models = append(models, object{"name": name, "model": name, "digest": jsonval.Hash(fmt.Append(nil, name))})
		}
		writeJSON(w, object{"models": models})
	})
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		name := jsonval.Raw(body).Get("model").Text()
		if strings.HasPrefix(name, "missing") {
			writeError(w, r, http.StatusNotFound, fmt.Sprintf("model '%s' not found", name))
			return
		}
		shown.Store(name, true)
		capabilities := []string{"completion", "tools"}
		if strings.HasPrefix(name, "notools") {
			capabilities = capabilities[:1]
		}
		writeJSON(w, object{"capabilities": capabilities, "details": object{"quantization_level": "scripted"}})
	})
	answer := func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(r)
		switch {
		case err != nil:
			writeError(w, r, http.StatusBadRequest, err.Error())
		case strings.HasPrefix(request.Model, "missing"):
			writeError(w, r, http.StatusNotFound, fmt.Sprintf("model '%s' not found", request.Model))
		default:
			writeResponse(w, r, request, script(request))
		}
	}
	mux.HandleFunc("POST /api/chat", answer)
	mux.HandleFunc("POST /v1/chat/completions", answer)
	return mux
}

func isNative(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var sent struct {
		Model    string
		Messages []chat.Message
		Tools    []struct{ Function chat.Tool }
		Stream   *bool
		Format   json.RawMessage
		Think    *bool
		Options  struct {
			chat.Options
			NumPredict int `json:"num_predict"`
		}
		Temperature    float64
		Seed           int
		MaxTokens      int `json:"max_tokens"`
		ResponseFormat struct {
			JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, err
	}
	request := Request{Model: sent.Model, Stream: *cmp.Or(sent.Stream, new(isNative(r))), Path: r.URL.Path, Header: r.Header, Body: body}
	request.Messages = sent.Messages
	if isNative(r) {
		request.Options, request.Format = sent.Options.Options, sent.Format
		request.Options.MaxTokens, request.Options.Think = sent.Options.NumPredict, sent.Think
	} else {
		request.Options = chat.Options{Temperature: sent.Temperature, Seed: sent.Seed, MaxTokens: sent.MaxTokens}
		request.Format = sent.ResponseFormat.JSONSchema.Schema
	}
	for _, tool := range sent.Tools {
		request.Tools = append(request.Tools, tool.Function)
	}
	for _, message := range sent.Messages {
		if slices.ContainsFunc(message.Calls, malformed) {
			return Request{}, fmt.Errorf("invalid tool call arguments in %s", jsonval.Encode(message.Calls))
		}
	}
	return request, nil
}

func malformed(call chat.Call) bool {
	return !jsonval.Raw(call.Arguments).IsValid() || !jsonval.Raw(call.Arguments).IsObject()
}
