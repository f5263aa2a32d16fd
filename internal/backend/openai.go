package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// openAI speaks the chat completions API.
type openAI struct {
	*server
	model string
	// root is the same server above /v1, where Ollama and llama-server describe themselves.
	root *ollama
	// traits is set once the server has been identified.
	traits atomic.Pointer[traits]

	// These are learnt from refusals.
	noLogprobs, noLaterSystem, newTokenLimit atomic.Bool
}

// traits is what shapes the requests to one server.
type traits struct {
	info   chat.ModelInfo
	habits wire.TemplateTraits
	// window is the context size, where the server states it.
	window int
}

func newOpenAI(model string, base *url.URL, opts Options) *openAI {
	above := *base
	above.Path = strings.TrimSuffix(base.Path, "/v1")
	o := &openAI{server: newServer(base, opts), model: model, root: newOllama(model, newServer(&above, opts), opts)}
	o.unload = func(ctx context.Context) {
		if traits := o.traits.Load(); traits != nil && traits.info.Server == OllamaServer {
			o.root.unload(ctx)
		}
	}
	return o
}

type openAIRequest struct {
	Model               string          `json:"model"`
	Messages            []chat.Message  `json:"messages"`
	Tools               []wire.Tool     `json:"tools,omitempty"`
	ToolChoice          string          `json:"tool_choice,omitempty"`
	Temperature         float64         `json:"temperature"`
	Seed                int             `json:"seed"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Logprobs            bool            `json:"logprobs,omitempty"`
	ResponseFormat      json.RawMessage `json:"response_format,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	TemplateArguments   map[string]bool `json:"chat_template_kwargs,omitempty"`
}

func (o *openAI) request(request chat.Request, traits *traits) openAIRequest {
	habits, isOllama := traits.habits, traits.info.Server == OllamaServer
	habits.LosesLaterSystem = habits.LosesLaterSystem || o.noLaterSystem.Load()
	payload := openAIRequest{
		Model:       o.model,
		Messages:    habits.Adapt(request.Messages),
		Tools:       wire.Tools(request.Tools, isOllama),
		Temperature: request.Options.Temperature,
		Seed:        request.Options.Seed,
		MaxTokens:   request.Options.MaxTokens,
		Logprobs:    isOllama && len(request.Tools) > 0 && !o.noLogprobs.Load(),
	}
	if o.newTokenLimit.Load() {
		payload.MaxTokens, payload.MaxCompletionTokens = 0, payload.MaxTokens
	}
	if request.Format != nil {
		payload.ResponseFormat = wire.ResponseFormat(request.Format)
		if len(request.Tools) > 0 {
			payload.ToolChoice = "none"
		}
	}
	switch think := request.Options.Think; {
	case think == nil:
	case !isOllama:
		payload.TemplateArguments = map[string]bool{"enable_thinking": *think}
	case !*think:
		payload.ReasoningEffort = "none"
	}
	return payload
}

// Chat implements chat.Model.
func (o *openAI) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	var epoch context.Context
	reply, err := o.retry(ctx, func(ctx context.Context) (chat.Reply, error) {
		traits, err := o.knownTraits(ctx)
		if err != nil {
			return chat.Reply{}, err
		}
		epoch = o.currentEpoch()
		for {
			start := time.Now()
			payload := o.request(request, traits)
			output, err := o.complete(ctx, "/chat/completions", payload, (*wire.Output).AddOpenAI)
			if err == nil {
				return o.reply(ctx, request, traits, output)
			}
			if reply, ok := refusedOutput(err, start); ok {
				return reply, nil
			}
			if !o.adapt(payload, err) {
				return chat.Reply{}, o.explain(err)
			}
		}
	})
	if profile := o.root.profile.Load(); reply.Refusal != "" && profile != nil && profile.HangsAfterParserError {
		o.reset(ctx, epoch)
	}
	return reply, err
}

func (o *openAI) reply(ctx context.Context, request chat.Request, traits *traits, output *wire.Output) (chat.Reply, error) {
	if traits.window > 0 && filled(traits.window, request.Options, output) {
		return chat.Reply{}, errServerOverflow
	}
	if traits.info.Server == OllamaServer {
		if cut, err := o.root.wasCut(ctx, request, output.Usage); err != nil {
			return chat.Reply{}, err
		} else if cut {
			return chat.Reply{}, errServerOverflow
		}
	}
	// Only Ollama means something by leaving the finish reason out.
	output.Done = output.Done || traits.info.Server != OllamaServer
	if request.Format != nil {
		return wire.RecoverText(output.Served(), output.Raw()), nil
	}
	return wire.Recover(output.Served(), output.Raw(), request.Tools), nil
}

var systemRefused = regexp.MustCompile(`(?i)system (message|role).{0,40}(beginning|first|start)|roles must alternate|unexpected role 'system'`)

// adapt learns from a refusal, and reports whether the request would now be different.
func (o *openAI) adapt(sent openAIRequest, err error) bool {
	switch _, message := status(err); {
	case sent.Logprobs && strings.Contains(strings.ToLower(message), "logprobs"):
		o.noLogprobs.Store(true)
		return true
	case sent.MaxTokens > 0 && strings.Contains(message, "max_completion_tokens") && !wire.IsOverflow(message):
		o.newTokenLimit.Store(true)
		return true
	case systemRefused.MatchString(message):
		for i, turn := range sent.Messages {
			if i > 0 && turn.Role == chat.System {
				o.noLaterSystem.Store(true)
				return true
			}
		}
	}
	return false
}

var toolsRefused = regexp.MustCompile(`does not support tools|requires --jinja|--enable-auto-tool-choice`)

var errServerOverflow = fmt.Errorf("%w: --num-ctx cannot reach this API, so raise it on the server (llama-server -c, vLLM --max-model-len, OLLAMA_CONTEXT_LENGTH)", ErrOverflow)

// explain adds advice to the error of a failed request.
func (o *openAI) explain(err error) error {
	code, message := status(err)
	switch {
	case wire.IsOverflow(message):
		err = errServerOverflow
	case toolsRefused.MatchString(message):
		err = fmt.Errorf("%w: %s says: %.300s", ErrNoTools, o.base, message)
	case code == http.StatusNotFound && strings.Contains(message, "model"):
		err = fmt.Errorf("%w: %s says: %.300s", ErrNoModel, o.base, message)
	}
	return err
}
