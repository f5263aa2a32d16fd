package contract

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// Set is the compiled tools of one conversation. It is safe for concurrent
// use, the slices that it returns are shared and read-only, and nil is empty.
type Set struct {
	specs   []Spec
	names   []string
	written []chat.Tool
	// revealed is built on first use: most sets are never shown that way.
	revealed func() []chat.Tool
	byName   map[string]*Tool
	// byFold holds nil where two names fold alike.
	byFold map[string]*Tool
	hash   string
	hosted []string
}

// Compile checks tools and their settings, and prepares them for validation.
func Compile(specs []Spec) (*Set, error) {
	set := &Set{specs: []Spec{}, byName: map[string]*Tool{}, byFold: map[string]*Tool{}}
	for _, spec := range specs {
		if set.byName[spec.Name] != nil {
			return nil, fmt.Errorf("two tools are named %q", spec.Name)
		}
		tool, err := compileTool(spec)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", spec.Name, err)
		}
		set.add(tool)
	}
	for _, spec := range specs {
		if alternate := spec.Settings.Alternate; alternate == spec.Name || alternate != "" && set.byName[alternate] == nil {
			return nil, fmt.Errorf("tool %q: alternate %q is not another tool of this set", spec.Name, alternate)
		}
	}
	encoded, err := set.MarshalJSON()
	if err != nil {
		return nil, err
	}
	set.hash = jsonval.Hash(encoded)
	set.revealed = sync.OnceValue(func() []chat.Tool {
		return mapped(set.names, func(name string) chat.Tool { return set.byName[name].reveal() })
	})
	return set, nil
}

func (s *Set) add(tool *Tool) {
	s.specs = append(s.specs, tool.Spec)
	s.names = append(s.names, tool.Name)
	s.written = append(s.written, tool.Tool)
	s.byName[tool.Name] = tool
	folded := fold(tool.Name)
	if _, taken := s.byFold[folded]; taken {
		tool = nil
	}
	s.byFold[folded] = tool
}

// MarshalJSON writes the set as a list of Spec.
func (s *Set) MarshalJSON() ([]byte, error) { return json.Marshal(s.Specs()) }

// UnmarshalJSON compiles what MarshalJSON wrote.
func (s *Set) UnmarshalJSON(data []byte) error {
	set, err := parseSet(data, true)
	if err == nil {
		*s = *set
	}
	return err
}

func parseSet(data []byte, stored bool) (*Set, error) {
	r := toolReader{stored: stored}
	if err := r.parse(data); err != nil {
		return nil, err
	}
	set, err := Compile(r.specs)
	if err == nil {
		set.hosted = r.hosted
	}
	return set, err
}

// IsHosted says whether a name is that of a tool which was left out when the set
// was parsed, since its provider defines it. Its calls cannot be judged.
func (s *Set) IsHosted(name string) bool {
	return s != nil && name != "" && slices.Contains(s.hosted, name)
}

// Specs lists the tools as declared.
func (s *Set) Specs() []Spec {
	if s == nil {
		return nil
	}
	return slices.Clip(s.specs)
}

// Names lists the tools' names in declared order.
func (s *Set) Names() []string {
	if s == nil {
		return nil
	}
	return slices.Clip(s.names)
}

// Hash identifies the tools and their settings, whatever their white space.
func (s *Set) Hash() string {
	if s == nil {
		return ""
	}
	return s.hash
}

// Tools is what a model is sent: the tools as written or, revealed, with
// references inlined and constraints spelled out in the descriptions.
func (s *Set) Tools(reveal bool) []chat.Tool {
	switch {
	case len(s.Names()) == 0:
		return nil
	case reveal:
		return s.revealed()
	default:
		return slices.Clip(s.written)
	}
}

// Lookup finds a tool by its exact name, or returns nil.
func (s *Set) Lookup(name string) *Tool {
	if s == nil {
		return nil
	}
	return s.byName[name]
}

// decoratedName captures a name inside the namespace, call index and control
// tokens that chat templates put around it.
var decoratedName = regexp.MustCompile(`(?is)^\s*(?:(?:to=)?(?:functions?|tools?|default_api)[.:/])?(.*?)(?::\d+|\(\))?\s*(?:<\|.*|(?:</?(?:arg_key|arg_value|tool_call)>\s*)+)?$`)

// Resolve finds the one tool that a name means without guessing: only case,
// separators and a template's decorations may differ. Otherwise it is nil.
func (s *Set) Resolve(name string) *Tool {
	if tool := s.Lookup(name); tool != nil || s == nil {
		return tool
	}
	if tool := s.byFold[fold(name)]; tool != nil {
		return tool
	}
	bare := decoratedName.FindStringSubmatch(name)[1]
	if tool := s.byName[bare]; tool != nil {
		return tool
	}
	return s.byFold[fold(bare)]
}

// fold drops case and separators from a name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Validate lists every issue of a call, in the schema's order. A call is
// readable when its name is exact and its arguments are JSON.
func (s *Set) Validate(call chat.Call) (issues []chat.Issue, readable bool) {
	tool := s.Lookup(call.Name)
	if tool == nil {
		return []chat.Issue{s.unknownTool(call.Name)}, false
	}
	if strings.TrimSpace(call.Arguments) == "" {
		return tool.ValidateValue(map[string]any{}), true
	}
	arguments, err := jsonval.Decode(call.Arguments)
	if err != nil {
		message := "arguments: not valid JSON (" + syntaxFault(call.Arguments, err) + "), expected one JSON object"
		return []chat.Issue{{Tool: tool.Name, Kind: chat.KindMalformedJSON, Message: message}}, false
	}
	return tool.ValidateValue(arguments), true
}

func (s *Set) unknownTool(name string) chat.Issue {
	issue := chat.Issue{Tool: chat.UnknownTool, Kind: chat.KindUnknownTool, Message: "there is no tool " + show(name)}
	if meant := s.Resolve(name); meant != nil {
		issue.Tool = meant.Name
		issue.Message += ", write " + meant.Name
	}
	if len(s.Names()) == 0 {
		issue.Message += "; no tools are available"
	} else {
		issue.Message += "; the tools are: " + oneLine(strings.Join(s.names, ", "))
	}
	return issue
}
