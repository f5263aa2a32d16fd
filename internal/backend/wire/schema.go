package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"toolmend/internal/cache"
	"toolmend/internal/jsonval"
)

const emptySchema = `{"type":"object","properties":{}}`

// acceptedSchemas spares every request the trial decoding of its schemas.
var acceptedSchemas cache.Sized[json.RawMessage]

func cachedAcceptedSchema(schema json.RawMessage) json.RawMessage {
	const maxBytes = 2 << 20
	accepted, ok := acceptedSchemas.Get(string(schema))
	if !ok {
		accepted = acceptedSchema(schema)
		acceptedSchemas.Put(string(schema), accepted, len(schema), maxBytes)
	}
	return accepted
}

// acceptedSchema returns the schema itself if Ollama can decode it, and
// otherwise the nearest one that it can.
func acceptedSchema(schema json.RawMessage) json.RawMessage {
	if json.Unmarshal(schema, new(api.ToolFunctionParameters)) == nil {
		return slices.Clone(schema)
	}
	root := jsonval.Raw(schema)
	if !root.IsObject() {
		return json.RawMessage(emptySchema)
	}
	return json.RawMessage(rewrite(root, true))
}

// rewrite mends the keywords that Ollama decodes into fixed types, in place.
func rewrite(schema jsonval.Raw, isRoot bool) string {
	var members, required []string
	schema.Members(func(key string, value jsonval.Raw) {
		name, text := jsonval.Encode(key), string(value)
		// Ollama matches keywords in any case.
		switch keyword := strings.ToLower(key); {
		case keyword == "type" && isRoot:
			text = `"object"`
		case keyword == "type" && value.IsArray():
			text = "[" + strings.Join(stringsOf(value), ",") + "]"
		case keyword == "required":
			required = append(required, stringsOf(value)...)
			return
		case keyword == "properties" && value.IsObject():
			var properties []string
			value.Members(func(name string, property jsonval.Raw) {
				if string(property) != "false" { // A forbidden property is not offered.
					properties = append(properties, jsonval.Encode(name)+":"+rewrite(property, false))
				}
				if string(property.Get("required")) == "true" {
					required = append(required, jsonval.Encode(name))
				}
			})
			text = "{" + strings.Join(properties, ",") + "}"
		case keyword == "anyof" && value.IsArray():
			var branches []string
			for _, branch := range value.Items() {
				if string(branch) != "false" {
					branches = append(branches, rewrite(branch, false))
				}
			}
			text = "[" + strings.Join(branches, ",") + "]"
		case json.Unmarshal([]byte("{"+name+":"+text+"}"), new(api.ToolProperty)) != nil:
			return
		}
		members = append(members, name+":"+text)
	})
	if len(required) > 0 {
		members = append(members, `"required":[`+strings.Join(required, ",")+"]")
	}
	return "{" + strings.Join(members, ",") + "}"
}

func stringsOf(list jsonval.Raw) []string {
	var quoted []string
	for _, item := range list.Items() {
		if item.IsString() {
			quoted = append(quoted, string(item))
		}
	}
	return quoted
}
