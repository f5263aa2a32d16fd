package backend

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ollama/ollama/api"

	"toolmend/internal/chat"
)

var errNoRendering = errors.New("this version of Ollama does not return prompts")

// render asks for a request's prompt. That loads the model, and takes no inference.
func (o *ollama) render(ctx context.Context, payload ollamaRequest) (string, error) {
	payload.DebugRenderOnly = true
	body, err := o.send(ctx, "/api/chat", payload)
	if err != nil {
		return "", err
	}
	var rendered api.ChatResponse
	if json.Unmarshal(body, &rendered) != nil || rendered.DebugInfo == nil {
		return "", errNoRendering
	}
	return rendered.DebugInfo.RenderedTemplate, nil
}

// sampleTool has a marker in each part of a schema that Ollama's API keeps, to
// find which of them a model's template or renderer then drops.
var sampleTool = chat.Tool{Name: "sample", Description: "A sample.", Parameters: json.RawMessage(`{
	"type": "object", "required": ["MarkPlain"],
	"$defs": {"thing": {"type": "string", "enum": ["MarkDefs"]}},
	"properties": {
		"MarkPlain": {"type": "string", "description": "MarkDescription"},
		"a": {"type": "string", "enum": ["MarkEnum"]},
		"b": {"type": "integer", "enum": [70913]},
		"c": {"anyOf": [{"type": "string", "enum": ["MarkAnyOf"]}, {"type": "integer"}]},
		"d": {"type": "array", "items": {"type": "string", "enum": ["MarkItems"]}},
		"e": {"type": "object", "properties": {"MarkNested": {"type": "string"}}},
		"description": {"type": "string", "description": "Named_description"},
		"nullable": {"type": "string", "description": "Named_nullable"},
		"properties": {"type": "string", "description": "Named_properties"},
		"required": {"type": "string", "description": "Named_required"},
		"type": {"type": "string", "description": "Named_type"}}}`)}

var (
	sampleKeywords = []struct{ keyword, marker string }{
		{"$defs", "MarkDefs"}, {"anyOf", "MarkAnyOf"}, {"description", "MarkDescription"}, {"enum", "MarkEnum"},
		{chat.NonStringEnum, "70913"}, {"items", "MarkItems"}, {"properties", "MarkNested"},
	}
	// sampleParameters are named like keywords, which is what Gemma's renderers trip over.
	sampleParameters = []string{"description", "nullable", "properties", "required", "type"}
)

// probeRendering has a sample retry rendered, learns from any refusal of it, and
// notes in info what the prompt left out of the sample's schema.
func (o *ollama) probeRendering(ctx context.Context, info *chat.ModelInfo) {
	if !o.profile.Load().renders {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	var prompt string
	_, err := o.retryOnRefusal(sampleRetry, func(quirks Quirks) (err error) {
		request := chat.Request{Messages: sampleRetry, Tools: []chat.Tool{sampleTool}}
		prompt, err = o.render(ctx, o.request(request, quirks))
		return err
	})
	if err != nil || !strings.Contains(prompt, "MarkPlain") {
		return // The first trial reports a fault of the server.
	}
	var keywords, parameters []string
	for _, sample := range sampleKeywords {
		if !strings.Contains(prompt, sample.marker) {
			keywords = append(keywords, sample.keyword)
		}
	}
	for _, name := range sampleParameters {
		if strings.Contains(prompt, "MarkDescription") && !strings.Contains(prompt, "Named_"+name) {
			parameters = append(parameters, name)
		}
	}
	info.DroppedKeywords, info.DroppedParameters = strings.Join(keywords, " "), strings.Join(parameters, " ")
}
