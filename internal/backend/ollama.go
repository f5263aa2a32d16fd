package backend

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// ollama speaks Ollama's own API. Chat is posted directly, because
// api.Client.Chat takes 8 MB a request and hides some failures.
type ollama struct {
	*server
	model   string
	api     *api.Client
	opts    Options
	profile atomic.Pointer[profile]
	// forV1 means that chat goes to /v1, and only questions about it come here.
	forV1 bool
}

func newOllama(model string, server *server, opts Options) *ollama {
	o := &ollama{server: server, model: model, api: api.NewClient(server.base, server.client), opts: opts}
	server.unload = func(ctx context.Context) { Unload(ctx, o.api, model) }
	return o
}

// ollamaRequest overrides the parts of Ollama's type that strip schemas and round numbers.
type ollamaRequest struct {
	api.ChatRequest
	Messages []wire.OllamaMessage `json:"messages"`
	Tools    []wire.Tool          `json:"tools,omitempty"`
}

func (o *ollama) request(request chat.Request, quirks Quirks) ollamaRequest {
	options := map[string]any{"temperature": request.Options.Temperature, "seed": request.Options.Seed}
	if request.Options.MaxTokens > 0 {
		options["num_predict"] = request.Options.MaxTokens
	}
	if request.Options.NumCtx > 0 {
		options["num_ctx"] = request.Options.NumCtx
	}
	payload := ollamaRequest{
		ChatRequest: api.ChatRequest{
			Model: o.model, Format: quirks.Format(request.Format), Options: options,
			Stream: new(false), Truncate: new(false), Shift: new(false),
			Logprobs: len(request.Tools) > 0 && !quirks.NoLogprobs,
		},
		Messages: wire.OllamaMessages(quirks.Template.Adapt(request.Messages)),
		Tools:    wire.Tools(request.Tools, true),
	}
	if o.forV1 {
		payload.Shift = nil // After 0.24, a setting other than that of /v1 reloads the model.
	}
	if think := request.Options.Think; think != nil && (!*think || !o.profile.Load().cannotThink) {
		payload.Think = &api.ThinkValue{Value: *think}
	}
	return payload
}

// Chat implements chat.Model.
func (o *ollama) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	var raw string
	var epoch context.Context
	reply, err := o.retry(ctx, func(ctx context.Context) (chat.Reply, error) {
		profile, err := o.knownProfile(ctx)
		if err != nil {
			return chat.Reply{}, err
		}
		epoch, raw = o.currentEpoch(), ""
		start := time.Now()
		var output *wire.Output
		_, err = o.retryOnRefusal(request.Messages, func(quirks Quirks) (err error) {
			output, err = o.complete(ctx, "/api/chat", o.request(request, quirks), (*wire.Output).AddOllama)
			return err
		})
		if err != nil {
			return o.explain(err, start)
		}
		if filledContext(profile.windowFor(request.Options), request.Options, output) {
			return chat.Reply{}, errOllamaOverflow
		}
		raw = output.Raw()
		return output.Served(), nil
	})
	if err != nil {
		return chat.Reply{}, err
	}
	return o.recoverOutput(ctx, epoch, request, reply, raw)
}

// explain turns a failed request into the model's reply, or into advice.
func (o *ollama) explain(err error, start time.Time) (chat.Reply, error) {
	if reply, ok := refusedOutput(err); ok {
		reply.Usage.LatencyMS = milliseconds(time.Since(start))
		return reply, nil
	}
	code, message := status(err)
	switch {
	case wire.IsOverflow(message):
		err = errOllamaOverflow
	case strings.Contains(message, "does not support tools"):
		err = o.noTools()
	case code == http.StatusUnauthorized:
		err = o.noAccess()
	case code == http.StatusNotFound && strings.Contains(message, "model"):
		err = o.noModel()
	}
	return chat.Reply{}, err
}

// recoverOutput finds what the model wrote: in raw if that is whole, and
// otherwise by generating it again without the parser.
func (o *ollama) recoverOutput(ctx, epoch context.Context, request chat.Request, served chat.Reply, raw string) (chat.Reply, error) {
	quirks := *o.quirks.Load()
	if served.Refusal != "" && quirks.HangsAfterParserError {
		o.reset(ctx, epoch)
	}
	reply := quirks.Recover(request, served, raw)
	silent := raw == "" && served.Content == "" && len(served.Calls) == 0 && served.Swallowed == "" &&
		(served.Refusal != "" || served.FinishReason != chat.FinishLength && served.Usage.CompletionTokens > 1)
	lossy := strings.Contains(reply.Swallowed, wire.Lost) || reply.Content != served.Content && strings.Contains(reply.Content, wire.Lost)
	// Without the grammar of native chat, the model would write something else.
	if !o.profile.Load().renders || quirks.NativeChat || !silent && !lossy {
		return reply, nil
	}
	again, err := o.retry(ctx, func(ctx context.Context) (chat.Reply, error) { return o.generateRaw(ctx, o.request(request, quirks)) })
	switch {
	case err != nil: // The model has failed whether or not its text can be had.
		return reply, ctx.Err()
	case served.Refusal != "":
		reply.Thinking, reply.Swallowed = splitThinking(again.Content)
		reply.FinishReason, reply.Usage = again.FinishReason, again.Usage
	case silent || wire.SameText(raw, again.Content):
		reply = quirks.Recover(request, served, again.Content)
	}
	return reply, nil
}

func splitThinking(raw string) (thinking, answer string) {
	if thinking, answer, ok := strings.Cut(raw, "</think>"); ok {
		return strings.TrimSpace(strings.Replace(thinking, "<think>", "", 1)), strings.TrimSpace(answer)
	}
	return "", strings.TrimSpace(raw)
}

// generateRaw completes a request's prompt with the same seed, and no parser.
func (o *ollama) generateRaw(ctx context.Context, payload ollamaRequest) (chat.Reply, error) {
	prompt, err := o.render(ctx, payload)
	if err != nil {
		return chat.Reply{}, err
	}
	body, err := o.send(ctx, "/api/generate", api.GenerateRequest{
		Model: o.model, Prompt: prompt, Raw: true, Format: payload.Format, Options: payload.Options,
		Stream: new(false), Truncate: new(false), Shift: new(false),
	})
	if err != nil {
		return chat.Reply{}, err
	}
	var generated api.GenerateResponse
	if err := json.Unmarshal(body, &generated); err != nil {
		return chat.Reply{}, err
	}
	return chat.Reply{Content: generated.Response, FinishReason: generated.DoneReason, Usage: chat.Usage{
		PromptTokens:     generated.PromptEvalCount,
		CompletionTokens: generated.EvalCount,
		LatencyMS:        milliseconds(generated.PromptEvalDuration + generated.EvalDuration),
	}}, nil
}

// Unload is the cure for a hung Ollama runner. It waits for the runner to go,
// since a request that came sooner would keep it. It is done on a best-effort
// basis: the next request shows whether it helped.
func Unload(ctx context.Context, client *api.Client, model string) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request := &api.GenerateRequest{Model: model, KeepAlive: &api.Duration{}, Stream: new(false)}
	if client.Generate(ctx, request, func(api.GenerateResponse) error { return nil }) != nil {
		return
	}
	for {
		running, err := client.ListRunning(ctx)
		if err != nil || !slices.ContainsFunc(running.Models, func(m api.ProcessModelResponse) bool { return sameModel(m.Name, model) }) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
