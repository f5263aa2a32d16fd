package match

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

var knownKeys = append(slices.Clone(matcherKeys), OnlyKey)

// Check names the first malformed matcher or unknown $ key in expected
// arguments. Schema is the tool's, or nil if that is not known.
func Check(want map[string]any, schema *contract.Node) error {
	if _, isObject := want[LiteralKey].(map[string]any); isObject && len(want) == 1 {
		return nil
	}
	root := schemaPosition{node: schema}
	if _, ok := root.matcher(want); ok {
		return errors.New("a matcher stands for one argument's value, not for all the arguments")
	}
	return root.check(jsonval.Place{}, want)
}

func errorAt(place jsonval.Place, err error) error {
	if err == nil || place.Field == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place.Field, err)
}

func (p schemaPosition) check(place jsonval.Place, want any) error {
	if m, ok := p.matcher(want); ok {
		return p.checkMatcher(place, m)
	}
	switch want := want.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if err := cmp.Or(errorAt(place, p.checkKey(key, want[key])), p.member(key).check(place.Key(key), want[key])); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range want {
			if err := p.item(i).check(place.Index(i), item); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkKey checks one key of an object that is not a matcher.
func (p schemaPosition) checkKey(key string, value any) error {
	switch {
	case key == OnlyKey:
		return checkFlag(key, value)
	case !strings.HasPrefix(key, "$"), p.node.Property(key) != nil, p.acceptsKey(key) && misspelledKey(key) == "":
		return nil
	default:
		return unknownKey(key)
	}
}

// misspelledKey finds the reserved key with just the same letters, as for $Only
// and $onyl. Edit distance would also refuse a query's $and and $options.
func misspelledKey(key string) string {
	letters := func(text string) string { return string(slices.Sorted(slices.Values([]rune(strings.ToLower(text))))) }
	for _, known := range append([]string{OnlyKey}, reservedKeys...) {
		if letters(key) == letters(known) {
			return known
		}
	}
	return ""
}

// synonyms maps what other tools call a matcher to its key here.
var synonyms = map[string]string{
	"$in": anyKey, "$or": anyKey, "$oneof": anyKey, "$anyof": anyKey, "$includes": containsKey, "$icontains": containsKey,
	"$pattern": regexKey, "$match": regexKey, "$matches": regexKey, "$range": betweenKey, "$eq": LiteralKey,
	"$gt": betweenKey, "$gte": betweenKey, "$lt": betweenKey, "$lte": betweenKey, "$min": betweenKey, "$max": betweenKey,
}

func unknownKey(key string) error {
	suggestion := textfile.Suggest(cmp.Or(misspelledKey(key), synonyms[strings.ToLower(key)], key), knownKeys)
	return fmt.Errorf(`unknown matcher key %.60q%s (to expect that very key, wrap its object in {"$literal": ...})`, key, suggestion)
}

func checkFlag(key string, value any) error {
	if _, ok := value.(bool); !ok {
		return fmt.Errorf("%s takes true or false", key)
	}
	return nil
}

func (p schemaPosition) checkMatcher(place jsonval.Place, m matcher) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := p.checkOperand(m, key); err != nil {
			return errorAt(place, err)
		}
	}
	if m[looseKey] == true && !slices.ContainsFunc([]string{anyKey, containsKey, unorderedKey, LiteralKey}, m.has) {
		return errorAt(place, errors.New(`$loose needs values to compare with, as in {"$any": ["text"], "$loose": true}`))
	}
	alternatives, _ := m[anyKey].([]any)
	for _, alternative := range alternatives {
		if err := p.check(place, alternative); err != nil {
			return err
		}
	}
	return cmp.Or(p.check(place, m[unorderedKey]), p.check(place, listOf(m[containsKey])))
}

func (p schemaPosition) checkOperand(m matcher, key string) error {
	list, isList := m[key].([]any)
	switch key {
	case LiteralKey:
		return nil
	case optionalKey, looseKey:
		return checkFlag(key, m[key])
	case anyKey:
		if !isList || len(list) == 0 && m[optionalKey] != true {
			return errors.New("$any takes a list of one or more alternatives")
		}
		return nil
	case containsKey:
		return cmp.Or(p.checkType(key, "string", "array"), p.checkParts(listOf(m[key])))
	case regexKey:
		return cmp.Or(p.checkType(key, "string"), checkRegex(m[key]))
	case betweenKey:
		return p.checkBounds(list)
	case unorderedKey:
		if !isList {
			return errors.New("$unordered takes the list of items")
		}
		return p.checkType(key, "array")
	case OnlyKey:
		return errors.New("$only goes inside the expected object, not beside a matcher")
	default:
		return unknownKey(key)
	}
}

// checkType refuses a matcher that no valid value could meet.
func (p schemaPosition) checkType(key string, types ...string) error {
	if slices.ContainsFunc(types, p.node.Allows) {
		return nil
	}
	return fmt.Errorf("%s can never match: the field's type is %s", key, strings.Join(p.node.Types(), " or "))
}

func (p schemaPosition) checkParts(parts []any) error {
	if len(parts) == 0 || slices.ContainsFunc(parts, func(part any) bool {
		text, isText := part.(string)
		return text == "" && (isText || !p.node.Allows("array"))
	}) {
		return errors.New("$contains takes text or a list's item, or a list of several: quote a number that is text")
	}
	return nil
}

func checkRegex(pattern any) error {
	source, ok := pattern.(string)
	if !ok {
		return errors.New("$regex takes a regular expression, as text")
	}
	if _, err := regexp.Compile(source); err != nil {
		return fmt.Errorf("$regex: %w", err)
	}
	return nil
}

func (p schemaPosition) checkBounds(bounds []any) error {
	const form = "$between takes [lowest, highest]: two numbers, dates, times or date-times, with null for an open end"
	if len(bounds) != 2 {
		return errors.New(form)
	}
	low, high := bounds[0], bounds[1]
	if low == nil {
		low = high
	} else if high == nil {
		high = low
	}
	order, ok := comparer{}.order(low, high)
	switch _, isText := low.(string); {
	case !ok:
		return errors.New(form)
	case order > 0:
		return errors.New("$between takes the lowest value first")
	case isText:
		return p.checkType(betweenKey, "string")
	default:
		return p.checkType(betweenKey, "integer", "number")
	}
}
