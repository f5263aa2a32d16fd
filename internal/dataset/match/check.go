package match

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
)

// Check names the first malformed matcher in expected arguments.
func Check(want map[string]any) error {
	if _, ok := asMatcher(want); ok {
		return errors.New("a matcher stands for one argument's value, not for all the arguments")
	}
	var first error
	jsonval.Walk(want, func(place jsonval.Place, value any) {
		if _, isBool := value.(bool); !isBool && strings.HasSuffix(place.Pointer, "/"+OnlyKey) && first == nil {
			first = fmt.Errorf("%s takes true or false", place.Field)
		}
		if err := checkMatcher(value); err != nil && first == nil {
			first = fmt.Errorf("%s: %w", place.Field, err)
		}
	})
	return first
}

func checkMatcher(value any) error {
	object, _ := value.(map[string]any)
	_, isMatcher := asMatcher(value)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch key {
		case anyKey:
			if list, ok := object[key].([]any); !ok || len(list) == 0 && object[optionalKey] != true {
				return errors.New("$any takes a list of one or more alternatives")
			}
		case optionalKey, looseKey:
			if _, ok := object[key].(bool); !ok {
				return fmt.Errorf("%s takes true or false", key)
			}
		default:
			if isMatcher || strings.HasPrefix(key, "$") && nearMatcherKey(key) {
				return fmt.Errorf("unknown matcher key %q: use $any, $optional or $loose", key)
			}
		}
	}
	if object[looseKey] == true && object[anyKey] == nil {
		return errors.New(`$loose needs values to compare with, as in {"$any": ["text"], "$loose": true}`)
	}
	return nil
}

// nearMatcherKey tells a typo from a user's own key, such as a query's $gte.
func nearMatcherKey(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, anyKey) || strings.HasPrefix(key, "$opti") && key != "$options" ||
		strings.HasPrefix(key, "$loos") || key == "$lose" || key == "$ayn"
}
