package contract

import (
	"slices"
	"strings"

	"github.com/kaptinlin/jsonschema"

	"toolmend/internal/chat"
)

// branch is one failed alternative of a union.
type branch struct {
	node   *Node
	faults []fault
}

// explainUnion reports the faults of the branch that the model meant. The
// others' complaints, such as "should be null", would only mislead it.
func (n *Node) explainUnion(keyword string, result *jsonschema.EvaluationResult, value any, at path) []fault {
	var candidates []branch
	var mistyped []fault
	for _, detail := range result.Details {
		if from, _ := splitDetail(detail); from != keyword {
			continue
		}
		if detail.Valid {
			want := "it fits several alternatives, expected exactly one: " + describeAll(n.children(keyword))
			return []fault{{at: at, kind: chat.KindOther, keyword: keyword, got: got(value), want: want}}
		}
		node, faults := nodeOf(detail), explain(detail, value, at)
		if i := slices.IndexFunc(faults, func(f fault) bool { return f.kind == chat.KindType && len(f.at) == len(at) }); i >= 0 {
			mistyped = append(mistyped, faults[i])
		} else if !node.never {
			candidates = append(candidates, branch{node, faults})
		}
	}
	members, isObject := value.(map[string]any)
	switch {
	case len(candidates) == 0:
		if i := slices.IndexFunc(mistyped, func(f fault) bool { return f.authored }); i >= 0 {
			return mistyped[i : i+1]
		}
		return []fault{n.wrongType(value, at)}
	case len(candidates) == 1:
		return candidates[0].faults
	case isObject:
		return intendedBranchFaults(candidates, members, at)
	}
	best := slices.MinFunc(candidates, func(a, b branch) int { return len(a.faults) - len(b.faults) })
	if f := best.faults[0]; len(f.at) == len(at) && !f.authored {
		f.want = n.expected()
		return []fault{f}
	}
	return best.faults
}

func describeAll(nodes []*Node) string {
	return strings.Join(distinct(mapped(nodes, func(n *Node) string { return describe(n.outline()) })), ", or ")
}

// intendedBranchFaults picks by the discriminating member, or else by the most members
// recognised and then the fewest faults.
func intendedBranchFaults(candidates []branch, members map[string]any, at path) []fault {
	if tag := discriminator(candidates); tag != "" {
		tags := mapped(candidates, func(b branch) *Node { return b.node.Property(tag) })
		value, sent := members[tag]
		tagged := slices.DeleteFunc(slices.Clone(candidates), func(b branch) bool {
			if !sent {
				return b.node.Required(tag)
			}
			return !containsValue(b.node.Property(tag).Enum(), value)
		})
		if len(tagged) == 0 {
			return []fault{wrongTag(combine("anyOf")(tags), value, sent, at.with(tag))}
		}
		candidates = tagged
	}
	recognised := func(b branch) (count int) {
		for _, name := range b.node.Properties() {
			if _, sent := members[name]; sent {
				count++
			}
		}
		return count
	}
	compare := func(a, b branch) int {
		if difference := recognised(b) - recognised(a); difference != 0 {
			return difference
		}
		return len(a.faults) - len(b.faults)
	}
	slices.SortStableFunc(candidates, compare)
	best := candidates[0]
	for _, other := range candidates[1:] {
		if compare(best, other) == 0 && best.lacksOne() && other.lacksOne() && !slices.Equal(best.faults[0].at, other.faults[0].at) {
			best.faults[0].want += ", or send " + other.faults[0].at.String() + " instead"
		}
	}
	return best.faults
}

func (b branch) lacksOne() bool {
	return len(b.faults) == 1 && b.faults[0].kind == chat.KindMissing && !b.faults[0].authored
}

// discriminator is a member that every branch fixes, and not all alike.
func discriminator(candidates []branch) string {
	for _, name := range candidates[0].node.Properties() {
		values := mapped(candidates, func(b branch) []any { return b.node.Property(name).Enum() })
		fixed := !slices.ContainsFunc(values, func(enum []any) bool { return enum == nil })
		if fixed && slices.ContainsFunc(values, func(enum []any) bool { return !containsValue(enum, values[0][0]) }) {
			return name
		}
	}
	return ""
}

func wrongTag(tags *Node, value any, sent bool, at path) fault {
	want := "expected " + choices(tags.Enum())
	switch {
	case !sent:
		return fault{at: at, kind: chat.KindMissing, keyword: "required", got: "required but missing", want: want}
	case !tags.Allows(typeOf(value)):
		return fault{at: at, kind: chat.KindType, keyword: "type", got: got(value), want: want}
	default:
		return fault{at: at, kind: chat.KindEnum, keyword: "enum", got: got(value), want: want}
	}
}
