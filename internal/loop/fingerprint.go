package loop

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// Fingerprint identifies a request part by part, so that a replay can say
// where a request differs without the request being stored.
type Fingerprint struct {
	Options  chat.Options `json:"options"`
	Tools    string       `json:"tools"`
	Format   string       `json:"format,omitempty"`
	Messages []string     `json:"messages"`
}

// FingerprintOf leaves call ids out, because servers draw them at random.
func FingerprintOf(request chat.Request) Fingerprint {
	f := Fingerprint{Options: request.Options, Messages: make([]string, len(request.Messages))}
	var tools []string
	for _, tool := range request.Tools {
		tools = append(tools, tool.Name, tool.Description, string(tool.Parameters))
	}
	f.Tools = digest(tools...)
	if request.Format != nil {
		f.Format = digest(string(request.Format))
	}
	for i, message := range request.Messages {
		parts := []string{string(message.Role), message.Content}
		for _, call := range message.Calls {
			parts = append(parts, call.Name, call.Arguments)
		}
		f.Messages[i] = digest(parts...)
	}
	return f
}

// Equal reports whether two requests are the same.
func (f Fingerprint) Equal(other Fingerprint) bool {
	return f.Tools == other.Tools && f.Format == other.Format &&
		slices.Equal(f.Messages, other.Messages) && reflect.DeepEqual(f.Options, other.Options)
}

// Difference names the first part in which f departs from recorded, or is
// empty if they are the same request.
func (f Fingerprint) Difference(recorded Fingerprint) string {
	if f.Tools != recorded.Tools {
		return "the tools differ"
	}
	for i := range min(len(f.Messages), len(recorded.Messages)) {
		if f.Messages[i] != recorded.Messages[i] {
			return fmt.Sprintf("message %d differs", i+1)
		}
	}
	switch {
	case len(f.Messages) != len(recorded.Messages):
		return fmt.Sprintf("it has %d messages, not %d", len(f.Messages), len(recorded.Messages))
	case f.Format != recorded.Format:
		return "the decoding schema differs"
	case !reflect.DeepEqual(f.Options, recorded.Options):
		return fmt.Sprintf("the options are %s, not %s", jsonval.Encode(f.Options), jsonval.Encode(recorded.Options))
	}
	return ""
}

func digest(parts ...string) string {
	return base64.RawURLEncoding.EncodeToString(jsonval.HashParts(parts...)[:9])
}
