package grade

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"toolmend/internal/text/typography"
)

// shortWord is the length up to which a wording must begin a word, or "id"
// would be found in "provide".
const shortWord = 3

var (
	thousandsSeparator = regexp.MustCompile(`(\d),(\d{3})`)
	// spacedThousands is a number whose groups are parted by thin or unbreakable spaces.
	spacedThousands = regexp.MustCompile(`\b\d{1,3}(?:[\x{a0}\x{2009}\x{202f}]\d{3})+\b`)
	emphasis        = regexp.MustCompile("\\B[*`]{1,3}([^*`\\s](?:[^*`]*[^*`\\s])?)[*`]{1,3}\\B")
	spaces          = regexp.MustCompile(`\s+`)
)

// mentions reports whether a text has one of a fact's wordings, under a grading rule.
func mentions(rule int, text string, wordings []string) bool {
	if rule < ruleIgnoresTypesetting {
		return slices.ContainsFunc(wordings, func(wording string) bool { return holds(text, wording) })
	}
	joined := spacedThousands.ReplaceAllStringFunc(text, func(number string) string { return strings.Join(strings.Fields(number), "") })
	text, joined = asRead(text), asRead(joined)
	return slices.ContainsFunc(wordings, func(wording string) bool {
		wording = asRead(wording)
		return holds(text, wording) || joined != text && holds(joined, wording)
	})
}

// asRead is a text without its typesetting, its Markdown emphasis and its line breaks.
func asRead(text string) string {
	return spaces.ReplaceAllString(emphasis.ReplaceAllString(typography.Plain(width.Fold.String(text)), "$1"), " ")
}

// holds ignores case and thousands separators. A wording that starts or
// ends with a digit does not match inside a longer number, or after its
// decimal point. More decimals may follow, since facts are often rounded.
func holds(text, wording string) bool {
	text, wording = foldText(text), foldText(wording)
	for from := 0; wording != ""; from++ {
		at := strings.Index(text[from:], wording)
		if at < 0 {
			return false
		}
		from += at
		end := from + len(wording)
		extendsLeft := digitAt(wording, 0) && (digitAt(text, from-1) || digitAt(text, from-2) && text[from-1] == '.')
		extendsRight := digitAt(wording, len(wording)-1) && digitAt(text, end) && !strings.Contains(wording, ".")
		insideWord := len(wording) <= shortWord && letterAt(wording, 0) && letterAt(text, from-1)
		if !extendsLeft && !extendsRight && !insideWord {
			return true
		}
	}
	return false
}

func digitAt(text string, i int) bool {
	return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9'
}

// letterAt takes folded text.
func letterAt(text string, i int) bool {
	return i >= 0 && i < len(text) && 'a' <= text[i] && text[i] <= 'z'
}

func foldText(text string) string {
	text = strings.ReplaceAll(cases.Fold().String(norm.NFC.String(text)), "’", "'")
	// Twice, because neighbouring groups share a digit.
	return thousandsSeparator.ReplaceAllString(thousandsSeparator.ReplaceAllString(text, "$1$2"), "$1$2")
}
