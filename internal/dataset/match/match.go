// Package match compares a call's arguments with the expected ones. Expected
// values are JSON, in which a matcher ($any, $optional, $loose) can stand for
// any value, and in which "$only": true closes an object to unlisted keys.
package match

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"toolmend/internal/jsonval"
)

const (
	anyKey      = "$any"
	optionalKey = "$optional"
	looseKey    = "$loose"
)

// OnlyKey closes an expected object to unlisted keys.
const OnlyKey = "$only"

// Arguments is one call's arguments, ready to be compared.
type Arguments struct {
	// Sent is what the model wrote, and Filled the same with defaults applied.
	Sent, Filled map[string]any
	// Zone reads date-times that carry no offset. Without one they compare
	// only with each other.
	Zone *time.Location
}

// Misses lists the top-level arguments that do not meet want. Arguments that
// want does not list are free, unless it has "$only": true.
func (a Arguments) Misses(want map[string]any) []string {
	return a.misses(want, actual{a.Sent, a.Filled, true, true}, false)
}

func (a Arguments) misses(want map[string]any, got actual, loose bool) []string {
	var misses []string
	for key, member := range want {
		if key != OnlyKey && !a.matches(member, got.member(key), loose) {
			misses = append(misses, key)
		}
	}
	if sent, _ := got.sent.(map[string]any); want[OnlyKey] == true {
		for key := range sent {
			if _, listed := want[key]; !listed || key == OnlyKey {
				misses = append(misses, key)
			}
		}
	}
	slices.Sort(misses)
	return misses
}

// actual is one position in the sent and the filled tree.
type actual struct {
	sent, filled    any
	wasSent, exists bool
}

func (v actual) member(key string) actual {
	var child actual
	sent, _ := v.sent.(map[string]any)
	filled, _ := v.filled.(map[string]any)
	child.sent, child.wasSent = sent[key]
	child.filled, child.exists = filled[key]
	return child
}

func (v actual) item(index int) actual {
	child := actual{filled: v.filled.([]any)[index], exists: true}
	if sent, _ := v.sent.([]any); index < len(sent) {
		child.sent, child.wasSent = sent[index], true
	}
	return child
}

func (a Arguments) matches(want any, got actual, loose bool) bool {
	if matcher, ok := asMatcher(want); ok {
		if matcher[optionalKey] == true && !got.wasSent {
			return true
		}
		alternatives, listed := matcher[anyKey].([]any)
		if !listed {
			return got.exists
		}
		return slices.ContainsFunc(alternatives, func(alternative any) bool {
			return a.matches(alternative, got, loose || matcher[looseKey] == true)
		})
	}
	if !got.exists {
		return false
	}
	switch want := want.(type) {
	case map[string]any:
		_, isObject := got.filled.(map[string]any)
		return isObject && len(a.misses(want, got, loose)) == 0
	case []any:
		if items, ok := got.filled.([]any); !ok || len(items) != len(want) {
			return false
		}
		for i, item := range want {
			if !a.matches(item, got.item(i), loose) {
				return false
			}
		}
		return true
	case string:
		text, ok := got.filled.(string)
		return ok && a.sameText(want, text, loose)
	default:
		return jsonval.Equal(want, got.filled)
	}
}

func (a Arguments) sameText(want, got string, loose bool) bool {
	if want == got {
		return true
	}
	// Instants decide before looseness, which would lose the sign of an offset.
	if wantTime, ok := a.instant(want); ok {
		if gotTime, ok := a.instant(got); ok {
			return wantTime.Equal(gotTime)
		}
	}
	if loose {
		return Loosen(want) == Loosen(got)
	}
	return norm.NFC.String(want) == norm.NFC.String(got)
}

// nowhere has an offset that no real date-time carries.
var nowhere = time.FixedZone("", 1)

func (a Arguments) instant(text string) (time.Time, bool) {
	const dateLength = len(time.DateOnly)
	if len(text) <= dateLength || text[4] != '-' {
		return time.Time{}, false
	}
	if text = strings.ToUpper(text); len(text) > dateLength && text[dateLength] == ' ' {
		text = text[:dateLength] + "T" + text[dateLength+1:]
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, cmp.Or(a.Zone, nowhere)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// Loosen drops case, spaces and punctuation from text.
func Loosen(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) || r == '^' {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFC.String(text)))
}

func asMatcher(value any) (map[string]any, bool) {
	object, _ := value.(map[string]any)
	for _, key := range []string{anyKey, optionalKey, looseKey} {
		if _, ok := object[key]; ok {
			return object, true
		}
	}
	return nil, false
}

// Example resolves every matcher in an expected value to its first
// alternative. It reports false for a matcher that lists none.
func Example(want any) (any, bool) {
	if matcher, ok := asMatcher(want); ok {
		if alternatives, _ := matcher[anyKey].([]any); len(alternatives) > 0 {
			return Example(alternatives[0])
		}
		return nil, false
	}
	switch want := want.(type) {
	case map[string]any:
		object := map[string]any{}
		for key, member := range want {
			if value, ok := Example(member); ok && key != OnlyKey {
				object[key] = value
			}
		}
		return object, true
	case []any:
		items := make([]any, len(want))
		for i, item := range want {
			items[i], _ = Example(item)
		}
		return items, true
	default:
		return want, true
	}
}
