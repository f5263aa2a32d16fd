package repair

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// quoteStyle is one way to delimit a string.
type quoteStyle struct {
	open, close string
	// fix names the style where JSON was due.
	fix string
	// verbatim strings have no escapes.
	verbatim bool
}

var quoteStyles = []quoteStyle{
	{open: `"""`, close: `"""`, fix: "triple quotes"},
	{open: `'''`, close: `'''`, fix: "triple quotes"},
	{open: `"`, close: `"`},
	{open: `'`, close: `'`, fix: "single quotes"},
	{open: "“", close: "”", fix: "curly quotes"},
	{open: `<|"|>`, close: `<|"|>`, fix: "quote tokens", verbatim: true},
	{open: "<escape>", close: "<escape>", fix: "quote tokens", verbatim: true},
}

func quoteAt(text string) (quoteStyle, bool) {
	for _, style := range quoteStyles {
		if strings.HasPrefix(text, style.open) {
			return style, true
		}
	}
	return quoteStyle{}, false
}

var (
	errQuotes    = errors.New("a quote inside a string is not escaped")
	errBackslash = errors.New("a backslash inside a string is not escaped")

	nextKey = regexp.MustCompile(`^(?:"[^"\n]{1,64}"\s{0,8}:|'[^'\n]{1,64}'\s{0,8}:|[\pL_]\w{0,63}\s{0,8}[:=])`)
	// embeddedStart is JSON that was put between quotes without being escaped.
	embeddedStart = regexp.MustCompile(`^\[?[{\[]"[\pL\d_]`)
)

// startsKey reports whether text starts with a member's key.
func startsKey(text string) bool { return nextKey.MatchString(text[:min(len(text), 80)]) }

// quoted reads a string inside the container that `within` closes, or a key if that is a colon.
func (r *reader) quoted(style quoteStyle, within byte) (string, error) {
	r.pos += len(style.open)
	if style.fix != "" {
		r.noteFix(style.fix)
	}
	if rest := r.rest(); style.open == `"` && within != ':' && embeddedStart.MatchString(rest[:min(len(rest), 8)]) {
		return r.embedded()
	}
	start, inPair := r.pos, false
	for r.pos < len(r.text) {
		if r.text[r.pos] == '\\' && !style.verbatim {
			r.pos = min(r.pos+2, len(r.text))
			continue
		}
		body := r.text[start:r.pos]
		if !r.take(style.close) {
			r.pos++
			continue
		}
		if style.verbatim {
			return body, nil
		}
		role := closing
		if len(style.close) == 1 && within != ':' {
			role = roleOfQuote(style.close, body, r.rest(), within, inPair)
		}
		switch role {
		case closing:
			return r.unescape(body, r.python || style.open[0] == '\'')
		case doubtful:
			return "", errQuotes
		case paired:
			inPair = !inPair
		case lone:
		}
		r.noteFix("unescaped quote")
	}
	return "", errCut
}

func (r *reader) embedded() (string, error) {
	start := r.pos
	if _, err := r.value(0); err != nil {
		return "", err
	}
	text := r.text[start:r.pos]
	if !r.take(`"`) {
		return "", r.unexpected()
	}
	r.noteFix("unescaped quote")
	return text, nil
}

// quoteRole is what an unescaped quote does in a string.
type quoteRole int

const (
	closing  quoteRole = iota
	paired             // opens or closes a quotation inside the string
	lone               // an apostrophe or an inch mark
	doubtful           // could be read in two ways
)

func roleOfQuote(quote, before, after string, within byte, inPair bool) quoteRole {
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	ahead := trimStart(after)
	spaced := len(ahead) < len(after)
	switch {
	case quote == "'" && unicode.IsLetter(previous) && unicode.IsLetter(next):
		return lone
	case inPair && (unicode.IsSpace(previous) || couldEndValue(ahead, within)):
		return doubtful
	case inPair:
		return paired
	case ahead == "" || strings.ContainsAny(ahead[:1], ",:}])") || spaced && (startsComment(ahead) || startsKey(ahead)):
		return closing
	case unicode.IsDigit(previous) && spaced && wordAt(ahead) != "" && within != ']':
		return lone
	case !spaced && (!isAlphanumeric(previous) || isAlphanumeric(next)) && !startsKey(after):
		return paired
	default:
		return doubtful
	}
}

// couldEndValue reports whether what lies ahead might be the container going on.
func couldEndValue(ahead string, within byte) bool {
	if rest, comma := strings.CutPrefix(ahead, ","); comma {
		return within != '}' || startsKey(trimStart(rest))
	}
	return ahead == "" || ahead[0] == within || ahead[0] == ':'
}

var simpleEscapes = map[byte]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', '\\': '\\'}

const backslashFix = "unescaped backslash"

// unescape decodes a string's body. A backslash that starts no escape is kept, as in \d+.
// That is refused if any string also has a real escape: beside \omega, the \f of \frac is no form feed.
func (r *reader) unescape(body string, python bool) (string, error) {
	if strings.ContainsFunc(body, func(r rune) bool { return r < ' ' }) {
		r.noteFix("raw control character")
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(body, `\`)
		out.WriteString(plain)
		if !found || rest == "" {
			break
		}
		body = rest[1:]
		if char, ok := simpleEscapes[rest[0]]; ok {
			out.WriteByte(char)
			r.decodedEscape = true
		} else if char, size := codePoint(rest, python); size > 0 {
			out.WriteRune(char)
			body, r.decodedEscape = rest[size:], true
		} else if strings.ContainsAny(rest[:1], `"'/`) {
			out.WriteByte(rest[0])
			if rest[0] == '\'' {
				r.noteFix("needless escape")
			}
		} else {
			out.WriteString(`\` + rest[:1])
			r.noteFix(backslashFix)
		}
	}
	if r.decodedEscape && slices.Contains(r.fixes, backslashFix) {
		return "", errBackslash
	}
	return out.String(), nil
}

// codePoint decodes the numeric escape that follows a backslash, and returns
// its length, or 0 if there is none.
func codePoint(text string, python bool) (char rune, size int) {
	digits := 0
	switch {
	case text[0] == 'u':
		digits = 4
	case text[0] == 'x' && python:
		digits = 2
	case text[0] == 'U' && python:
		digits = 8
	}
	char, ok := hexAt(text[1:], digits)
	if !ok {
		return 0, 0
	}
	if rest, more := strings.CutPrefix(text[1+digits:], `\u`); more {
		low, _ := hexAt(rest, 4)
		if pair := utf16.DecodeRune(char, low); pair != unicode.ReplacementChar {
			return pair, 1 + digits + len(`\u0000`)
		}
	}
	return char, 1 + digits
}

func hexAt(text string, digits int) (rune, bool) {
	if len(text) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(text[:digits], 16, 21)
	return rune(code), err == nil
}
