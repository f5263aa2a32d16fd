package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/text/textfile"
)

var (
	schemaKeys  = []string{"parameters", "inputSchema", "input_schema", "parametersJsonSchema"}
	toolKeys    = append([]string{"name", "description", "function", "toolmend"}, schemaKeys...)
	settingKeys = []string{
		"strict", "rules", "normalize", "example", "read_only", "safe_to_repeat",
		"alternate", "failure_message", "end_on_failure", "needs_approval",
	}
	// foreignKeys belong to other formats, and only look like mistakes.
	foreignKeys = []string{"strict", "example", "outputSchema", "output_schema"}
)

// MarshalJSON writes OpenAI's form, with the settings under "toolmend".
func (s Spec) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Type     string    `json:"type"`
		Function chat.Tool `json:"function"`
		Settings Settings  `json:"toolmend,omitzero"`
	}{"function", s.Tool, s.Settings})
}

// UnmarshalJSON reads a tool in OpenAI's, Ollama's, MCP's or Anthropic's form.
func (s *Spec) UnmarshalJSON(data []byte) error {
	value, err := decodeOrdered(data)
	if err != nil {
		return err
	}
	*s, err = readSpec(value)
	return err
}

// ParseTools reads a list of tools, one tool, an object with a "tools" list,
// or the JSON-RPC answer to MCP's tools/list.
func ParseTools(data []byte) ([]Spec, error) {
	value, err := decodeOrdered(data)
	if err != nil || value == nil {
		return nil, err
	}
	for _, wrapper := range []string{"result", "tools"} {
		if inner, ok := as[*object](value).lookup(wrapper); ok {
			value = inner
		}
	}
	if only, ok := value.(*object); ok && len(only.names()) == 0 {
		return nil, errors.New("there are no tools here")
	}
	entries, ok := value.([]any)
	if !ok {
		entries = []any{value}
	}
	specs := make([]Spec, len(entries))
	for i, entry := range entries {
		if specs[i], err = readSpec(entry); err != nil {
			if specs[i].Name == "" && ok {
				err = fmt.Errorf("tool %d: %w", i+1, err)
			}
			return nil, err
		}
	}
	return specs, nil
}

func readSpec(value any) (Spec, error) {
	outer, ok := value.(*object)
	if !ok {
		return Spec{}, fmt.Errorf(`a tool is an object with "name" and "parameters", not %s`, show(value))
	}
	inner := cmp.Or(outer.object("function"), outer)
	spec := Spec{Tool: chat.Tool{Name: inner.text("name"), Description: inner.text("description")}}
	if strings.TrimSpace(spec.Name) == "" {
		return Spec{}, errors.New(`a tool needs a "name"`)
	}
	for _, key := range schemaKeys {
		if schema := inner.get(key); schema != nil && spec.Parameters == nil {
			spec.Parameters = encodeOrdered(schema)
		}
	}
	// The settings are read over the hint, so an explicit read_only wins.
	spec.Settings.ReadOnly = cmp.Or(inner.object("annotations"), outer.object("annotations")).get("readOnlyHint") == true
	err := cmp.Or(checkToolKeys(outer), checkToolKeys(inner),
		readSettings(inner.get("toolmend"), &spec.Settings), readSettings(outer.get("toolmend"), &spec.Settings))
	if err != nil {
		return spec, fmt.Errorf("tool %q: %w", spec.Name, err)
	}
	return spec, nil
}

// checkToolKeys lets other formats' extras pass, but not a slip that would
// leave a tool without its schema or settings, and so accept every call.
func checkToolKeys(tool *object) error {
	for _, key := range tool.names() {
		switch {
		case slices.Contains(toolKeys, key), slices.Contains(foreignKeys, key):
		case slices.Contains(settingKeys, key):
			return fmt.Errorf(`%q belongs under the tool's "toolmend" key`, key)
		case !slices.ContainsFunc(schemaKeys, tool.has) && !tool.has("function") &&
			slices.Contains([]string{"properties", "schema", "params", "arguments", "args"}, key):
			return fmt.Errorf(`unknown key %q: the schema belongs under "parameters"`, key)
		default:
			if meant, near := textfile.Nearest(key, toolKeys); near && !tool.has(meant) {
				return fmt.Errorf("unknown key %q: did you mean %q?", key, meant)
			}
		}
	}
	return nil
}

func readSettings(value any, into *Settings) error {
	if value == nil {
		return nil
	}
	if err := textfile.Unmarshal(encodeOrdered(value), into); err != nil {
		// The cause is kept as text: its place is within the settings, not within the caller's file.
		return errors.New("toolmend: " + err.Error())
	}
	return nil
}
