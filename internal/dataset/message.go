package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/text/textfile"
)

// ignored is a value that logs carry and that says nothing to a model.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

type writtenMessage struct {
	Role             chat.Role     `json:"role"`
	Content          *text         `json:"content"`
	Calls            []writtenCall `json:"tool_calls"`
	CallID           string        `json:"tool_call_id"`
	Name             string        `json:"name"`
	ToolName         string        `json:"tool_name"`
	ReasoningContent string        `json:"reasoning_content"`
	Reasoning        string        `json:"reasoning"`
	Thinking         string        `json:"thinking"`
	Refusal          string        `json:"refusal"`

	// These would be lost, so they must be empty.
	Images       []ignored `json:"images"`
	Audio        *ignored  `json:"audio"`
	FunctionCall *ignored  `json:"function_call"`

	ID               ignored `json:"id"`
	Annotations      ignored `json:"annotations"`
	Parsed           ignored `json:"parsed"`
	CacheControl     ignored `json:"cache_control"`
	ReasoningDetails ignored `json:"reasoning_details"`
	ThinkingBlocks   ignored `json:"thinking_blocks"`
	ProviderFields   ignored `json:"provider_specific_fields"`
}

type writtenCall struct {
	ID       string `json:"id"`
	Function *struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Index     ignored         `json:"index"`
		Parsed    ignored         `json:"parsed_arguments"`
	} `json:"function"`
	Type           ignored `json:"type"`
	Index          ignored `json:"index"`
	ExtraContent   ignored `json:"extra_content"`
	ProviderFields ignored `json:"provider_specific_fields"`
}

func (w writtenMessage) convert() (chat.Message, error) {
	message := chat.Message{
		Role: w.Role, Content: w.Refusal, CallID: w.CallID, ToolName: cmp.Or(w.Name, w.ToolName),
		Thinking: cmp.Or(w.ReasoningContent, w.Reasoning, w.Thinking),
	}
	if w.Role == "developer" {
		message.Role = chat.System
	}
	switch {
	case len(w.Images) > 0 || w.Audio != nil:
		return message, errors.New("images and audio are not supported: a case holds text only")
	case w.FunctionCall != nil:
		return message, errors.New(`"function_call" is the retired form: write the call under "tool_calls"`)
	case w.Content != nil:
		message.Content = cmp.Or(string(*w.Content), w.Refusal)
	case message.Role == chat.User:
		return message, errors.New(`a user message needs "content"`)
	}
	for i, written := range w.Calls {
		if written.Function == nil {
			return message, fault(fmt.Sprintf("/tool_calls/%d", i), `a call needs "function": {"name": ..., "arguments": ...}`)
		}
		call := chat.Call{ID: written.ID, Name: written.Function.Name}
		if arguments := written.Function.Arguments; jsontext.Value(arguments).Kind() == '"' {
			if err := textfile.Unmarshal(arguments, &call.Arguments); err != nil {
				return message, err
			}
		} else if isSet(arguments) {
			call.Arguments = string(compact(arguments))
		}
		message.Calls = append(message.Calls, call)
	}
	return message, nil
}

// text is a message's content: a string, or a list of parts that are all text.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if kind := jsontext.Value(data).Kind(); kind == '"' {
		return textfile.Unmarshal(data, (*string)(t))
	} else if kind != '[' {
		return errors.New("must be text, null or a list of text parts")
	}
	var raw []json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	texts := make([]string, len(raw))
	for i, data := range raw {
		var part struct {
			Type         string  `json:"type"`
			Text         string  `json:"text"`
			Refusal      string  `json:"refusal"`
			Annotations  ignored `json:"annotations"`
			Citations    ignored `json:"citations"`
			Logprobs     ignored `json:"logprobs"`
			CacheControl ignored `json:"cache_control"`
		}
		// A picture's keys are unknown too, but its type is the better complaint.
		_ = json.Unmarshal(data, &part)
		if part.Type != "" && part.Type != "refusal" && !strings.HasSuffix(part.Type, "text") {
			return fault(fmt.Sprint("/", i), "a part of type %.40q is not supported: a case holds text only", part.Type)
		}
		if err := textfile.Unmarshal(data, &part); err != nil {
			return textfile.At(fmt.Sprint("/", i), err)
		}
		texts[i] = cmp.Or(part.Text, part.Refusal)
	}
	*t = text(strings.Join(texts, "\n"))
	return nil
}
