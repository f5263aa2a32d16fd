package backend

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// Quirks are what a client of one model on one server must work around. The
// zero value suits a server that accepts all of OpenAI's API.
type Quirks struct {
	Template wire.TemplateTraits
	// HangsAfterParserError means that the model must be unloaded after one.
	HangsAfterParserError bool
	// NativeChat marks Ollama's mode in which llama-server applies the model's
	// Jinja template, and holds calls to a grammar.
	NativeChat bool

	// These name a part of a request that the server refuses or misreads.
	NoLogprobs, NoSeed, NoTemperature, NoToolChoice, NoFormat bool
	// These name a parameter that the server wants in place of seed and max_tokens.
	RandomSeed, MaxCompletionTokens bool
}

var (
	unsupported = regexp.MustCompile(`(?i)support|unknown|unrecogni|unexpected|not (be )?(permitted|allowed|accepted|available|combined)|` +
		`unavailable|deprecated|forbidden|\bonly\b|invalid schema|must be '`)
	seedNamed   = regexp.MustCompile(`\b(random_)?seed\b`)
	formatNamed = regexp.MustCompile(`(?i)response_format|json_schema|json mode|structured output`)
)

// Learn reads a server's refusal of a request with these messages, and returns
// the quirks under which to send it again. They are unchanged if nothing would help.
func (q Quirks) Learn(refusal string, messages []chat.Message) Quirks {
	lower := strings.ToLower(refusal)
	refused := unsupported.MatchString(refusal)
	switch {
	case wire.IsOverflow(refusal):
	case !q.NoLogprobs && strings.Contains(lower, "logprobs"):
		q.NoLogprobs = true
	case !q.MaxCompletionTokens && strings.Contains(lower, "max_completion_tokens"):
		q.MaxCompletionTokens = true
	case refused && !q.NoSeed && seedNamed.MatchString(lower):
		// Mistral's API, whose refusals are worded so, has a seed by another name.
		q.RandomSeed = !q.RandomSeed && strings.Contains(lower, "extra_forbidden")
		q.NoSeed = !q.RandomSeed
	case refused && !q.NoTemperature && strings.Contains(lower, "temperature"):
		q.NoTemperature = true
	case refused && !q.NoToolChoice && strings.Contains(lower, "tool_choice"):
		q.NoToolChoice = true
	case refused && !q.NoFormat && formatNamed.MatchString(refusal):
		q.NoFormat = true
	default:
		q.Template = q.Template.Learn(refusal, messages)
	}
	return q
}

// adaptations words, for the run's record, how requests differ from what a policy asks for.
func (q Quirks) adaptations() string {
	var made []string
	for adaptation, needed := range map[string]bool{
		"no seed":                              q.NoSeed,
		"seed as random_seed":                  q.RandomSeed,
		"no temperature":                       q.NoTemperature,
		"max_tokens as max_completion_tokens":  q.MaxCompletionTokens,
		"no tool_choice":                       q.NoToolChoice,
		"no structured output":                 q.NoFormat,
		"an assistant turn after tool results": q.Template.RefusesUserAfterTool,
	} {
		if needed {
			made = append(made, adaptation)
		}
	}
	slices.Sort(made)
	return strings.Join(made, "; ")
}

// In native chat Ollama sorts a schema's keys, and the grammar follows their
// order, so a model would write "arguments" before it had chosen the "name".
const argumentsKey, keyAfterName = `"arguments"`, `"with_arguments"`

// Format returns a reply's schema as the server is to get it, or nil if it takes none.
func (q Quirks) Format(schema json.RawMessage) json.RawMessage {
	switch {
	case q.NoFormat:
		return nil
	case q.NativeChat && schema != nil:
		return bytes.ReplaceAll(schema, []byte(argumentsKey), []byte(keyAfterName))
	}
	return schema
}

// Recover holds a served reply against the model's raw text, and undoes what Format changed.
func (q Quirks) Recover(request chat.Request, served chat.Reply, raw string) chat.Reply {
	if request.Format == nil || q.NoFormat {
		return wire.Recover(served, raw, request.Tools)
	}
	reply := wire.RecoverText(served, raw)
	if q.NativeChat {
		reply.Content = strings.ReplaceAll(reply.Content, keyAfterName, argumentsKey)
	}
	return reply
}
