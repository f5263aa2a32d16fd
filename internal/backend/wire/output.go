// Package wire translates between conversations and what model servers send
// and accept, and undoes what those servers hide. It opens no connection: the
// backends and the proxy share it, so that both judge a reply alike.
package wire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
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
	index     int64
	id, name  string
	arguments []byte
}

// tokenText is the text of a list of log probabilities, such as [{"token":"Hi","logprob":-1}].
// The list is most of a reply's bytes, and skimming it costs far less than decoding it.
type tokenText []byte

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *tokenText) UnmarshalJSONFrom(decoder *jsontext.Decoder) (err error) {
	for outside := decoder.StackDepth(); ; {
		if decoder.StackDepth() == outside+2 && decoder.PeekKind() == '"' {
			err = t.readMember(decoder)
		} else {
			_, err = decoder.ReadToken()
		}
		if err != nil || decoder.StackDepth() == outside {
			return err
		}
	}
}

func (t *tokenText) readMember(decoder *jsontext.Decoder) error {
	name, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	isToken := string(name) == `"token"`
	value, err := decoder.ReadValue()
	if isToken && value.Kind() == '"' {
		*t, _ = jsontext.AppendUnquote(*t, value) // Invalid UTF-8 is replaced, and only reported.
	}
	return err
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// AddOllama takes one object of an /api/chat response, and returns its text.
func (o *Output) AddOllama(data []byte) (Delta, error) {
	var chunk struct {
		Message        jsontext.Value `json:"message"`
		Logprobs       tokenText      `json:"logprobs"`
		Done           bool           `json:"done"`
		DoneReason     string         `json:"done_reason"`
		PromptTokens   int            `json:"prompt_eval_count"`
		Tokens         int            `json:"eval_count"`
		PromptDuration float64        `json:"prompt_eval_duration"`
		Duration       float64        `json:"eval_duration"`
		Error          jsontext.Value `json:"error"`
	}
	if err := json.Unmarshal(data, &chunk, lenient); err != nil {
		return Delta{}, fmt.Errorf("the reply is not Ollama's JSON: %w", err)
	}
	o.addError(chunk.Error, data)
	o.raw = append(o.raw, chunk.Logprobs...)
	if chunk.Done {
		o.Done, o.Finish = true, chunk.DoneReason
		o.Usage = chat.Usage{
			PromptTokens:     chunk.PromptTokens,
			CompletionTokens: chunk.Tokens,
			LatencyMS:        (chunk.PromptDuration + chunk.Duration) / 1e6,
		}
	}
	return o.addMessage(jsonval.Raw(chunk.Message).Fields(), false), nil
}

// AddOpenAI takes a chat completion or one of its chunks, and returns its text.
func (o *Output) AddOpenAI(data []byte) (Delta, error) {
	var chunk struct {
		Choices []struct {
			Message  jsontext.Value `json:"message"`
			Delta    jsontext.Value `json:"delta"`
			Logprobs struct {
				Content tokenText `json:"content"`
			} `json:"logprobs"`
			Finish string `json:"finish_reason"`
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
	o.raw = append(o.raw, choice.Logprobs.Content...)
	if choice.Finish != "" {
		o.Done, o.Finish = true, choice.Finish
	}
	if whole := jsonval.Raw(choice.Message).Fields(); whole != nil {
		return o.addMessage(whole, false), nil
	}
	return o.addMessage(jsonval.Raw(choice.Delta).Fields(), true), nil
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

func (o *Output) addMessage(fields jsonval.Fields, inPieces bool) Delta {
	if fields == nil {
		return Delta{}
	}
	message := chat.ReadMessage(fields)
	o.Seen = true
	o.content = append(o.content, message.Content...)
	o.thinking = append(o.thinking, message.Thinking...)
	var listed []jsonval.Raw
	if inPieces {
		listed = fields["tool_calls"].Items()
	}
	for i, piece := range message.Calls {
		index := noIndex
		if i < len(listed) && listed[i].Get("index").Exists() {
			index = listed[i].Get("index").Int()
		}
		var call *partialCall
		if inPieces {
			call = o.continued(index, piece)
		}
		if call == nil {
			o.calls = append(o.calls, partialCall{index: max(index, 0)})
			call = &o.calls[len(o.calls)-1]
		}
		call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Name)
		call.arguments = append(call.arguments, piece.Arguments...)
	}
	return Delta{Content: message.Content, Thinking: message.Thinking, HasCalls: len(message.Calls) > 0}
}

const noIndex int64 = -1

// continued finds the call that a streamed piece belongs to. Some servers
// leave the index out or give every call index 0, so a new id starts a new call.
func (o *Output) continued(index int64, piece chat.Call) *partialCall {
	for i := len(o.calls) - 1; i >= 0; i-- {
		call := &o.calls[i]
		if index != noIndex && call.index != index {
			continue
		}
		if piece.ID != "" && call.id != "" && piece.ID != call.id || index == noIndex && piece.ID == "" && piece.Name != "" {
			return nil
		}
		return call
	}
	return nil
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
