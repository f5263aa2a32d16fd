package wire

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// FailedGeneration reads an error with the code tool_use_failed as the model's
// reply. Groq sends one, under status 400 or in a stream, when it rejects a call,
// and quotes the model's text as "failed_generation". Its json_validate_failed
// is the same for a reply that was asked for under a schema.
//
// The body may be the server's own, a gateway's that quotes it, or the text of
// a client's exception.
func FailedGeneration(body []byte) (chat.Reply, bool) {
	text := string(body)
	if !strings.Contains(text, rejectedCall) && !strings.Contains(text, rejectedJSON) {
		return chat.Reply{}, false
	}
	return findFailedGeneration(text)
}

const (
	rejectedCall = "tool_use_failed"
	rejectedJSON = "json_validate_failed"
)

func findFailedGeneration(value any) (chat.Reply, bool) {
	switch value := value.(type) {
	case string:
		if start, end := strings.Index(value, "{"), strings.LastIndex(value, "}"); 0 <= start && start < end {
			if inner, err := jsonval.Decode(value[start : end+1]); err == nil {
				return findFailedGeneration(inner)
			}
			return findFailedGeneration(pythonErrorFields(value))
		}
	case map[string]any:
		message, _ := value["message"].(string)
		generation, _ := value["failed_generation"].(string)
		switch value["code"] {
		case rejectedCall:
			return chat.Reply{Refusal: cmp.Or(message, rejectedCall), Swallowed: generation}, true
		case rejectedJSON:
			return chat.Reply{Refusal: cmp.Or(message, rejectedJSON), Content: generation}, true
		}
		// LiteLLM quotes the error in its message, and OpenRouter in metadata.raw.
		for _, key := range []string{"error", "message", "metadata", "raw"} {
			if reply, ok := findFailedGeneration(value[key]); ok {
				return reply, true
			}
		}
	}
	return chat.Reply{}, false
}

var pythonField = regexp.MustCompile(`(?s)'(\w+)': ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)

// pythonErrorFields reads the string members of a printed Python dict, which is
// how the openai and groq packages quote a body in their exceptions.
func pythonErrorFields(text string) map[string]any {
	fields := map[string]any{}
	for _, member := range pythonField.FindAllStringSubmatch(text, -1) {
		body := member[2][1 : len(member[2])-1]
		fields[member[1]], _ = strconv.Unquote(`"` + pythonToGoEscapes.Replace(body) + `"`)
	}
	return fields
}

var pythonToGoEscapes = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`, `\x`, `\u00`)
