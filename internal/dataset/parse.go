package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/text/textfile"
)

// writtenCase is a case as it stands in a file. Its own fields shadow those of
// Case, to be decoded strictly, so that a user's typo is reported.
type writtenCase struct {
	Case
	ID       caseID           `json:"id"`
	Tools    json.RawMessage  `json:"tools"`
	Messages []writtenMessage `json:"messages"`
	// Prompt stands for one user message.
	Prompt *string `json:"prompt"`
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
		c.Messages[i] = chat.Message(message)
	}
	switch {
	case written.Prompt == nil:
	case written.Messages != nil:
		return nil, errorAt("/prompt", `give either "prompt" or "messages", not both`)
	case isBlank(*written.Prompt):
		return nil, errorAt("/prompt", "it is empty")
	default:
		c.Messages = []chat.Message{{Role: chat.User, Content: *written.Prompt}}
	}
	c.Meta = compact(c.Meta)
	for i, fixture := range c.Fixtures {
		c.Fixtures[i].When, c.Fixtures[i].Result = compact(fixture.When), compact(fixture.Result)
	}
	if c.Expect != nil {
		for _, expect := range c.Expect.Alternatives() {
			for i, call := range expect.Calls {
				expect.Calls[i].Arguments = compact(call.Arguments)
			}
		}
	}
	return &c, nil
}

// maxJSONTokens bounds a case's memory: "{}," is three bytes, and a message is hundreds.
const maxJSONTokens = 500_000

func checkSize(data []byte) error {
	if len(data) <= maxJSONTokens {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range maxJSONTokens + 1 {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // This is the end, since the syntax has been checked.
		}
	}
	return fmt.Errorf("the case has more than the limit of %d keys, values and brackets", maxJSONTokens)
}

func isSet(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// compact removes spacing and needless escapes from JSON, so that a file's layout
// affects neither hashes nor prompts. Key order and digits stay.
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
