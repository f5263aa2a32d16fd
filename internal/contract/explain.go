package contract

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kaptinlin/jsonschema"

	"toolmend/internal/chat"
)

// assertions are the keywords whose failure concerns the value itself.
var assertions = map[string]chat.Kind{
	"enum": chat.KindEnum, "const": chat.KindEnum, "format": chat.KindFormat,
	"minimum": chat.KindRange, "exclusiveMinimum": chat.KindRange, "multipleOf": chat.KindRange,
	"maximum": chat.KindRange, "exclusiveMaximum": chat.KindRange,
	"minLength": chat.KindLength, "maxLength": chat.KindLength, "minItems": chat.KindLength,
	"maxItems": chat.KindLength, "minProperties": chat.KindLength, "maxProperties": chat.KindLength,
	"uniqueItems": chat.KindOther, "minContains": chat.KindOther, "maxContains": chat.KindOther,
	"not": chat.KindOther,
}

// explain turns the library's result for a value into faults. A failed result
// always gives at least one. The library's own lists will not do: they lose
// paths, and name the failed branches of a union that passed.
func explain(result *jsonschema.EvaluationResult, value any, at path) []fault {
	if result.Valid {
		return nil
	}
	var faults []fault
	n, own := nodeOf(result), 1
	switch {
	case n.never:
		faults = []fault{n.refusal(value, at)}
	case result.Errors["type"] != nil:
		faults = []fault{n.wrongType(value, at)}
	default:
		faults = slices.Concat(n.failedAssertions(result, value, at), n.missing(value, at), n.extraMembers(result, value, at))
		own = len(faults)
		faults = append(faults, n.explainSubschemas(result, value, at)...)
	}
	if len(faults) == 0 {
		faults = []fault{{at: at, kind: chat.KindOther, got: got(value), want: n.expected()}}
	}
	n.applyErrorMessage(faults, own, at)
	return faults
}

// refusal is the fault of a value where the schema allows none.
func (n *Node) refusal(value any, at path) fault {
	f := fault{at: at, kind: chat.KindOther, keyword: "not", got: got(value), want: "no value is allowed here, remove it"}
	if n.keywords.has("enum") {
		f.kind, f.keyword = chat.KindEnum, "enum"
	}
	return f
}

func (n *Node) wrongType(value any, at path) fault {
	f := fault{at: at, kind: chat.KindType, keyword: "type", got: got(value), want: n.expected()}
	if text, ok := value.(string); ok {
		f.got = "got the string " + show(text)
		if n.acceptsUnquoted(text) {
			f.want += ", without quotes"
		}
	}
	return f
}

func (n *Node) failedAssertions(result *jsonschema.EvaluationResult, value any, at path) []fault {
	var faults []fault
	for _, keyword := range slices.Sorted(maps.Keys(result.Errors)) {
		kind, ok := assertions[keyword]
		if !ok {
			continue
		}
		f := fault{at: at, kind: kind, keyword: keyword, got: got(value)}
		switch keyword {
		case "format":
			if format := formatCheck(n.keywords.text("format")); format == nil || format(value) {
				f.kind, f.keyword = chat.KindPattern, "pattern"
			}
		case "minLength", "maxLength":
			f.got += " (" + plural(strconv.Itoa(utf8.RuneCountInString(as[string](value))), "character") + ")"
		case "minItems", "maxItems":
			f.got = "got " + plural(strconv.Itoa(len(as[[]any](value))), "item")
		case "minContains", "maxContains":
			f.keyword = "contains"
		}
		f.want = "expected " + n.constraint(f.keyword)
		faults = append(faults, f)
	}
	return faults
}

// missing reads the object itself, since the library joins the names into one string.
func (n *Node) missing(value any, at path) []fault {
	members, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	var faults []fault
	require := func(names []string, keyword, state string) {
		for _, name := range names {
			if _, sent := members[name]; !sent {
				faults = append(faults, fault{at: at.with(name), kind: chat.KindMissing, keyword: keyword, got: state, want: n.Property(name).expected()})
			}
		}
	}
	require(n.check.Required, "required", "required but missing")
	for _, trigger := range n.keywords.object("dependentRequired").names() {
		if _, sent := members[trigger]; sent {
			require(n.check.DependentRequired[trigger], "dependentRequired", "required with "+trigger+" but missing")
		}
	}
	return faults
}

