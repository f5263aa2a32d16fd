package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/textfile"
)

// writtenCase is a case as it stands in a file. Its own fields replace those
// of Case whose decoding is too forgiving for something that people type.
type writtenCase struct {
	Case
	ID       caseID           `json:"id"`
	Tools    json.RawMessage  `json:"tools"`
	Messages []writtenMessage `json:"messages"`
}

// parseCase decodes one record. The case is not yet checked or completed.
func parseCase(data []byte, tools *contract.Cache) (*Case, error) {
	if err := checkSize(data); err != nil {
		return nil, err
	}
	var written writtenCase
	if err := textfile.Unmarshal(data, &written); err != nil {
		return nil, err
	}
	c := written.Case
	c.ID = string(written.ID)
	if isSet(written.Tools) {
		var err error
		if c.Tools, err = tools.Parse(written.Tools); err != nil {
			return nil, textfile.At("/tools", err)
		}
	}
	c.Messages = make([]chat.Message, len(written.Messages))
	for i, message := range written.Messages {
		var err error
		if c.Messages[i], err = message.convert(); err != nil {
			return nil, textfile.At(fmt.Sprintf("/messages/%d", i), err)
		}
	}
	c.Meta = compact(c.Meta)
	for i, fixture := range c.Fixtures {
		c.Fixtures[i].When, c.Fixtures[i].Result = compact(fixture.When), compact(fixture.Result)
	}
	if c.Expect != nil {
		for i, call := range c.Expect.Calls {
			c.Expect.Calls[i].Arguments = compact(call.Arguments)
		}
	}
	return &c, nil
}

// maxTokens bounds a case's memory: "{}," is three bytes, and a message is hundreds.
const maxTokens = 500_000

func checkSize(data []byte) error {
	if len(data) <= maxTokens {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxTokens + 1 {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // This is the end, since the syntax has been checked.
		}
	}
	return fmt.Errorf("the case has more than the limit of %d keys, values and brackets", maxTokens)
}

func isSet(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// compact drops the spacing and escapes of the editor that saved a value, so
// that neither a hash nor a model sees them. Key order and digits stay.
func compact(value json.RawMessage) json.RawMessage {
	if len(value) > 0 {
		// The decoder has checked the value, and Format leaves a bad one as it is.
		_ = (*jsontext.Value)(&value).Format(jsontext.AllowInvalidUTF8(true))
	}
	return value
}

// caseID is text or a number, whose digits are kept.
type caseID string

func (id *caseID) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '0':
		*id = caseID(data)
		return nil
	case '"', 'n':
		return textfile.Unmarshal(data, (*string)(id))
	default:
		return errors.New("must be text or a number")
	}
}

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
