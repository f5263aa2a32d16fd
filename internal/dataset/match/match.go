// Package match compares a call's arguments with the expected ones. Expected
// values are JSON in which a matcher, such as {"$any": [1, 2]}, can stand for
// any value. docs/suites.md lists the matchers.
package match

import (
	"maps"
	"slices"
	"strings"
	"time"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// Arguments is one call's arguments, ready to be compared.
type Arguments struct {
	// Sent is what the model wrote, and Filled the same with defaults applied.
	Sent, Filled map[string]any
	// Schema is the tool's. Nil declares nothing.
	Schema *contract.Node
	// Zone reads date-times that carry no offset. Without one they compare
	// only with each other.
	Zone *time.Location
	// AllowUnlisted frees the arguments that an expectation does not list,
	// except in an object with "$only": true.
	AllowUnlisted bool
}

// Kind says how a value differs from the expected one.
type Kind int

// The kinds of difference.
const (
	WrongValue Kind = iota
	Missing
	Extra
)

// Difference is one place where arguments do not meet an expectation.
type Difference struct {
	jsonval.Place
	Kind Kind
	// Expected may hold matchers. It is unset for Extra, and Actual for Missing.
	Expected, Actual any
}

// Comparison is the result of Compare.
type Comparison struct {
	Differences []Difference
	// Fields has each field that was judged, and whether it was right. A field
	// is wrong if anything within it is, in any item of a list.
	Fields map[string]bool
}

// Compare grades the arguments. An optional one that want does not list is
// Extra, unless it equals its default or is free text. "$only": false in an
// object allows any unlisted member, and "$only": true none.
func (a Arguments) Compare(want map[string]any) Comparison {
	c := comparer{zone: a.Zone, allowUnlisted: a.AllowUnlisted}
	if literal, ok := want[LiteralKey].(map[string]any); ok {
		c.literal, want = true, literal
	}
	return c.object(want, actualValue{sent: a.Sent, filled: a.Filled, wasSent: true, exists: true, schema: schemaPosition{node: a.Schema}})
}

// Matches reports whether the arguments that want lists are met, as for a fixture's "when".
func (a Arguments) Matches(want map[string]any) bool {
	a.AllowUnlisted = true
	return a.Compare(want).ok()
}

// actualValue is one place in the sent arguments, the filled ones and the schema.
type actualValue struct {
	place           jsonval.Place
	schema          schemaPosition
	sent, filled    any
	wasSent, exists bool
}

func (v actualValue) member(key string) actualValue {
	child := actualValue{place: v.place.Key(key), schema: v.schema.member(key)}
	sent, _ := v.sent.(map[string]any)
	filled, _ := v.filled.(map[string]any)
	child.sent, child.wasSent = sent[key]
	child.filled, child.exists = filled[key]
	return child
}

// items is nil for a value that is not a list.
func (v actualValue) items() []actualValue {
	filled, isList := v.filled.([]any)
	if !isList {
		return nil
	}
	sent, _ := v.sent.([]any)
	items := make([]actualValue, len(filled))
	for i, item := range filled {
		items[i] = actualValue{place: v.place.Index(i), schema: v.schema.item(i), filled: item, exists: true}
		if i < len(sent) {
			items[i].sent, items[i].wasSent = sent[i], true
		}
	}
	return items
}

// comparer holds the settings that an expected value passes on to those within it.
type comparer struct {
	zone                          *time.Location
	loose, allowUnlisted, literal bool
}

func (c Comparison) ok() bool { return len(c.Differences) == 0 }

// markField records a field's result. Once it is wrong, it stays wrong.
func (c *Comparison) markField(field string, right bool) {
	if c.Fields == nil {
		c.Fields = map[string]bool{}
	}
	if wasRight, judged := c.Fields[field]; !judged || wasRight {
		c.Fields[field] = right
	}
}

func (c *Comparison) add(part Comparison) {
	c.Differences = append(c.Differences, part.Differences...)
	for field, right := range part.Fields {
		c.markField(field, right)
	}
}

// compareWhole is the result for a value whose parts are not compared one by one.
func compareWhole(right bool, want any, got actualValue) Comparison {
	switch {
	case right:
		return Comparison{}
	case !got.wasSent:
		return Comparison{Differences: []Difference{{Place: got.place, Kind: Missing, Expected: want}}}
	default:
		return Comparison{Differences: []Difference{{Place: got.place, Kind: WrongValue, Expected: want, Actual: got.sent}}}
	}
}

func (c comparer) value(want any, got actualValue) Comparison {
	if m, ok := got.schema.matcher(want); ok && !c.literal {
		return c.matcher(m, got)
	}
	switch want := want.(type) {
	case map[string]any:
		if _, isObject := got.filled.(map[string]any); isObject {
			return c.object(want, got)
		}
		return compareWhole(false, want, got)
	case []any:
		return c.list(want, got)
	case string:
		text, isText := got.filled.(string)
		return compareWhole(isText && c.sameText(want, text), want, got)
	default:
		return compareWhole(got.exists && jsonval.Equal(want, got.filled), want, got)
	}
}

func (c comparer) object(want map[string]any, got actualValue) Comparison {
	only := c.literal || want[OnlyKey] == true
	c.allowUnlisted = c.allowUnlisted || want[OnlyKey] == false
	var result Comparison
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !c.literal && (key == OnlyKey || isAnything(want[key])) {
			continue
		}
		member := got.member(key)
		part := c.value(want[key], member)
		result.add(part)
		result.markField(member.place.Field, part.ok())
	}
	sent, _ := got.sent.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		if _, listed := want[key]; listed && (key != OnlyKey || c.literal) || c.allowUnlisted && !only {
			continue
		}
		member := got.member(key)
		if !only && (isFreeText(member.schema.node, member.sent) || isRequired(got.schema.node, sent, key)) {
			continue
		}
		right := !only && isDefault(member.schema.node, member.sent)
		if result.markField(member.place.Field, right); !right {
			result.Differences = append(result.Differences, Difference{Place: member.place, Kind: Extra, Actual: member.sent})
		}
	}
	return result
}

// list reports a wrong member of an object in the list at that member's place. Any
// other difference makes the whole list wrong.
func (c comparer) list(want []any, got actualValue) Comparison {
	items := got.items()
	if items == nil || len(items) != len(want) {
		return compareWhole(false, want, got)
	}
	var result Comparison
	for i, item := range items {
		part := c.value(want[i], item)
		if !part.isWithin(item.place) {
			return compareWhole(false, want, got)
		}
		result.add(part)
	}
	return result
}

// isWithin reports whether every difference lies below a place, and none at it.
func (c Comparison) isWithin(place jsonval.Place) bool {
	return !slices.ContainsFunc(c.Differences, func(d Difference) bool { return !strings.HasPrefix(d.Pointer, place.Pointer+"/") })
}
