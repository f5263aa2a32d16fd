package repair

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolmend/internal/jsonval"
)

// errCut means that the text ended inside a value. Such a value is never closed.
var errCut = errors.New("it ends before every quote and bracket is closed")

// reader reads JSON, and the Python and JavaScript literals that models write
// in its place, into jsonval trees. It is lax about spelling and strict about
// meaning: whatever has two readings is an error. It never backtracks, so its
// time is linear.
type reader struct {
	text  string
	pos   int
	depth int
	// values counts those read so far.
	values int
	// python reads escapes as Python does.
	python bool
	// fixes names each departure from JSON, once.
	fixes []string
	// decodedEscape means that some string so far held an escape such as \n.
	decodedEscape bool
	// arguments is the text of the outermost member named like a call's arguments.
	arguments      string
	argumentsDepth int
}

// readWhole reads text that is one value and nothing else.
func readWhole(text string) (any, bool) {
	r := reader{text: text}
	value, err := r.value(0)
	return value, err == nil && strings.TrimSpace(r.rest()) == ""
}

func (r *reader) rest() string { return r.text[r.pos:] }

func (r *reader) take(prefix string) bool {
	found := strings.HasPrefix(r.rest(), prefix)
	if found {
		r.pos += len(prefix)
	}
	return found
}

func (r *reader) noteFix(fix string) { r.fixes = appendNew(r.fixes, fix) }

func appendNew(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *reader) unexpected() error {
	if strings.TrimSpace(r.rest()) == "" {
		return errCut
	}
	return fmt.Errorf("unexpected %.16q", r.rest())
}

func trimStart(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// skip passes spaces and comments. It stops at a comment with an ellipsis,
// which stands for values that were left out.
func (r *reader) skip() {
	for {
		rest := trimStart(r.rest())
		r.pos = len(r.text) - len(rest)
		if !startsComment(rest) {
			return
		}
		end := "\n"
		if strings.HasPrefix(rest, "/*") {
			end = "*/"
		}
		comment, after, _ := strings.Cut(rest, end)
		if dots := strings.LastIndex(comment, "..."); dots >= 0 {
			r.pos += dots
			return
		}
		r.noteFix("comment")
		r.pos = len(r.text) - len(after)
	}
}

func startsComment(text string) bool {
	return strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*") || strings.HasPrefix(text, "# ")
}

// value reads one value inside the container that the byte `within` closes.
func (r *reader) value(within byte) (any, error) {
	r.skip()
	if r.depth++; r.depth > jsonval.MaxDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", jsonval.MaxDepth)
	}
	defer func() { r.depth-- }()
	if r.values++; r.values > jsonval.MaxValues {
		return nil, fmt.Errorf("it has %w", jsonval.ErrTooManyValues)
	}
	switch {
	case r.take("{"):
		return r.members('}')
	case r.take("["):
		return r.items(']')
	case r.take("("):
		r.noteFix("tuple")
		return r.items(')')
	}
	if style, ok := quoteAt(r.rest()); ok {
		return r.quoted(style, within)
	}
	return r.scalar()
}

// members reads an object's members, or a call's keywords, up to the closer.
func (r *reader) members(closer byte) (map[string]any, error) {
	object := map[string]any{}
	for {
		commas := r.commas()
		switch {
		case r.take(string(closer)):
			if commas > 0 {
				r.noteFix("trailing comma")
			}
			return object, nil
		case commas == 0 && len(object) > 0:
			r.noteFix("missing comma")
		case commas > min(len(object), 1):
			r.noteFix("extra comma")
		}
		if err := r.member(object, closer); err != nil {
			return nil, err
		}
	}
}

func (r *reader) commas() (count int) {
	for r.skip(); r.take(","); r.skip() {
		count++
	}
	return count
}

func (r *reader) member(object map[string]any, closer byte) error {
	key, err := r.key()
	if err != nil {
		return err
	}
	if r.skip(); r.take("=") {
		r.noteFix("= for :")
	} else if !r.take(":") {
		return r.unexpected()
	}
	r.skip()
	start := r.pos
	value, err := r.value(closer)
	if err != nil {
		return err
	}
	if earlier, repeated := object[key]; repeated {
		if !jsonval.Equal(earlier, value) {
			return fmt.Errorf("%.40q is given twice", key)
		}
		r.noteFix("repeated key")
	}
	if slices.Contains(argumentKeys, key) && (r.arguments == "" || r.depth < r.argumentsDepth) {
		r.arguments, r.argumentsDepth = r.text[start:r.pos], r.depth
	}
	object[key] = value
	return nil
}

func (r *reader) key() (string, error) {
	if style, ok := quoteAt(r.rest()); ok {
		return r.quoted(style, ':')
	}
	key := wordAt(r.rest())
	// A key that starts with a digit may be the tail of a number, as in 1,000.
	if first, _ := utf8.DecodeRuneInString(key); !unicode.IsLetter(first) && first != '_' && first != '$' {
		return "", r.unexpected()
	}
	r.noteFix("unquoted key")
	r.pos += len(key)
	return key, nil
}

// wordAt returns the name, keyword or number with which text starts.
func wordAt(text string) string {
	rest := strings.TrimLeftFunc(text, func(r rune) bool {
		return isAlphanumeric(r) || strings.ContainsRune("_$.+-", r)
	})
	return text[:len(text)-len(rest)]
}

func isAlphanumeric(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func (r *reader) items(closer byte) ([]any, error) {
	items := []any{}
	for separated := true; ; {
		r.skip()
		if closer == ')' && len(items) == 1 && !separated {
			return nil, r.unexpected() // (1) is a number to Python, and may be a list to the model.
		}
		if r.take(string(closer)) {
			if separated && len(items) > 0 {
				r.noteFix("trailing comma")
			}
			return items, nil
		}
		if !separated {
			// Only objects stand apart without a comma: [1 000] and ["a" "b"] may be one item.
			if _, ok := items[len(items)-1].(map[string]any); !ok || !strings.HasPrefix(r.rest(), "{") {
				return nil, r.unexpected()
			}
			r.noteFix("missing comma")
		}
		item, err := r.value(closer)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		r.skip()
		separated = r.take(",")
	}
}

var (
	keywords = map[string]any{"true": true, "false": false, "null": nil, "True": true, "False": false, "None": nil}
	// A leading zero is refused: it may be part of a code, or mean octal.
	numberPattern = regexp.MustCompile(`^(?:\+|(-))?(0|[1-9]\d*)?(?:\.(\d*))?([eE][+-]?\d+)?$`)
)

func (r *reader) scalar() (any, error) {
	word := wordAt(r.rest())
	if value, ok := keywords[word]; ok {
		if word != strings.ToLower(word) {
			r.noteFix("Python literal")
		}
		r.pos += len(word)
		return value, nil
	}
	parts := numberPattern.FindStringSubmatch(word)
	if parts == nil || parts[2]+parts[3] == "" {
		if len(word) == len(r.rest()) {
			return nil, errCut
		}
		return nil, r.unexpected()
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	if whole == "" {
		whole = "0"
	}
	number := sign + strings.TrimSuffix(whole+"."+fraction, ".") + exponent
	if number != word {
		r.noteFix("number spelling")
	}
	r.pos += len(word)
	return json.Number(number), nil
}
