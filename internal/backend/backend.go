// Package backend connects to model servers: Ollama's own API, and any server
// that speaks OpenAI's. An error from Chat always means that infrastructure
// failed. What the model got wrong comes back as a reply, even where the
// server reported it as an error or as nothing at all.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"toolmend/internal/chat"
)

// Backend is one model on one server. It is safe for concurrent use.
type Backend interface {
	chat.Model
	// Check makes sure that the model is there and takes tools, and describes it.
	Check(ctx context.Context) (chat.ModelInfo, error)
	Endpoint() Endpoint
}

// Errors that callers tell apart. Each comes wrapped in advice.
var (
	ErrNoServer = errors.New("no model server")
	ErrNoModel  = errors.New("no such model")
	ErrNoTools  = errors.New("no tool support")
	ErrOverflow = errors.New("the conversation does not fit the context window")
)

// The values of ModelInfo.Server.
const (
	OllamaServer = "ollama"
	LlamaServer  = "llama-server"
	VLLMServer   = "vllm"
	SGLangServer = "sglang"
	OtherServer  = "openai"
)

// Options say where a server is, and how long to wait for it.
type Options struct {
	// BaseURL and APIKey override the environment.
	BaseURL, APIKey string
	// Timeout is how long the server may go without finishing any request
	// before it counts as hung. Zero means ten minutes.
	Timeout time.Duration
	// Patience is how long a server may be away before requests stop waiting
	// for it. Zero means twenty seconds.
	Patience time.Duration
	// Concurrency is the number of requests that will be made at once.
	Concurrency int
	// Pull lets Check fetch a model that Ollama lacks, reporting to Progress.
	Pull     bool
	Progress io.Writer
}

const openAIPrefix = "openai:"

// Open prepares the model NAME at OLLAMA_HOST, or openai:NAME at
// OPENAI_BASE_URL. It sends nothing.
func Open(name string, opts Options) (Backend, error) {
	model, compatible := strings.CutPrefix(name, openAIPrefix)
	if strings.TrimSpace(model) == "" {
		return nil, fmt.Errorf("%w: %q names no model; write NAME for Ollama, or openai:NAME", ErrNoModel, name)
	}
	if !compatible {
		base, err := ParseAddress(cmp.Or(opts.BaseURL, os.Getenv("OLLAMA_HOST"), "127.0.0.1"), "11434")
		if err != nil {
			return nil, fmt.Errorf("OLLAMA_HOST or base_url: %w", err)
		}
		base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1"), "/api")
		opts.APIKey = cmp.Or(opts.APIKey, os.Getenv("OLLAMA_API_KEY"))
		return newOllama(model, newServer(base, opts), opts), nil
	}
	address := cmp.Or(opts.BaseURL, os.Getenv("OPENAI_BASE_URL"))
	if address == "" {
		return nil, fmt.Errorf("%s needs a server: set OPENAI_BASE_URL, such as http://127.0.0.1:8000/v1", name)
	}
	base, err := ParseAddress(address, "")
	if err != nil {
		return nil, fmt.Errorf("OPENAI_BASE_URL or base_url: %w", err)
	}
	base.Path = cmp.Or(strings.TrimSuffix(base.Path, "/chat/completions"), "/v1")
	opts.APIKey = cmp.Or(opts.APIKey, os.Getenv("OPENAI_API_KEY"))
	return newOpenAI(model, base, opts), nil
}

// ParseAddress reads a server's address as Ollama reads OLLAMA_HOST: without a
// scheme it means http and barePort, and 0.0.0.0 means this machine.
func ParseAddress(address, barePort string) (*url.URL, error) {
	address = strings.Trim(address, " \t\r\n\"'")
	switch {
	case strings.Contains(address, "://"):
		barePort = ""
	case strings.Contains(address, ":") && net.ParseIP(address) != nil:
		address = "http://[" + address + "]"
	default:
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address is not quoted, since it may hold a password.
		return nil, errors.New("the address must be like http://HOST:PORT")
	}
	host, port := base.Hostname(), cmp.Or(base.Port(), barePort)
	switch host {
	case "", "0.0.0.0":
		host = "127.0.0.1"
	case "::":
		host = "::1"
	}
	base.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	base.Path = strings.TrimRight(base.Path, "/")
	return base, nil
}
