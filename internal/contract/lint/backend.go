package lint

import (
	"fmt"
	"slices"

	"toolmend/internal/contract"
	"toolmend/internal/text/textfile"
)

// Backend is a kind of model server.
type Backend string

// The backends that lint knows.
const (
	Ollama      Backend = "ollama"
	OpenAI      Backend = "openai"
	LlamaServer Backend = "llama-server"

	// unknownBackend shows schemas whole, and is not known to refuse any.
	unknownBackend Backend = ""
)

// ParseBackend checks a backend's name.
func ParseBackend(name string) (Backend, error) {
	known := []string{string(Ollama), string(OpenAI), string(LlamaServer)}
	if !slices.Contains(known, name) {
		return "", fmt.Errorf("unknown backend %q%s", name, textfile.Suggest(name, known))
	}
	return Backend(name), nil
}

// Tools lints a set as it is seen through a view. A stripped view is Ollama's.
func Tools(set *contract.Set, view contract.View) []Finding {
	backend := unknownBackend
	if view.Stripped {
		backend = Ollama
	}
	return backend.check(set, view)
}

func (b Backend) check(set *contract.Set, view contract.View) []Finding {
	var findings []Finding
	confusable := confusableNames(set.Specs())
	for _, shown := range set.Tools(view.Revealed) {
		c := &checker{tool: set.Lookup(shown.Name), findings: confusable[shown.Name]}
		c.refusals(b, shown)
		c.declaration()
		for _, field := range c.tool.Fields(view) {
			c.hidden(field)
			c.description(field)
			c.slips(field)
			c.values(field)
			if b == Ollama {
				c.rounding(field)
			}
		}
		findings = append(findings, c.findings...)
	}
	return findings
}
