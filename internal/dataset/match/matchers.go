package match

import (
	"regexp"
	"slices"
	"strings"
)

const (
	anyKey       = "$any"
	optionalKey  = "$optional"
	looseKey     = "$loose"
	containsKey  = "$contains"
	regexKey     = "$regex"
	betweenKey   = "$between"
	unorderedKey = "$unordered"
)

// LiteralKey holds a value in which no key is a matcher.
const LiteralKey = "$literal"

// OnlyKey says whether an expected object allows members that it does not list.
const OnlyKey = "$only"

var (
	// reservedKeys always make an object a matcher.
	reservedKeys = []string{anyKey, optionalKey, looseKey, LiteralKey}
	// operatorKeys do so unless the tool takes them as data: query languages have them too.
	operatorKeys = []string{containsKey, regexKey, betweenKey, unorderedKey}
	matcherKeys  = slices.Concat(reservedKeys, operatorKeys)
)

// matcher is an object of matcher keys. A value must meet all of them.
type matcher map[string]any

func (m matcher) has(key string) bool {
	_, ok := m[key]
	return ok
}

// matcher reports whether an expected value at this position is a matcher.
func (p schemaPosition) matcher(value any) (matcher, bool) {
	object, _ := value.(map[string]any)
	m := matcher(object)
	return m, slices.ContainsFunc(reservedKeys, m.has) ||
		slices.ContainsFunc(operatorKeys, func(key string) bool { return m.has(key) && !p.isToolsOwnKey(key) })
}

// Anything is the expected value that any value meets, and leaving the field out too.
func Anything() map[string]any { return map[string]any{optionalKey: true} }

func isAnything(want any) bool {
	object, _ := want.(map[string]any)
	return len(object) == 1 && object[optionalKey] == true
}

func (c comparer) matcher(m matcher, got actualValue) Comparison {
	if m[optionalKey] == true && !got.wasSent {
		return Comparison{}
	}
	c.loose = c.loose || m[looseKey] == true
	if !c.meetsOperators(m, got) {
		return compareWhole(false, map[string]any(m), got)
	}
	var result Comparison
	if alternatives, ok := m[anyKey].([]any); ok {
		result = c.nearest(alternatives, m, got)
	} else if !got.exists {
		return compareWhole(false, map[string]any(m), got)
	}
	if literal, ok := m[LiteralKey]; ok {
		exact := c
		exact.literal = true
		result.add(exact.nearest([]any{literal}, m, got))
	}
	return result
}

// nearest compares with the alternative that differs least, so that one wrong
// member of an object is named as such.
func (c comparer) nearest(alternatives []any, m matcher, got actualValue) Comparison {
	best := compareWhole(false, map[string]any(m), got)
	found := false
	for _, alternative := range alternatives {
		result := c.value(alternative, got)
		if result.ok() {
			return result
		}
		if result.isWithin(got.place) && (!found || len(result.Differences) < len(best.Differences)) {
			best, found = result, true
		}
	}
	return best
}

// meetsOperators is false for a malformed operator, which a stored case may hold.
func (c comparer) meetsOperators(m matcher, got actualValue) bool {
	return (!m.has(containsKey) || c.contains(m[containsKey], got)) &&
		(!m.has(regexKey) || matchesRegex(m[regexKey], got.filled)) &&
		(!m.has(betweenKey) || c.between(m[betweenKey], got.filled)) &&
		(!m.has(unorderedKey) || c.unordered(m[unorderedKey], got))
}

// listOf takes a single value as a list of one.
func listOf(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// contains looks for each wanted part in a text, or among a list's items.
func (c comparer) contains(parts any, got actualValue) bool {
	text, isText := got.filled.(string)
	if !isText {
		return c.hasItems(listOf(parts), got.items())
	}
	return !slices.ContainsFunc(listOf(parts), func(part any) bool {
		wanted, isText := part.(string)
		return !isText || !strings.Contains(c.normalize(text), c.normalize(wanted))
	})
}

func (c comparer) unordered(want any, got actualValue) bool {
	wanted, isList := want.([]any)
	items := got.items()
	return isList && items != nil && len(items) == len(wanted) && c.hasItems(wanted, items)
}

// hasItems reports whether each wanted value is met by an item of its own.
func (c comparer) hasItems(wanted []any, items []actualValue) bool {
	pairs := NewPairing(len(wanted), len(items), func(want, item int) bool { return c.value(wanted[want], items[item]).ok() })
	for want := range wanted {
		if !pairs.Assign(want) {
			return false
		}
	}
	return true
}

func matchesRegex(pattern, value any) bool {
	source, isPattern := pattern.(string)
	text, isText := value.(string)
	matched, _ := regexp.MatchString(source, text)
	return isPattern && isText && matched
}

// between includes both bounds. A null bound leaves that end open.
func (c comparer) between(bounds, value any) bool {
	pair, _ := bounds.([]any)
	inOrder := func(low, high any) bool {
		order, ok := c.order(low, high)
		return ok && order <= 0
	}
	return len(pair) == 2 && (pair[0] == nil || inOrder(pair[0], value)) && (pair[1] == nil || inOrder(value, pair[1]))
}

// Literal turns arguments that a model sent into an expectation of just those:
// an object with a key that starts with $ is wrapped in $literal.
func Literal(value any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, member := range value {
			if strings.HasPrefix(key, "$") {
				return map[string]any{LiteralKey: value}
			}
			object[key] = Literal(member)
		}
		return object
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Literal(item)
		}
		return items
	default:
		return value
	}
}
