package gate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// Change is one thing, other than chance, that could have moved the rates.
type Change struct {
	// What is model, digest, quantization, template, server, options, policy, wording,
	// system_prompt, schema, cases, grading, repeats, seed, tool_endpoint, replies or version.
	What string `json:"what"`
	// Of names the model, policy or tool, if the change concerns one.
	Of string `json:"of,omitempty"`
	// Detail says how it changed.
	Detail string `json:"detail"`
	// Before and After are the texts of an edited system prompt, tool or case.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

type changeList []Change

func (l *changeList) note(what, of, from, to string) {
	if from != to {
		*l = append(*l, Change{What: what, Of: of, Detail: cmp.Or(from, "none") + " → " + cmp.Or(to, "none")})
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
		object, _ := jsonval.Object(jsonval.Encode(value))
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
		*l = append(*l, Change{What: what, Of: of, Detail: strings.Join(details, ", ")})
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
	l.note("adaptations", to.Name, from.Adaptations, to.Adaptations)
	l.noteSettings("options", to.Name, from.Options, to.Options)
	l.noteSettings("options", to.Name, options(from), options(to))
}

// counterpart finds the baseline's model that a new one is paired with.
func counterpart(base, next record.Run, name string) (chat.ModelConfig, bool) {
	if len(base.Models) == 1 && len(next.Models) == 1 {
		return base.Models[0], true
	}
	return record.ModelNamed(base.Models, name)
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
		_, tested := record.ModelNamed(next.Models, helper.Name)
		if old, found := record.ModelNamed(base.Helpers, helper.Name); found && !tested {
			changes.noteModel(old, helper)
		}
	}
	for _, policy := range next.Policies {
		if old, found := policyNamed(base.Policies, policy.Name); found {
			changes.noteSettings("policy", policy.Name, old, policy)
		}
	}
	changes.noteHash("wording", "the loop", cmp.Or(base.Wording, "not recorded"), cmp.Or(next.Wording, "not recorded"))
	replies := map[bool]string{true: "live", false: "recorded"}
	changes.note("repeats", "", strconv.Itoa(base.Repeat), strconv.Itoa(next.Repeat))
	changes.note("seed", "", strconv.Itoa(base.Seed), strconv.Itoa(next.Seed))
	changes.note("tool_endpoint", "", base.ToolEndpoint, next.ToolEndpoint)
	changes.note("replies", "", replies[base.PlaybackOf == ""], replies[next.PlaybackOf == ""])
	changes.note("version", "toolmend", base.Version, next.Version)
	return changes
}

// eachKey visits the keys of either map once. A value that is not there is zero.
func eachKey[V any](base, next map[string]V, visit func(key string, base, next V)) {
	for key, value := range base {
		visit(key, value, next[key])
	}
	for key, value := range next {
		if before, shared := base[key]; !shared {
			visit(key, before, value)
		}
	}
}
