package contract

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"toolmend/internal/chat"
	"toolmend/internal/text/textfile"
)

// Tool is one compiled tool.
type Tool struct {
	Spec
	root  *Node
	rules []rule
	// losses caches templateLosses by View.
	losses sync.Map
}

func compileTool(spec Spec) (*Tool, error) {
	if spec.Name == "" {
		return nil, errors.New(`a tool needs a "name"`)
	}
	document, err := readParameters(&spec)
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	root, err := compileSchema(document, false)
	if err != nil {
		return nil, err
	}
	if !root.Allows("object") {
		return nil, errors.New(`parameters: the type must be "object", since arguments are named`)
	}
	tool := &Tool{Spec: spec, root: root}
	return tool, tool.compileSettings()
}

// readParameters parses a spec's schema, and leaves it there in one spelling.
func readParameters(spec *Spec) (*object, error) {
	if len(spec.Parameters) == 0 || string(spec.Parameters) == "null" {
		spec.Parameters = []byte(`{"type":"object","properties":{}}`)
	}
	value, err := decodeOrdered(spec.Parameters)
	if err != nil {
		return nil, err
	}
	document, ok := value.(*object)
	if !ok {
		return nil, fmt.Errorf("must be a JSON Schema object, not %s", show(value))
	}
	spec.Parameters = encodeOrdered(document)
	return document, nil
}

func (t *Tool) compileSettings() error {
	for _, field := range slices.Sorted(maps.Keys(t.Settings.Normalize)) {
		node, normalizer := t.root.Field(field), t.Settings.Normalize[field]
		switch {
		case node == nil:
			return fmt.Errorf("normalize: %w", t.noField(field))
		case !node.Allows("string") && node.Allows("array"):
			return fmt.Errorf("normalize: %q is an array: write %q for its items", field, field+"[]")
		case !node.Allows("string"):
			return fmt.Errorf("normalize: %q is not a string", field)
		case normalizer.Upper && normalizer.Lower:
			return fmt.Errorf("normalize: %q cannot be both upper and lower", field)
		}
	}
	for i, declared := range t.Settings.Rules {
		compiled, err := t.compileRule(declared)
		if err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
		t.rules = append(t.rules, compiled)
	}
	return nil
}

func (t *Tool) noField(field string) error {
	return fmt.Errorf("the schema has no field %q%s", field, textfile.Suggest(field, t.root.Properties()))
}

// Schema is the root of the tool's parameters.
func (t *Tool) Schema() *Node { return t.root }

// ValidateValue lists every issue of arguments that are already a jsonval tree.
func (t *Tool) ValidateValue(arguments any) []chat.Issue {
	var faults []fault
	if members, ok := arguments.(map[string]any); ok {
		faults = t.root.faults(members)
		faults = append(faults, t.brokenRules(members, faults)...)
	} else {
		faults = []fault{{kind: chat.KindType, keyword: "type", got: got(arguments), want: "expected a JSON object"}}
	}
	if len(faults) == 0 {
		return nil
	}
	return mapped(faults, func(f fault) chat.Issue { return f.issue(t.Name) })
}

// Apply cleans a value: it removes characters, trims, and then changes case.
func (n Normalizer) Apply(value string) string {
	value = strings.Map(func(r rune) rune {
		if strings.ContainsRune(n.Remove, r) {
			return -1
		}
		return r
	}, value)
	if n.Trim {
		value = strings.TrimSpace(value)
	}
	if n.Upper {
		value = strings.ToUpper(value)
	}
	if n.Lower {
		value = strings.ToLower(value)
	}
	return value
}
