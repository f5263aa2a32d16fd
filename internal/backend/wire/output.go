// Package wire translates between conversations and what model servers send
// and accept, and undoes what those servers hide. It opens no connection: the
// backends and the proxy share it, so that both judge a reply alike.
package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
)

// MaxReplyBytes is the most that is read of one reply.
const MaxReplyBytes = 32 << 20

// Output gathers one reply from a whole response, or from a stream's chunks.
type Output struct {
	// Done is set once the server has said that the reply is over.
	Done   bool
	Finish string
	// Error is what the server reported in place of a chunk.
	Error string
	// ErrorBody is the whole chunk that reported Error, for FailedGeneration.
	ErrorBody []byte
	Usage     chat.Usage
	// Seen is set once a chunk has held a message, even an empty one.
	Seen bool

	content, thinking, raw []byte
	calls                  []partialCall
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
}

type wireMessage struct {
	Content          jsontext.Value `json:"content"`
	Thinking         string         `json:"thinking"`
	Reasoning        string         `json:"reasoning"`
	ReasoningContent string         `json:"reasoning_content"`
	Refusal          string         `json:"refusal"`
	Calls            []struct {
		Index    *int   `json:"index"`
		ID       string `json:"id"`
		Function struct {
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// AddOllama takes one object of an /api/chat response, and returns its text.
func (o *Output) AddOllama(data []byte) (Delta, error) {
	var chunk struct {
		Message        *wireMessage   `json:"message"`
		Done           bool           `json:"done"`
		DoneReason     string         `json:"done_reason"`
		PromptTokens   int            `json:"prompt_eval_count"`
		Tokens         int            `json:"eval_count"`
		PromptDuration float64        `json:"prompt_eval_duration"`
		Duration       float64        `json:"eval_duration"`
		Error          jsontext.Value `json:"error"`
	}
	tokens, data := cutTokens(data, "logprobs")
	if err := json.Unmarshal(data, &chunk, lenient); err != nil {
		return Delta{}, fmt.Errorf("the reply is not Ollama's JSON: %w", err)
	}
	o.addError(chunk.Error, data)
	o.addTokens(tokens)
	if chunk.Done {
		o.Done, o.Finish = true, chunk.DoneReason
		o.Usage = chat.Usage{
			PromptTokens:     chunk.PromptTokens,
			CompletionTokens: chunk.Tokens,
			LatencyMS:        (chunk.PromptDuration + chunk.Duration) / 1e6,
		}
	}
	return o.addMessage(chunk.Message, false), nil
}

// AddOpenAI takes a chat completion or one of its chunks, and returns its text.
func (o *Output) AddOpenAI(data []byte) (Delta, error) {
	var chunk struct {
		Choices []struct {
			Message *wireMessage `json:"message"`
			Delta   *wireMessage `json:"delta"`
			Finish  string       `json:"finish_reason"`
		} `json:"choices"`
		Usage *struct {
			Prompt     int `json:"prompt_tokens"`
			Completion int `json:"completion_tokens"`
		} `json:"usage"`
		Timings *struct {
			Prompt    float64 `json:"prompt_ms"`
			Predicted float64 `json:"predicted_ms"`
		} `json:"timings"`
		Error jsontext.Value `json:"error"`
	}
	tokens, data := cutTokens(data, "choices.0.logprobs.content")
	if err := json.Unmarshal(data, &chunk, lenient); err != nil {
		return Delta{}, fmt.Errorf("the reply is not a chat completion: %w", err)
	}
	o.addError(chunk.Error, data)
	if chunk.Usage != nil {
		o.Usage.PromptTokens, o.Usage.CompletionTokens = chunk.Usage.Prompt, chunk.Usage.Completion
	}
	if chunk.Timings != nil {
		o.Usage.LatencyMS = chunk.Timings.Prompt + chunk.Timings.Predicted
	}
	if len(chunk.Choices) == 0 {
		return Delta{}, nil
	}
	choice := chunk.Choices[0]
	o.addTokens(tokens)
	if choice.Finish != "" {
		o.Done, o.Finish = true, choice.Finish
	}
	return o.addMessage(cmp.Or(choice.Message, choice.Delta), choice.Message == nil), nil
}

// Delta is what one chunk added.
type Delta struct {
	Content, Thinking string
	HasCalls          bool
}

func (o *Output) addError(value jsontext.Value, chunk []byte) {
	if len(value) > 0 && value.Kind() != 'n' {
		o.Error, o.ErrorBody = ErrorMessage(chunk), slices.Clone(chunk)
	}
}

// cutTokens takes the log probabilities out of a chunk. They are most of its
// bytes, and skimming them costs far less than decoding them.
func cutTokens(chunk []byte, path string) (tokens gjson.Result, rest []byte) {
	tokens = gjson.GetBytes(chunk, path)
	if !tokens.IsArray() {
		return gjson.Result{}, chunk
	}
	return tokens, slices.Concat(chunk[:tokens.Index], []byte("[]"), chunk[tokens.Index+len(tokens.Raw):])
}

func (o *Output) addTokens(tokens gjson.Result) {
	tokens.ForEach(func(_, token gjson.Result) bool {
		o.raw = append(o.raw, token.Get("token").Str...)
		return true
	})
}

func (o *Output) addMessage(message *wireMessage, inPieces bool) Delta {
	if message == nil {
		return Delta{}
	}
	delta := Delta{
		Content:  cmp.Or(textOf(message.Content), message.Refusal),
		Thinking: cmp.Or(message.Thinking, message.ReasoningContent, message.Reasoning),
		HasCalls: len(message.Calls) > 0,
	}
	o.Seen = true
	o.content = append(o.content, delta.Content...)
	o.thinking = append(o.thinking, delta.Thinking...)
	for _, piece := range message.Calls {
		var call *partialCall
		if inPieces {
			call = o.continued(piece.Index, piece.ID, piece.Function.Name)
		}
		if call == nil {
			o.calls = append(o.calls, partialCall{})
			call = &o.calls[len(o.calls)-1]
		}
		if piece.Index != nil {
			call.index = *piece.Index
		}
		call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
		switch arguments := piece.Function.Arguments; arguments.Kind() {
		case '"':
			call.arguments = append(call.arguments, textOf(arguments)...)
		case 'n':
		default:
			call.arguments = append(call.arguments, arguments...)
		}
	}
	return delta
}

// continued finds the call that a streamed piece belongs to. Some servers
// leave the index out or give every call index 0, so a new id starts a new call.
func (o *Output) continued(index *int, id, name string) *partialCall {
	for i := len(o.calls) - 1; i >= 0; i-- {
		call := &o.calls[i]
		if index != nil && call.index != *index {
			continue
		}
		if id != "" && call.id != "" && id != call.id || index == nil && id == "" && name != "" {
			return nil
		}
		return call
	}
	return nil
}

// textOf reads a string, or the text of a list of parts.
func textOf(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // Invalid UTF-8 is replaced, and only reported.
		return string(text)
	case '[':
		var text strings.Builder
		for _, part := range gjson.GetBytes(value, "#.text").Array() {
			text.WriteString(part.Str)
		}
		return text.String()
	}
	return ""
}

// Served is the reply as the server gave it.
func (o *Output) Served() chat.Reply {
	reply := chat.Reply{Content: string(o.content), Thinking: string(o.thinking), FinishReason: o.Finish, Usage: o.Usage}
	for _, call := range o.calls {
		reply.Calls = append(reply.Calls, chat.Call{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
	}
	if !o.Done && o.Error == "" {
		// Ollama stops a model that repeats one token, and never says done.
		reply.FinishReason = chat.FinishLength
	}
	return reply
}

// Raw is the model's text before the server parsed it, as far as the tokens'
// log probabilities give it. A character split over tokens arrives as U+FFFD.
func (o *Output) Raw() string { return string(o.raw) }
