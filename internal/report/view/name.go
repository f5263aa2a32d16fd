package view

import (
	"strings"
	"unicode"

	"github.com/a-h/templ"

	"toolmend/internal/text/terminal"
)

const (
	// A name is clipped to nameLength characters, and may wrap at least every longestPiece.
	nameLength   = 64
	longestPiece = 22
)

// ClipName shortens a name to one line of at most limit characters. It cuts
// the middle, since names such as those of a model's quantizations differ at the end.
func ClipName(name string, limit int) string {
	if letters := []rune(name); len(letters) > limit {
		head := (limit - 1) / 2
		name = string(letters[:head]) + "…" + string(letters[len(letters)-(limit-1-head):])
	}
	return terminal.Line(name)
}

// Name shows the name of a model, tool, field or case. It wraps between words, and a long one is clipped.
func Name(name string) templ.Component { return templ.Raw(nameHTML(name)) }

// FieldName names a field within its tool, or a tool alone.
func FieldName(tool, field string) templ.Component {
	if field == "" {
		return templ.Raw(`<code class="name">` + nameHTML(tool) + `</code>`)
	}
	return templ.Raw(`<code class="name"><span class="muted">` + nameHTML(tool) + `.</span><wbr>` + nameHTML(field) + `</code>`)
}

// nameHTML is built by hand, as a template would put spaces between the pieces.
func nameHTML(name string) string {
	escaped := pieces(name)
	for i, piece := range escaped {
		escaped[i] = templ.EscapeString(piece)
	}
	return strings.Join(escaped, "<wbr>")
}

// pieces splits a name where a line may break: after a separator, before a
// capital in a long name, and within a word only if no screen has room for it.
func pieces(name string) []string {
	var list []string
	letters, start := []rune(ClipName(name, nameLength)), 0
	for i := 1; i < len(letters); i++ {
		afterSeparator := strings.ContainsRune("_./:-… ", letters[i-1]) && !unicode.IsDigit(letters[i]) || letters[i-1] == ':'
		if afterSeparator || unicode.IsLower(letters[i-1]) && unicode.IsUpper(letters[i]) && i-start >= longestPiece/2 || i-start == longestPiece {
			list, start = append(list, string(letters[start:i])), i
		}
	}
	return append(list, string(letters[start:]))
}
