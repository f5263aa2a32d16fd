package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

func (c *checker) refusals(backend Backend, shown chat.Tool) {
	schema, _ := jsonval.Object(string(shown.Parameters))
	switch backend {
	case Ollama:
		c.ollamaRefusals(schema)
	case OpenAI:
		c.openAIRefusals(schema)
	case LlamaServer:
		c.grammarRefusals(schema, schema, jsonval.Place{}, map[string]bool{})
	case unknownBackend:
	}
}

const booleanFix = "write {} for any value, or leave the field out"

func (c *checker) ollamaRefusals(schema map[string]any) {
	if _, isList := schema["type"].([]any); isList {
		c.add("", Refused, "Ollama answers 400 to a list as the type of the parameters", `write "type": "object"`)
	}
	c.ollamaProperty(schema, jsonval.Place{})
}

// ollamaProperty follows the keywords that Ollama decodes into fixed types.
func (c *checker) ollamaProperty(value any, place jsonval.Place) {
	if _, isFlag := value.(bool); isFlag {
		c.add(place.Field, Refused, fmt.Sprintf("Ollama answers 400 to %v as a schema", value), booleanFix)
	}
	schema, _ := value.(map[string]any)
	if _, isFlag := schema["required"].(bool); isFlag {
		c.add(place.Field, Refused, `Ollama answers 400 to true or false as "required"`, `list the required fields in the object's "required"`)
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		c.ollamaProperty(properties[name], place.Key(name))
	}
	if branches, _ := schema["anyOf"].([]any); place.Pointer != "" {
		for _, branch := range branches {
			c.ollamaProperty(branch, place)
		}
	}
}

// grammarRefusals follows the subschemas that llama-server turns into a grammar.
func (c *checker) grammarRefusals(root, value any, place jsonval.Place, followed map[string]bool) {
	if _, isFlag := value.(bool); isFlag {
		c.add(place.Field, Refused, fmt.Sprintf("llama-server answers 400 to %v as a schema", value), booleanFix)
	}
	schema, _ := value.(map[string]any)
	if pattern, ok := schema["pattern"].(string); ok && (!strings.HasPrefix(pattern, "^") || !strings.HasSuffix(pattern, "$")) {
		c.add(place.Field, Refused, "llama-server answers 400 to a pattern without ^ and $ at its ends", "anchor it, with .* where anything may stand")
	} else if classEscape.MatchString(pattern) {
		c.add(place.Field, Refused, `llama-server cannot put \d, \w or \s in a grammar, and then leaves calls unconstrained`, "write classes such as [0-9]")
	}
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
		number, _ := schema[keyword].(json.Number)
		if count, _ := number.Float64(); count > maxGrammarRepeats {
			c.add(place.Field, Refused, "llama-server cannot put so large a "+keyword+" in a grammar, and then leaves calls unconstrained", "lower it, or move it to a rule")
		}
	}
	if ref, ok := schema["$ref"].(string); ok && !strings.HasPrefix(ref, "#/") {
		c.add(place.Field, Refused, fmt.Sprintf("llama-server answers 400 to the $ref %q", ref), "move the schema into $defs, and refer to #/$defs/NAME")
	} else if ok && !followed[ref] {
		followed[ref] = true
		target, _ := jsonval.At(root, ref[1:])
		c.grammarRefusals(root, target, place, followed)
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		c.grammarRefusals(root, properties[name], place.Key(name), followed)
	}
	if items, ok := schema["items"].(map[string]any); ok {
		c.grammarRefusals(root, items, place.Index(0), followed)
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			c.grammarRefusals(root, branch, place, followed)
		}
	}
}

const maxGrammarRepeats = 2000

var classEscape = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\[dwsDWS]`)

var openAIName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (c *checker) openAIRefusals(schema map[string]any) {
	if !openAIName.MatchString(c.tool.Name) {
		c.add("", Refused, "OpenAI's API refuses this name", "use at most 64 letters, digits, _ and -")
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if _, ok := schema[keyword]; ok {
			c.add("", Refused, "OpenAI's API refuses "+keyword+" at the top of the parameters", "move it into a property, or split the tool")
		}
	}
	for _, field := range c.tool.Fields(contract.View{}) {
		if _, hasItems := field.Schema.Keyword("items"); !hasItems && slices.Equal(withoutNull(field.Schema.Types()), []string{"array"}) {
			c.add(field.Field, Refused, "OpenAI's API refuses an array without items", `add "items"`)
		}
	}
}

func withoutNull(types []string) []string {
	return slices.DeleteFunc(types, func(name string) bool { return name == "null" })
}
