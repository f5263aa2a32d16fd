package contract

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/text/terminal"
)

// A message shows maxShown characters of a value, and maxListed items of a list.
const (
	maxShown  = 60
	maxListed = 30
)

func clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

// show writes a value as JSON, clipped.
func show(value any) string {
	if text, ok := value.(string); ok {
		return string(encodeOrdered(clip(text, maxShown)))
	}
	return clip(string(encodeOrdered(value)), maxShown)
}

func got(value any) string { return "got " + show(value) }

func oneLine(text string) string {
	return terminal.Line(strings.ReplaceAll(strings.TrimSpace(text), "\n", " "))
}

func listed(items []string) string {
	if len(items) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
	}
	return strings.Join(items, ", ")
}

func plural(count, noun string) string {
	if count == "1" {
		return count + " " + noun
	}
	return count + " " + noun + "s"
}

func withArticle(noun string) string {
	if strings.IndexAny(noun, "aeiou") == 0 {
		return "an " + noun
	}
	return "a " + noun
}

// syntaxFault says where JSON went wrong. It leaves out the decoder's own
// words, which change between versions and would change recorded requests.
func syntaxFault(text string, err error) string {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "it ends too early"
	case !ok:
		return err.Error()
	case errors.Is(err, jsontext.ErrDuplicateName):
		return "the key " + show(syntax.JSONPointer.LastToken()) + " appears twice"
	default:
		rest := text[min(int(syntax.ByteOffset), len(text)):]
		return "error at `" + oneLine(clip(strings.ToValidUTF8(rest, ""), 20)) + "`"
	}
}
