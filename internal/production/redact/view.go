package redact

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// view is a text with its escapes undone, so that rules see values as they
// are meant. Edits are made a character at a time, and leave the escapes of
// other characters as they were.
type view struct {
	source, text string
	// offsets maps each byte of text, and its end, to the source. Nil if they are the same.
	offsets []int32
	// edits maps where a character starts in text to what replaces it.
	edits map[int]string
	// fields are the values of private fields. spared holds where the numbers of other fields start.
	fields []fieldValue
	spared map[int]bool
}

// lookalikes are the spaces and dashes that editors put into numbers.
const lookalikes = "\u00a0\u202f\u2009\u2010\u2011\u2012\u2013"

func viewOf(source string) *view {
	v := &view{source: source, text: source}
	if !strings.ContainsAny(source, `\%`+lookalikes) {
		return v
	}
	text := make([]byte, 0, len(source))
	v.offsets = make([]int32, 0, len(source)+1)
	for i := 0; i < len(source); {
		if c := source[i]; c < utf8.RuneSelf && c != '\\' && c != '%' {
			text, v.offsets = append(text, c), append(v.offsets, int32(i))
			i++
			continue
		}
		r, size := unescape(source[i:])
		if unicode.Is(unicode.Zs, r) {
			r = ' '
		} else if strings.ContainsRune(lookalikes, r) {
			r = '-'
		}
		for text = utf8.AppendRune(text, r); len(v.offsets) < len(text); {
			v.offsets = append(v.offsets, int32(i))
		}
		i += size
	}
	v.text, v.offsets = string(text), append(v.offsets, int32(len(source)))
	return v
}

// unescape reads one character, which may be escaped for a URL, or for JSON
// any number of times over.
func unescape(text string) (r rune, size int) {
	if text[0] == '%' && len(text) >= 3 {
		if code, err := strconv.ParseUint(text[1:3], 16, 7); err == nil && strings.ContainsRune(`@+ /:="(),`, rune(code)) {
			return rune(code), 3
		}
	}
	rest := strings.TrimLeft(text, `\`)
	slashes := len(text) - len(rest)
	if slashes == 0 {
		return utf8.DecodeRuneInString(text)
	}
	if r, ok := codeUnit(rest); ok {
		after := strings.TrimLeft(rest[5:], `\`)
		if low, ok := codeUnit(after); ok && len(after) < len(rest)-5 && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf16.DecodeRune(r, low), len(text) - len(after) + 5
		}
		return r, slashes + 5
	}
	if rest != "" {
		if i := strings.IndexByte(`nrtbf"'/`, rest[0]); i >= 0 {
			return rune("\n\r\t\b\f\"'/"[i]), slashes + 1
		}
	}
	return '\\', slashes
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 5 || text[0] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(text[1:5], 16, 16)
	return rune(code), err == nil
}

// edit replaces one character, unless an earlier rule has.
func (v *view) edit(at int, replacement string) {
	if v.edits == nil {
		v.edits = map[int]string{}
	}
	if _, taken := v.edits[at]; !taken {
		v.edits[at] = replacement
	}
}

// overlay writes a stand-in over the letters and digits of a value, in their case.
func (v *view) overlay(start, end int, standIn string) {
	replacements := []rune(standIn)
	for i, r := range v.text[start:end] {
		if len(replacements) == 0 {
			return
		}
		if replacement := replacements[0]; unicode.IsUpper(r) {
			v.edit(start+i, string(unicode.ToUpper(replacement)))
		} else if isAlphanumeric(r) || replacement != r {
			v.edit(start+i, string(replacement))
		}
		replacements = replacements[1:]
	}
}

// overlayDigits writes digits over the last digits of a number.
func (v *view) overlayDigits(end int, digits string) {
	for at := end - 1; digits != ""; at-- {
		if isDigit(v.text[at]) {
			v.edit(at, digits[len(digits)-1:])
			digits = digits[:len(digits)-1]
		}
	}
}

// replace puts text of any length in place of a range.
func (v *view) replace(start, end int, replacement string) {
	for i := range v.text[start:end] {
		v.edit(start+i, replacement)
		replacement = ""
	}
}

func (v *view) spare(start int, number string) {
	if number == "" {
		return
	}
	if v.spared == nil {
		v.spared = map[int]bool{}
	}
	v.spared[start+len(number)-len(strings.TrimPrefix(number, "-"))] = true
}

func (v *view) isEdited(at int) bool {
	_, edited := v.edits[at]
	return edited
}

func (v *view) sourceOffset(at int) int {
	if v.offsets == nil {
		return at
	}
	return int(v.offsets[at])
}

func (v *view) edited() string {
	if len(v.edits) == 0 {
		return v.source
	}
	var out strings.Builder
	done := 0
	for _, at := range slices.Sorted(maps.Keys(v.edits)) {
		_, size := utf8.DecodeRuneInString(v.text[at:])
		out.WriteString(v.source[done:v.sourceOffset(at)])
		out.WriteString(v.edits[at])
		done = v.sourceOffset(at + size)
	}
	return out.String() + v.source[done:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// lower keeps the number of characters, which strings.ToLower does not promise.
func lower(text string) string { return strings.Map(unicode.ToLower, text) }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isWordByte leaves out other scripts, some of which set no spaces around a value.
func isWordByte(text string, at int) bool {
	return at >= 0 && at < len(text) && text[at] < utf8.RuneSelf && isAlphanumeric(rune(text[at]))
}
