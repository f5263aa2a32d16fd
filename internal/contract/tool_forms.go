package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/text/textfile"
)

var (
	// listKeys hold tools: in a JSON-RPC answer, a request, or a group such as a
	// Responses namespace or Gemini's declarations.
	listKeys    = []string{"result", "toolConfig", "tools", "functions", "functionDeclarations", "function_declarations"}
	schemaKeys  = []string{"parameters", "inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema"}
	toolKeys    = append([]string{"name", "description", "function", "toolSpec", "toolmend"}, schemaKeys...)
	settingKeys = []string{
		"strict", "rules", "normalize", "example", "read_only", "safe_to_repeat",
		"alternate", "failure_message", "end_on_failure", "needs_approval",
	}
	// foreignKeys belong to other formats, and only look like mistakes or schemas.
	foreignKeys = []string{
		"strict", "example", "outputSchema", "output_schema", "annotations", "_meta", "meta", "metadata", "icons", "execution",
		"cache_control", "response", "responseJsonSchema", "response_json_schema", "providerOptions",
	}
	// hostedKeys are the entries of Gemini's and Bedrock's lists that are not functions, folded.
	hostedKeys = []string{
		"googlesearch", "googlesearchretrieval", "enterprisewebsearch", "googlemaps", "codeexecution", "urlcontext",
		"retrieval", "filesearch", "computeruse", "cachepoint", "systemtool",
	}
)

// ErrMorePages comes with the tools of an MCP listing that has a next page.
var ErrMorePages = errors.New(`the listing has a "nextCursor", so it lacks some tools: ` +
	`add the pages that follow, or list the server itself with "eval init --mcp"`)

// MarshalJSON writes OpenAI's form, with the settings under "toolmend".
func (s Spec) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Type     string    `json:"type"`
		Function chat.Tool `json:"function"`
		Settings Settings  `json:"toolmend,omitzero"`
	}{"function", s.Tool, s.Settings})
}

// UnmarshalJSON reads a tool as MarshalJSON wrote it.
func (s *Spec) UnmarshalJSON(data []byte) error {
	value, err := decodeOrdered(data)
	if err != nil {
		return err
	}
	*s, err = (&toolReader{stored: true}).readSpec(value)
	return err
}

// ParseTools reads one tool, a list of them, a request that holds them, or the
// answer to MCP's tools/list. Tools that the provider hosts are left out.
func ParseTools(data []byte) ([]Spec, error) {
	var r toolReader
	err := r.parse(data)
	return r.specs, err
}

// toolReader collects tools in the forms of OpenAI, Ollama, MCP, Anthropic, Gemini and Bedrock.
type toolReader struct {
	// stored takes each schema as it stands, since results were judged by it.
	stored    bool
	specs     []Spec
	hosted    []string
	morePages bool
}

func (r *toolReader) parse(data []byte) error {
	value, err := decodeOrdered(data)
	if err != nil || value == nil {
		return err
	}
	if only, ok := value.(*object); ok && len(only.names()) == 0 {
		return errors.New("there are no tools here")
	}
	if err := r.read(value, ""); err != nil || !r.morePages {
		return err
	}
	return ErrMorePages
}

// read adds the tools of a value. Its position names a tool that has no name.
func (r *toolReader) read(value any, position string) error {
	if entries, ok := value.([]any); ok {
		for i, entry := range entries {
			if err := r.read(entry, fmt.Sprintf("tool %d: ", i+1)); err != nil {
				return err
			}
		}
		return nil
	}
	entry := as[*object](value)
	for _, key := range listKeys {
		if inner := entry.get(key); inner != nil && schemaOf(entry) == nil {
			r.morePages = cmp.Or(entry.text("nextCursor"), entry.text("next_cursor")) != ""
			return r.read(inner, position)
		}
	}
	if isHosted(entry) {
		r.hosted = append(r.hosted, entry.text("name"))
		return nil
	}
	spec, err := r.readSpec(value)
	switch {
	case err != nil && spec.Name == "":
		return fmt.Errorf("%s%w", position, err)
	case err != nil:
		return fmt.Errorf("tool %q: %w", spec.Name, err)
	}
	r.specs = append(r.specs, spec)
	return nil
}

// isHosted recognises a tool that the provider defines, such as its web search.
func isHosted(entry *object) bool {
	kind, named := entry.text("type"), entry.text("name") != ""
	switch {
	case entry.has("function"), kind == "function", kind == "object", named && (kind == "" || schemaOf(entry) != nil):
		return false
	case kind != "":
		return !entry.has("properties") && !entry.has("schema")
	default:
		return slices.ContainsFunc(entry.names(), func(key string) bool { return slices.Contains(hostedKeys, fold(key)) })
	}
}

func schemaOf(tool *object) any {
	for _, key := range schemaKeys {
		if schema := tool.get(key); schema != nil {
			return schema
		}
	}
	return nil
}

func (r *toolReader) readSpec(value any) (Spec, error) {
	outer, ok := value.(*object)
	if !ok {
		return Spec{}, fmt.Errorf(`a tool is an object with "name" and "parameters", not %s`, show(value))
	}
	inner := cmp.Or(outer.object("function"), outer.object("toolSpec"), outer)
	spec := Spec{Tool: chat.Tool{Name: inner.text("name"), Description: inner.text("description")}}
	if strings.TrimSpace(spec.Name) == "" {
		return Spec{}, errors.New(`a tool needs a "name"`)
	}
	schema := schemaOf(inner)
	if schema == nil && schemaOf(outer) != nil {
		return spec, errors.New(`the schema belongs beside the tool's "name"`)
	}
	err := cmp.Or(checkToolKeys(inner, schema != nil), checkToolKeys(outer, schema != nil))
	if err == nil && !r.stored {
		schema, err = standardSchema(schema)
	}
	if schema != nil {
		spec.Parameters = encodeOrdered(schema)
	}
	// The settings are read over the hint, so an explicit read_only wins.
	spec.Settings.ReadOnly = cmp.Or(inner.object("annotations"), outer.object("annotations")).get("readOnlyHint") == true
	return spec, cmp.Or(err, readSettings(inner.get("toolmend"), &spec.Settings), readSettings(outer.get("toolmend"), &spec.Settings))
}

// checkToolKeys lets other formats' extras pass, but not a slip that would
// leave a tool without its schema or settings, and so accept every call.
func checkToolKeys(tool *object, hasSchema bool) error {
	for key, value := range tool.all() {
		meant, near := textfile.Nearest(key, toolKeys)
		switch {
		case slices.Contains(toolKeys, key), slices.Contains(foreignKeys, key):
		case slices.Contains(settingKeys, key):
			return fmt.Errorf(`%q belongs under the tool's "toolmend" key`, key)
		case near && !tool.has(meant):
			return fmt.Errorf("unknown key %q: did you mean %q?", key, meant)
		case !hasSchema && mayHoldSchema(key, value):
			return fmt.Errorf(`unknown key %q: the schema belongs under "parameters"; write "parameters": {} for a tool that has none`, key)
		}
	}
	return nil
}

var schemaWord = regexp.MustCompile(`(?i)schema|param|arg(s|ument)|inputs?$|properties|fields`)

// mayHoldSchema says whether an unknown member could describe a tool's arguments.
func mayHoldSchema(key string, value any) bool {
	if value == nil || strings.HasPrefix(key, "x-") {
		return false
	}
	return schemaWord.MatchString(key) || len(as[*object](value).names()) > 0 ||
		slices.ContainsFunc(as[[]any](value), func(item any) bool { return as[*object](item) != nil })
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
