package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// maxToolSets bounds the changed tool sets that are opened to name their tools.
const maxToolSets = 50

// Change is one thing, other than chance, that could have moved the rates.
type Change struct {
	// What is model, digest, quantization, template, server, options, policy,
	// schema, cases, repeats, seed, tool_endpoint, replies or version.
	What string `json:"what"`
	// Of names the model, policy or tool, if the change concerns one.
	Of string `json:"of,omitempty"`
	// Detail says how it changed.
	Detail string `json:"detail"`
}

type changeList []Change

func (l *changeList) note(what, of, from, to string) {
	if from != to {
		*l = append(*l, Change{what, of, cmp.Or(from, "none") + " → " + cmp.Or(to, "none")})
	}
}

func (l *changeList) noteHash(what, of, from, to string) {
	const shown = 12
	from, to = strings.TrimPrefix(from, "sha256:"), strings.TrimPrefix(to, "sha256:")
	if min(len(from), len(to)) > shown && from[:shown] != to[:shown] {
		from, to = from[:shown], to[:shown]
	}
	l.note(what, of, from, to)
}

// noteSettings names each key that differs between two structs, as JSON has it.
func (l *changeList) noteSettings(what, of string, from, to any) {
	settings := func(value any) map[string]any {
		encoded, _ := json.Marshal(value) // Both were read from JSON.
		object, _ := jsonval.Object(string(encoded))
		return object
	}
	show := func(value any) string {
		if value == nil {
			return "unset"
		}
		return jsonval.Encode(value)
	}
	var details []string
	eachKey(settings(from), settings(to), func(key string, before, after any) {
		if show(before) != show(after) {
			details = append(details, key+" "+show(before)+" → "+show(after))
		}
	})
	if slices.Sort(details); len(details) > 0 {
		*l = append(*l, Change{what, of, strings.Join(details, ", ")})
	}
}

func (l *changeList) noteModel(from, to chat.ModelConfig) {
	server := func(m chat.ModelConfig) string { return strings.TrimSpace(m.Server + " " + m.ServerVersion) }
	options := func(m chat.ModelConfig) any { return chat.ModelConfig{Retries: m.Retries} }
	l.note("model", "", from.Name, to.Name)
	l.noteHash("digest", to.Name, from.Digest, to.Digest)
	l.note("quantization", to.Name, from.Quantization, to.Quantization)
	l.noteHash("template", to.Name, from.TemplateHash, to.TemplateHash)
	l.note("server", to.Name, server(from), server(to))
	l.noteSettings("options", to.Name, from.Options, to.Options)
	l.noteSettings("options", to.Name, options(from), options(to))
}

// counterpart finds the baseline's model that a new one is paired with.
func counterpart(base, next record.Run, name string) (chat.ModelConfig, bool) {
	if len(base.Models) == 1 && len(next.Models) == 1 {
		return base.Models[0], true
	}
	return modelNamed(base.Models, name)
}

func modelNamed(models []chat.ModelConfig, name string) (chat.ModelConfig, bool) {
	if i := slices.IndexFunc(models, func(m chat.ModelConfig) bool { return m.Name == name }); i >= 0 {
		return models[i], true
	}
	return chat.ModelConfig{}, false
}

func policyNamed(policies []config.Policy, name string) (config.Policy, bool) {
	if i := slices.IndexFunc(policies, func(p config.Policy) bool { return p.Name == name }); i >= 0 {
		return policies[i], true
	}
	return config.Policy{}, false
}

func setupChanges(base, next record.Run) changeList {
	changes := changeList{}
	for _, model := range next.Models {
		if old, found := counterpart(base, next, model.Name); found {
			changes.noteModel(old, model)
		}
	}
	for _, helper := range next.Helpers {
		_, tested := modelNamed(next.Models, helper.Name)
		if old, found := modelNamed(base.Helpers, helper.Name); found && !tested {
			changes.noteModel(old, helper)
		}
	}
	for _, policy := range next.Policies {
		if old, found := policyNamed(base.Policies, policy.Name); found {
			changes.noteSettings("policy", policy.Name, old, policy)
		}
	}
	replies := map[bool]string{true: "live", false: "recorded"}
	changes.note("repeats", "", strconv.Itoa(base.Repeat), strconv.Itoa(next.Repeat))
	changes.note("seed", "", strconv.Itoa(base.Seed), strconv.Itoa(next.Seed))
	changes.note("tool_endpoint", "", base.ToolEndpoint, next.ToolEndpoint)
	changes.note("replies", "", replies[base.ReplayOf == ""], replies[next.ReplayOf == ""])
	changes.note("version", "toolmend", base.Version, next.Version)
	return changes
}

// caseChanges gathers how the cases of two runs differ, over all arms.
type caseChanges struct {
	added, removed, edited map[CaseID]bool
	// retooled has one case for each pair of tool sets that differ.
	retooled map[[2]string]CaseID
}

func newCaseChanges() caseChanges {
	return caseChanges{map[CaseID]bool{}, map[CaseID]bool{}, map[CaseID]bool{}, map[[2]string]CaseID{}}
}

func (c caseChanges) observe(pair casePair, arms armPair) {
	switch {
	case arms.base == nil:
		c.added[pair.CaseID] = true
	case arms.next == nil:
		c.removed[pair.CaseID] = true
	default:
		if pair.base.CaseHash != pair.next.CaseHash {
			c.edited[pair.CaseID] = true
		}
		if pair.base.ToolsHash != pair.next.ToolsHash {
			c.retooled[[2]string{pair.base.ToolsHash, pair.next.ToolsHash}] = pair.CaseID
		}
	}
}

func sortedCases(set map[CaseID]bool) []CaseID {
	return append([]CaseID{}, slices.SortedFunc(maps.Keys(set), CaseID.compare)...)
}

// schemaChanges names the tools that differ in the cases that both runs have.
func (c caseChanges) schemaChanges(ctx context.Context, base, next Side) ([]Change, error) {
	examples := slices.SortedFunc(maps.Values(c.retooled), CaseID.compare)
	tools := map[string]string{}
	for _, id := range examples[:min(maxToolSets, len(examples))] {
		before, err := base.specs(ctx, id)
		if err != nil {
			return nil, err
		}
		after, err := next.specs(ctx, id)
		if err != nil {
			return nil, err
		}
		eachKey(before, after, func(tool string, before, after []byte) {
			switch {
			case before == nil:
				tools[tool] = "added"
			case after == nil:
				tools[tool] = "removed"
			case !bytes.Equal(before, after):
				tools[tool] = "edited"
			}
		})
	}
	var changes []Change
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		changes = append(changes, Change{"schema", tool, tools[tool]})
	}
	if len(examples) > maxToolSets || len(examples) > 0 && len(tools) == 0 {
		changes = append(changes, Change{What: "schema", Detail: fmt.Sprintf("tool sets that differ: %d", len(examples))})
	}
	return changes, nil
}

func (s Side) specs(ctx context.Context, id CaseID) (map[string][]byte, error) {
	c, err := s.Store.Case(ctx, s.Run.ID, id.Suite, id.Case)
	if err != nil {
		return nil, err
	}
	specs := map[string][]byte{}
	for _, spec := range c.Tools.Specs() {
		if specs[spec.Name], err = json.Marshal(spec); err != nil {
			return nil, err
		}
	}
	return specs, nil
}
