package proxy

import (
	"net/http"
	"strings"

	"toolmend/internal/backend/wire"
)

// dialect is where one chat API keeps things, as dotted paths.
type dialect struct {
	add                func(*wire.Output, []byte) (wire.Delta, error)
	temperature, seed  string
	defaultTemperature float64
	message, finish    string
	logprobs           string
	// counts are the costs that add up over a step, tokens in and out first.
	counts     []string
	streamType string
}

var ollama = &dialect{
	add:         (*wire.Output).AddOllama,
	temperature: "options.temperature", seed: "options.seed", defaultTemperature: 0.8,
	message: "message", finish: "done_reason", logprobs: "logprobs",
	counts: []string{
		"prompt_eval_count", "eval_count", "prompt_eval_cached_count",
		"total_duration", "load_duration", "prompt_eval_duration", "eval_duration",
	},
	streamType: "application/x-ndjson",
}

var openAI = &dialect{
	add:         (*wire.Output).AddOpenAI,
	temperature: "temperature", seed: "seed", defaultTemperature: 1,
	message: "choices.0.message", finish: "choices.0.finish_reason", logprobs: "choices.0.logprobs",
	counts: []string{
		"usage.prompt_tokens", "usage.completion_tokens",
		"usage.prompt_tokens_details.cached_tokens", "usage.completion_tokens_details.reasoning_tokens",
	},
	streamType: "text/event-stream",
}

// dialectOf is nil for any request but a chat.
func dialectOf(r *http.Request) *dialect {
	switch {
	case r.Method != http.MethodPost:
		return nil
	case r.URL.Path == "/api/chat":
		return ollama
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		return openAI
	}
	return nil
}

func (d *dialect) errorBody(message string) []byte {
	if d == ollama {
		return set(nil, "error", message)
	}
	return set(set(nil, "error.message", message), "error.type", "api_error")
}

// frame wraps one chunk of a stream.
func (d *dialect) frame(chunk []byte) []byte {
	if d == ollama {
		return append(chunk[:len(chunk):len(chunk)], '\n')
	}
	return append(append([]byte("data: "), chunk...), "\n\n"...)
}
