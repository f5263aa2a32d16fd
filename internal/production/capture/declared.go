package capture

import (
	"log/slog"
	"reflect"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// DeclaredTools are the tools of the user's own files. A request carries only
// schemas, so it gets their rules, normalisers and other settings from here.
// It is safe for concurrent use, and nil declares nothing.
type DeclaredTools struct {
	files []*contract.Set
	log   *slog.Logger
	// applied holds results by the hash of the request's tools.
	applied *lru.Cache[string, *contract.Set]
}

// DeclareTools takes sets of tools, any of which may be nil. Of two tools with one name, the first counts.
func DeclareTools(log *slog.Logger, files ...*contract.Set) *DeclaredTools {
	applied, _ := lru.New[string, *contract.Set](256) // It fails only for a size below 1.
	return &DeclaredTools{files: files, log: log, applied: applied}
}

// Apply gives a request's tools the settings of the declared tools of the same names.
func (d *DeclaredTools) Apply(requested *contract.Set) *contract.Set {
	if d == nil || !slices.ContainsFunc(requested.Names(), func(name string) bool { return d.lookup(name) != nil }) {
		return requested
	}
	if tools, ok := d.applied.Get(requested.Hash()); ok {
		return tools
	}
	specs := slices.Clone(requested.Specs())
	for i, spec := range specs {
		if declared := d.lookup(spec.Name); declared != nil {
			specs[i] = d.merge(spec, declared.Spec)
		}
		// The client runs the tools, so no other one can stand in.
		specs[i].Settings.Alternate = ""
	}
	tools, _ := contract.Compile(specs) // Each tool has compiled on its own.
	d.applied.Add(requested.Hash(), tools)
	return tools
}

func (d *DeclaredTools) lookup(name string) *contract.Tool {
	for _, file := range d.files {
		if tool := file.Lookup(name); tool != nil {
			return tool
		}
	}
	return nil
}

func (d *DeclaredTools) merge(requested, declared contract.Spec) contract.Spec {
	merged := requested
	if !reflect.ValueOf(declared.Settings).IsZero() {
		merged.Settings = declared.Settings
		merged.Settings.Rules = slices.Concat(declared.Settings.Rules, slices.DeleteFunc(slices.Clone(requested.Settings.Rules),
			func(rule contract.Rule) bool { return slices.Contains(declared.Settings.Rules, rule) }))
		merged.Settings.ReadOnly = declared.Settings.ReadOnly || requested.Settings.ReadOnly
	}
	merged.Settings.Alternate = ""
	sent, _ := jsonval.Decode(string(requested.Parameters))
	written, _ := jsonval.Decode(string(declared.Parameters))
	if onlyLacksKeywords(sent, written) {
		merged.Parameters = declared.Parameters
	}
	if _, err := contract.Compile([]contract.Spec{merged}); err != nil {
		// Leaving a rule out would let through the calls that it is there to stop.
		d.log.Warn("a tool's settings do not fit the schema in the request, so its declared schema is used", "cause", err)
		merged.Parameters, merged.Settings = declared.Parameters, declared.Settings
	}
	return merged
}

// onlyLacksKeywords reports whether a schema is the declared one with keywords
// left out, as Ollama's clients leave out maximum, pattern and format.
func onlyLacksKeywords(sent, declared any) bool {
	keywords, isSchema := sent.(map[string]any)
	all, _ := declared.(map[string]any)
	if !isSchema {
		return sent == nil || jsonval.Equal(sent, declared)
	}
	for keyword, value := range keywords {
		fields, _ := value.(map[string]any)
		declaredFields, _ := all[keyword].(map[string]any)
		if keyword != "description" && (!onlyLacksKeywords(value, all[keyword]) || keyword == "properties" && len(fields) != len(declaredFields)) {
			return false
		}
	}
	return all != nil
}
