package redact

import (
	"regexp"
	"strings"
)

// fieldValue is the place of a private field's value in a text.
type fieldValue struct {
	start, end int
	field      string
	kind       fieldKind
}

// fieldScanner finds fields by the ":" or "=" after their names. It does not
// parse, so it reads JSON that is broken or inside a string, Python's keyword
// arguments, headers, query strings and the lines of an error message alike.
type fieldScanner struct {
	*Scope
	*view
	// open holds the brackets around the place that is being read.
	open []bracket
	// next is the field whose value is the bracket that comes next.
	next bracket
	// labelled is the field that the last {"name": ...} named, for the "value" beside it.
	labelled bracket
}

type bracket struct {
	field  string
	kind   fieldKind
	isList bool
}

const maxNameBytes = 64

// findFields notes the values of private fields, and the numbers of other fields.
func (s *Scope) findFields(v *view) {
	scanner := fieldScanner{Scope: s, view: v}
	for at := 0; at < len(v.text); {
		at = scanner.step(at)
	}
	if strings.Contains(v.text, "<") {
		scanner.findTagged()
	}
}

// step reads what starts at one byte, and returns where to go on.
func (f *fieldScanner) step(at int) int {
	var inner bracket
	if len(f.open) > 0 {
		inner = f.open[len(f.open)-1]
	}
	switch c := f.text[at]; c {
	case '{', '[', '(':
		if inner.isList && f.next.field == "" {
			f.next = inner
		}
		f.next.isList = c == '['
		if f.open, f.next = append(f.open, f.next), (bracket{}); c == '[' {
			return f.readValue(at+1, f.open[len(f.open)-1], true)
		}
	case '}', ']', ')':
		f.open, f.labelled = f.open[:max(0, len(f.open)-1)], bracket{}
	case ',':
		if inner.isList {
			return f.readValue(at+1, inner, true)
		}
	case ':', '=':
		name, quoted := f.nameBefore(at)
		if name == "" {
			break
		}
		field := bracket{field: name, kind: f.kindOf(name, inner.kind)}
		if name == "value" && f.labelled.kind.private() {
			field = f.labelled
		}
		if strings.HasPrefix(f.text[at:], "=>") {
			at++
		}
		return f.readValue(at+1, field, quoted || c == '=')
	}
	return at + 1
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// nameBefore reads the name, in quotes or bare, that ends before a separator.
func (f *fieldScanner) nameBefore(separator int) (name string, quoted bool) {
	before := strings.TrimRight(f.text[max(0, separator-maxNameBytes):separator], " *")
	if end := len(before) - 1; end > 0 && isQuote(before[end]) {
		return before[strings.LastIndexByte(before[:end], before[end])+1 : end], true
	}
	// A label may have several words, as in "Date of birth:".
	start := len(before)
	for start > 0 && (isWordByte(before, start-1) || strings.IndexByte("_-. ", before[start-1]) >= 0) {
		start--
	}
	name = strings.TrimSpace(before[start:])
	if last := name[strings.LastIndexByte(name, ' ')+1:]; f.declared.names[last] || last == "name" && len(f.open) > 0 {
		return last, false
	}
	return name, false
}

var (
	numberToken = regexp.MustCompile(`^-?\d+(?:\.\d+)?`)
	// In prose, a label may be followed by a remark, as in "pin: must be a string".
	// Its value is taken only where it has the look of one.
	proseValues = map[fieldKind]*regexp.Regexp{
		opaque:        regexp.MustCompile(`^(?:[\w.~+/-]+=[^\s;"']+(?:; ?[\w.-]+=[^\s;"']+)*|[\w.~+/-]*\d[\w.~+/=-]{2,}(?: \d{2,})*|[\w.~+/-]{2,}\d)`),
		personName:    regexp.MustCompile(`^(?:\p{Lu}[\pL'.-]*(?: \p{Lu}[\pL'-]*)+|\p{Lu}[\pL'-]+(?m:$))`),
		postalAddress: regexp.MustCompile(`^(?:\d+\pL?,? \p{Lu}|\p{Lu}[\pL. ]{3,30} \d|\d{4})(?:[^\n"{};.]|\.\S)*`),
		birthDate:     regexp.MustCompile(`^(?:\d[\d/.-]{5,9}|(?:\d\d?\w* \pL+|\pL+ \d\d?\w*),? \d{4})`),
	}
	// placeholders are what stands where a value is absent.
	placeholders = wordSet(`null none nil true false undefined unknown missing required invalid string n/a na tbd redacted`)
)

// readValue reads the value of a field or the item of a list. In code, as
// against prose, all that stands before the next delimiter is the value.
func (f *fieldScanner) readValue(from int, field bracket, inCode bool) (next int) {
	const longestBare = 256
	start := len(f.text) - len(strings.TrimLeft(f.text[from:], " \t\r\n*"))
	if start == len(f.text) {
		return start
	}
	rest := f.text[start:min(len(f.text), start+longestBare)]
	end := start
	switch {
	case rest[0] == '{' || rest[0] == '[':
		f.next = field
		return start
	case !field.kind.private():
		f.notePublic(start, rest, field.field)
		return start
	case isQuote(rest[0]):
		start, end = start+1, f.closingQuote(start)
		next = min(len(f.text), end+1)
	case strings.HasPrefix(rest, "<"):
	case inCode && len(f.open) > 0:
		end += strings.IndexAny(rest+"\n", ",}])\n\"")
	case inCode:
		end += strings.IndexAny(rest+" ", " \n&;,\"'")
	default:
		end += len(strings.TrimRight(proseValues[field.kind].FindString(rest), "."))
	}
	f.notePrivate(start, end, field)
	return max(next, end)
}

// closingQuote finds the quote that is escaped as often as the opening one, or else the end of the text.
func (f *fieldScanner) closingQuote(opening int) int {
	width := func(at int) int { return f.sourceOffset(at+1) - f.sourceOffset(at) }
	for at := opening + 1; at < len(f.text); at++ {
		if f.text[at] != f.text[opening] || f.text[at] == '\'' && isWordByte(f.text, at+1) {
			continue
		}
		// Each escaped backslash before the quote widens it by twice the opening one's width.
		if width(at) < width(opening) || (width(at)-width(opening))%(2*width(opening)) == 0 {
			return at
		}
	}
	return len(f.text)
}

func (f *fieldScanner) notePrivate(start, end int, field bracket) {
	value := strings.TrimSpace(f.text[start:end])
	if len(value) < 2 || placeholders[strings.ToLower(value)] || f.declared.names[value] && field.field == "name" || f.declared.isChoice(field.field, value) {
		return
	}
	start += strings.Index(f.text[start:end], value)
	f.fields = append(f.fields, fieldValue{start, start + len(value), field.field, field.kind})
	if f.declared.schemas[field.field] != nil {
		f.sentAs[lower(value)] = sentValue{field.field, value}
	}
}

// notePublic keeps a field's number from being taken for a PIN with the same
// digits. In quotes, a long number is more likely the same identifier again.
func (f *fieldScanner) notePublic(start int, rest, field string) {
	const longestQuoted = 4
	if len(f.open) == 0 {
		return
	}
	if !isQuote(rest[0]) {
		f.spare(start, numberToken.FindString(rest))
		return
	}
	value, _, _ := strings.Cut(rest[1:], rest[:1])
	if len(value) <= longestQuoted && isDigits(value) {
		f.spare(start+1, value)
	} else if (field == "name" || field == "key" || field == "field") && len(value) <= maxNameBytes {
		f.labelled = bracket{field: value, kind: f.kindOf(value, public)}
	}
}

// tagged is an argument in the XML-like forms that some models write.
var tagged = regexp.MustCompile(`(?:<(?:\w+:)?param\w*(?:=| name=")([\w.-]+)[^<>]{0,40}>|<arg_key>([\w.-]+)</arg_key>\s*<arg_value>` +
	`|([\w-]+):(?:<escape>|<\|"\|>)|<([\w-]+)>)([^<]+)`)

func (f *fieldScanner) findTagged() {
	for _, match := range tagged.FindAllStringSubmatchIndex(f.text, -1) {
		name := string(tagged.ExpandString(nil, "$1$2$3$4", f.text, match))
		start, end := match[len(match)-2], match[len(match)-1]
		isPlaceholder := match[8] >= 0 && !strings.HasPrefix(f.text[end:], "</"+name)
		if kind := f.kindOf(name, public); kind.private() && !isPlaceholder {
			f.notePrivate(start, end, bracket{field: name, kind: kind})
		} else if value := strings.TrimSpace(f.text[start:end]); isDigits(value) && !isPlaceholder {
			f.spare(start+strings.Index(f.text[start:end], value), value)
		}
	}
}
