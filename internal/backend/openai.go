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
	// identity is set once the server has been identified.
	identity atomic.Pointer[identity]
}

// identity is what a server says about itself and the model.
type identity struct {
	info chat.ModelInfo
	// window is the context size, where the server states it.
	window int
}

func (o *openAI) behindOllama() bool {
	known := o.identity.Load()
	return known != nil && known.info.Server == OllamaServer
}

func newOpenAI(model string, base *url.URL, opts Options) *openAI {
	above := *base
	above.Path = strings.TrimSuffix(base.Path, "/v1")
	o := &openAI{server: newServer(base, opts), model: model, root: newOllama(model, newServer(&above, opts), opts)}
	o.root.forV1 = true
	o.unload = func(ctx context.Context) {
		if o.behindOllama() {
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
	Temperature         *float64        `json:"temperature,omitempty"`
	Seed                *int            `json:"seed,omitempty"`
	RandomSeed          *int            `json:"random_seed,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Logprobs            bool            `json:"logprobs,omitempty"`
	ResponseFormat      json.RawMessage `json:"response_format,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	TemplateArguments   map[string]bool `json:"chat_template_kwargs,omitempty"`
}

func (o *openAI) request(request chat.Request, quirks Quirks) openAIRequest {
	isOllama, options := o.behindOllama(), request.Options
	payload := openAIRequest{
		Model:     o.model,
		Messages:  quirks.Template.Adapt(request.Messages),
		Tools:     wire.Tools(request.Tools, isOllama),
		MaxTokens: options.MaxTokens,
		Logprobs:  isOllama && len(request.Tools) > 0 && !quirks.NoLogprobs,
	}
	if !quirks.NoTemperature {
		payload.Temperature = &options.Temperature
	}
	if quirks.RandomSeed {
		payload.RandomSeed = &options.Seed
	} else if !quirks.NoSeed {
		payload.Seed = &options.Seed
	}
	if quirks.MaxCompletionTokens {
		payload.MaxTokens, payload.MaxCompletionTokens = 0, payload.MaxTokens
	}
	if format := quirks.Format(request.Format); format != nil {
		payload.ResponseFormat = wire.ResponseFormat(format)
		if len(request.Tools) > 0 && !quirks.NoToolChoice {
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

// post sends a request in the form that the server accepts, and returns the quirks of that form.
func (o *openAI) post(ctx context.Context, request chat.Request) (output *wire.Output, quirks Quirks, err error) {
	quirks, err = o.retryOnRefusal(request.Messages, func(quirks Quirks) (err error) {
		output, err = o.complete(ctx, "/chat/completions", o.request(request, quirks), (*wire.Output).AddOpenAI)
		return err
	})
	return output, quirks, err
}

// Chat implements chat.Model.
func (o *openAI) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	var epoch context.Context
	reply, err := o.retry(ctx, func(ctx context.Context) (chat.Reply, error) {
		if o.identity.Load() == nil { // The caller never ran Check.
			if err := o.identify(ctx); err != nil {
				return chat.Reply{}, err
			}
		}
		epoch = o.currentEpoch()
		start := time.Now()
		output, quirks, err := o.post(ctx, request)
		if reply, ok := refusedOutput(err); ok {
			reply.Usage.LatencyMS = milliseconds(time.Since(start))
			return reply, nil
		} else if err != nil {
			return chat.Reply{}, o.explain(err)
		}
		if err := o.checkContext(ctx, request, output); err != nil {
			return chat.Reply{}, err
		}
		// A missing finish reason means a cut-off reply only on Ollama.
		output.Done = output.Done || !o.behindOllama()
		return quirks.Recover(request, output.Served(), output.Raw()), nil
	})
	if reply.Refusal != "" && o.quirks.Load().HangsAfterParserError {
		o.reset(ctx, epoch)
	}
	return reply, err
}

var toolsRefused = regexp.MustCompile(`does not support tools|requires --jinja|--enable-auto-tool-choice`)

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