// extraMembers finds the members and items that the node has no place for.
func (n *Node) extraMembers(result *jsonschema.EvaluationResult, value any, at path) []fault {
	var faults []fault
	for _, detail := range result.Details {
		keyword, step := splitDetail(detail)
		_, sent := as[map[string]any](value)[step]
		switch {
		case detail.Valid || !sent:
		case keyword == "propertyNames":
			want := "expected a name that is " + describe(n.child(keyword).outline())
			faults = append(faults, fault{at: at.with(step), kind: chat.KindUnknownField, keyword: keyword, got: "unknown field", want: want})
		case refusesMember(keyword, detail) && !n.failedElsewhere(result, keyword, step):
			faults = append(faults, n.unknownField(as[map[string]any](value), step, keyword, at))
		}
	}
	items, places := as[[]any](value), len(n.children("prefixItems"))
	for _, keyword := range []string{"items", "unevaluatedItems"} {
		if result.Errors[keyword] != nil && n.child(keyword).never {
			faults = append(faults, fault{
				at: at, kind: chat.KindLength, keyword: keyword, got: "got " + plural(strconv.Itoa(len(items)), "item"),
				want: "expected at most " + plural(strconv.Itoa(places), "item"),
			})
		}
	}
	return faults
}

// refusesMember says whether a detail's schema forbids the member itself, and not just its value.
func refusesMember(keyword string, detail *jsonschema.EvaluationResult) bool {
	return keyword == "properties" && nodeOf(detail).source == false ||
		(keyword == "additionalProperties" || keyword == "unevaluatedProperties") && nodeOf(detail).never
}

// failedElsewhere spots a declared member that counts as unevaluated only
// because the subschema that declares it has failed.
func (n *Node) failedElsewhere(result *jsonschema.EvaluationResult, keyword, name string) bool {
	return keyword == "unevaluatedProperties" && n.Property(name) != nil &&
		cmp.Or(result.Errors["$ref"], result.Errors["$dynamicRef"], result.Errors["allOf"], result.Errors["anyOf"], result.Errors["oneOf"]) != nil
}

func (n *Node) unknownField(members map[string]any, name, keyword string, at path) fault {
	f := fault{at: at.with(name), kind: chat.KindUnknownField, keyword: keyword, got: "unknown field", want: "remove it"}
	var unsent []string
	folded := fold(name)
	for _, declared := range n.Properties() {
		if _, sent := members[declared]; sent || n.Property(declared).never {
			continue
		}
		if fold(declared) == folded {
			f.want = "rename it to " + declared
			return f
		}
		unsent = append(unsent, declared)
	}
	if len(unsent) > 0 {
		f.want += " or use one of: " + listed(unsent)
	}
	return f
}

// splitDetail says which keyword a detail comes from, and for which key or index.
func splitDetail(detail *jsonschema.EvaluationResult) (keyword, step string) {
	keyword, step, _ = strings.Cut(strings.TrimPrefix(detail.EvaluationPath, "/"), "/")
	if keyword == "unevaluatedProperties" {
		step = strings.TrimPrefix(detail.InstanceLocation, "/")
	}
	return keyword, step
}

func (n *Node) explainSubschemas(result *jsonschema.EvaluationResult, value any, at path) []fault {
	var faults []fault
	for _, detail := range result.Details {
		if detail.Valid {
			continue
		}
		switch keyword, step := splitDetail(detail); keyword {
		// The details of references and of "else" have no keyword.
		case "", "allOf", "then", "dependentSchemas":
			faults = append(faults, explain(detail, value, at)...)
		case "prefixItems", "items", "unevaluatedItems":
			if index, _ := strconv.Atoi(step); !nodeOf(detail).never || keyword == "prefixItems" {
				faults = append(faults, explain(detail, as[[]any](value)[index], at.with(index))...)
			}
		case "properties", "patternProperties", "additionalProperties", "unevaluatedProperties":
			if member, sent := as[map[string]any](value)[step]; sent && !refusesMember(keyword, detail) {
				inner := explain(detail, member, at.with(step))
				if member == nil && !inner[0].authored && !n.Required(step) {
					inner[0].want += ", or leave the field out"
				}
				faults = append(faults, inner...)
			}
		}
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if result.Errors[keyword] != nil {
			faults = append(faults, n.explainUnion(keyword, result, value, at)...)
		}
	}
	return faults
}
