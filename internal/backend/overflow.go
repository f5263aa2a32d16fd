package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

var (
	errOllamaOverflow = fmt.Errorf("%w: raise it with --num-ctx", ErrOverflow)
	errServerOverflow = fmt.Errorf("%w: --num-ctx cannot reach this API, so raise it on the server "+
		"(llama-server -c, vLLM --max-model-len, LM Studio's context length, OLLAMA_CONTEXT_LENGTH)", ErrOverflow)
)

func (p *profile) windowFor(options chat.Options) int {
	window := cmp.Or(options.NumCtx, p.window)
	if p.trainedWindow > 0 {
		window = min(window, p.trainedWindow)
	}
	return window
}

// filledContext tells a reply that ran out of context from one that rambled to its cap.
func filledContext(window int, options chat.Options, output *wire.Output) bool {
	return output.Finish == chat.FinishLength && output.Usage.Tokens() >= window-1 &&
		(options.MaxTokens <= 0 || output.Usage.CompletionTokens < options.MaxTokens)
}

// checkContext fails a reply for which the context was too small, though the server did not say so.
func (o *openAI) checkContext(ctx context.Context, request chat.Request, output *wire.Output) (err error) {
	window := o.identity.Load().window
	cut := window > 0 && filledContext(window, request.Options, output) || tooFewTokens(request, output.Usage.PromptTokens)
	if !cut && o.behindOllama() {
		cut, err = o.root.wasCut(ctx, request, output.Usage)
	}
	if cut {
		return errServerOverflow
	}
	return err
}

// tooFewTokens reports whether a prompt's count is below the least that its text
// can take: a token for each word, and more for a long one. Schemas do not count,
// since a server may hide them.
func tooFewTokens(request chat.Request, counted int) bool {
	const (
		// No context is cut to less than this, so a lower count is not of the whole prompt.
		leastContext = 200
		longestToken = 16
	)
	if counted < leastContext || textBytes(request) < counted {
		return false
	}
	least := 0
	add := func(text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
			least += 1 + len(word)/longestToken
		}
	}
	for _, tool := range request.Tools {
		add(tool.Description)
	}
	for _, message := range request.Messages {
		add(message.Content)
	}
	// The margin is for tokenizers that join a few words, such as "it's".
	return counted < least*9/10
}

// templateAllowance is more tokens than any template adds around a conversation.
const templateAllowance = 1024

// wasCut reports whether Ollama dropped part of the context of a request to
// /v1, which has no way to forbid that and never says so.
func (o *ollama) wasCut(ctx context.Context, request chat.Request, used chat.Usage) (bool, error) {
	profile := o.profile.Load()
	// No token is shorter than a byte.
	if !profile.renders || max(used.Tokens(), textBytes(request)+templateAllowance) < profile.windowFor(chat.Options{}) {
		return false, nil
	}
	window := o.loadedWindow(ctx)
	if window > 0 && used.Tokens() >= window {
		return true, nil
	}
	request.Options = chat.Options{MaxTokens: 1, Think: request.Options.Think} // Another size of context would reload the model.
	payload := o.request(request, *o.quirks.Load())
	// After 0.24, a last message that does not fit is cut to half the context and
	// a few tokens. A prompt of that size is sent again, with cutting forbidden.
	if beyondHalf := used.PromptTokens - window/2; window > 0 && 0 <= beyondHalf && beyondHalf <= 4 {
		_, err := o.send(ctx, "/api/chat", payload)
		if _, message := status(err); wire.IsOverflow(message) {
			return true, nil
		}
	}
	whole, err := o.render(ctx, payload)
	if errors.Is(err, errNoRendering) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	payload.Truncate = nil
	kept, err := o.render(ctx, payload)
	return err == nil && kept != whole, err
}

// loadedWindow is the context size of the running model, or 0 if Ollama does not say.
func (o *ollama) loadedWindow(ctx context.Context) int {
	if running, err := o.api.ListRunning(ctx); err == nil {
		for _, model := range running.Models {
			if sameModel(model.Name, o.model) {
				return model.ContextLength
			}
		}
	}
	return 0
}

func textBytes(request chat.Request) int {
	const perTurn = 16
	size := 0
	for _, tool := range request.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for _, message := range request.Messages {
		size += perTurn + len(message.Content) + len(message.Thinking)
		for _, call := range message.Calls {
			size += perTurn + len(call.Name) + len(call.Arguments)
		}
	}
	return size
}
