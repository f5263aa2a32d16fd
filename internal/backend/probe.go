package backend

import (
	"context"
	"encoding/json"
	"strings"

	"toolmend/internal/chat"
)

// sampleRetry has the turns of a retry after a failed call.
var sampleRetry = []chat.Message{
	{Role: chat.User, Content: "This is a test of the connection."},
	{Role: chat.Assistant, Calls: []chat.Call{{Name: "sample", Arguments: "{}"}}},
	{Role: chat.ToolRole, Content: "Error, not run."},
	{Role: chat.User, Content: "Reply with an empty object."},
}

// retryOnRefusal makes a request, and makes it again for as long as the server's
// refusals reveal a quirk that changes the request.
func (s *server) retryOnRefusal(messages []chat.Message, send func(Quirks) error) (Quirks, error) {
	for {
		quirks := s.quirks.Load()
		err := send(*quirks)
		_, refusal := status(err)
		if _, byModel := refusedOutput(err); refusal == "" || byModel {
			return *quirks, err
		}
		learnt := quirks.Learn(refusal, messages)
		if learnt == *quirks {
			return learnt, err
		}
		s.quirks.CompareAndSwap(quirks, &learnt) // Otherwise another request has just learnt it.
	}
}

// probe sends one short request with all that a retry can hold, so that what the
// server refuses is known before the first trial. A failure that teaches nothing
// is left for that trial to report.
func (o *openAI) probe(ctx context.Context) {
	const descriptionWords = 100
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	request := chat.Request{
		Messages: sampleRetry,
		Tools:    []chat.Tool{{Name: "sample", Description: strings.Repeat("Does nothing. ", descriptionWords/2)}},
		Options:  chat.Options{Temperature: 0.5, Seed: 1, MaxTokens: 16},
		Format:   json.RawMessage(`{"anyOf":[{"type":"object","properties":{},"additionalProperties":false},{"type":"null"}]}`),
	}
	output, quirks, err := o.post(ctx, request)
	if err != nil || quirks.NoToolChoice || quirks.NoFormat || output.Usage.PromptTokens == 0 || output.Usage.PromptTokens >= descriptionWords {
		return
	}
	// The prompt is too short to have held the tool. Did "tool_choice": "none" drop it?
	request.Format = nil
	if free, _, err := o.post(ctx, request); err == nil && free.Usage.PromptTokens >= output.Usage.PromptTokens+descriptionWords/2 {
		quirks.NoToolChoice = true
		o.quirks.Store(&quirks)
	}
}
