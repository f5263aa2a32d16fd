package proxy

import (
	"slices"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// requestBody is the client's own body, with what the loop has changed or added.
func (s *step) requestBody(request chat.Request, first bool) []byte {
	body := s.body
	if !first {
		s.modelQuirks()
	}
	if s.addsLogprobs && !s.quirks.NoLogprobs {
		body = set(body, "logprobs", true)
	}
	if s.opts.Policy.Reveal {
		body = withTools(body, request.Tools)
	}
	if first {
		return body
	}
	body = set(remove(body, "stream_options"), "stream", false)
	if request.Options.Temperature != s.options.Temperature && !s.quirks.NoTemperature {
		body = set(body, s.dialect.temperature, request.Options.Temperature)
	}
	// Without a seed of the client's, or with -1, the server draws a new one.
	if get(body, s.dialect.seed).Exists() && s.options.Seed >= 0 {
		body = set(body, s.dialect.seed, request.Options.Seed)
	}
	switch format := s.quirks.Format(request.Format); {
	case format == nil:
	case s.dialect == ollama:
		body = set(body, "format", format)
	case s.quirks.NoToolChoice:
		body = remove(set(body, "response_format", wire.ResponseFormat(format)), "tool_choice")
	default:
		body = set(set(body, "response_format", wire.ResponseFormat(format)), "tool_choice", "none")
	}
	corrections := request.Messages[len(s.conversation):]
	if len(corrections) == 0 {
		return body
	}
	corrections = s.quirks.Template.Adapt(corrections)
	added := jsonval.Encode(corrections)
	if s.dialect == ollama {
		added = jsonval.Encode(wire.OllamaMessages(corrections))
	}
	return set(body, "messages", jsonval.List(append(get(body, "messages").Items(), jsonval.Raw(added).Items()...)...))
}

// withTools shows the model the tools as the policy words them.
func withTools(body []byte, tools []chat.Tool) []byte {
	sent := get(body, "tools").Items()
	for i, definition := range sent {
		name := get(definition, "function.name").Text()
		if j := slices.IndexFunc(tools, func(tool chat.Tool) bool { return tool.Name == name }); j >= 0 {
			sent[i] = set(set(definition, "function.description", tools[j].Description), "function.parameters", tools[j].Parameters)
		}
	}
	return set(body, "tools", jsonval.List(sent...))
}
