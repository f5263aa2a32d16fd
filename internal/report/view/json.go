package view

import (
	"errors"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/terminal"
)

// jsonLine is one line of indented JSON.
type jsonLine struct {
	indent, key, value, comma string
	// class is the value's kind, for its colour.
	class string
	notes []note
}

// note is an issue or a doubt, as it is shown under a value.
type note struct {
	// class is "issue" or "doubt".
	class, sign, kind, field, message string
	// pointer is empty where the note is about no value of the call.
	pointer string
	hidden  bool
}

func notesOf(issues []chat.Issue, doubts []chat.Doubt) (notes []note) {
	for _, issue := range issues {
		if issue.Kind == chat.KindMissing {
			issue.Pointer = ""
		}
		notes = append(notes, note{"issue", "✕", string(issue.Kind), issue.Field, issue.Message, issue.Pointer, issue.Hidden})
	}
	for _, doubt := range doubts {
		notes = append(notes, note{"doubt", "?", string(doubt.Kind), doubt.Field, doubt.Message, doubt.Pointer, false})
	}
	return notes
}

// mark is the class of a line, by its gravest note.
func (l jsonLine) mark() string {
	if len(l.notes) == 0 {
		return ""
	}
	return map[string]string{"issue": "marked", "doubt": "doubted"}[l.notes[0].class]
}

// layOut indents JSON, keeping the order of its keys and the digits of its
// numbers, and hangs each note on the line of its value. It also returns the
// notes that have no line, such as missing fields. Text that is not JSON has no lines.
func layOut(text string, notes []note) (lines []jsonLine, rest []note) {
	// Decode bounds the nesting, and with it the indentation.
	if _, err := jsonval.Decode(text); err != nil {
		return nil, notes
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true))
	lineOf := map[string]int{}
	key, opened := "", false
	for {
		parent, position := decoder.StackIndex(decoder.StackDepth())
		depth := decoder.StackDepth()
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, notes
		}
		kind, value := token.Kind(), token.String()
		switch {
		case (kind == '}' || kind == ']') && opened:
			lines[len(lines)-1].value += value
		case kind == '}' || kind == ']':
			lines = append(lines, jsonLine{indent: strings.Repeat("  ", depth-1), value: value})
		case parent == '{' && position%2 == 0:
			key = quote(value) + ": "
			continue
		default:
			line := jsonLine{indent: strings.Repeat("  ", depth), key: key, value: value}
			if kind == '"' {
				line.value, line.class = quote(value), "string"
			} else if kind != '{' && kind != '[' {
				line.class = "literal"
			}
			if len(lines) > 0 && !opened {
				lines[len(lines)-1].comma = ","
			}
			if len(notes) > 0 {
				lineOf[string(decoder.StackPointer())] = len(lines)
			}
			lines = append(lines, line)
		}
		key, opened = "", kind == '{' || kind == '['
	}
	for _, n := range notes {
		if i, ok := lineOf[n.pointer]; ok && n.pointer != "" {
			lines[i].notes = append(lines[i].notes, n)
		} else {
			rest = append(rest, n)
		}
	}
	return lines, rest
}

func quote(text string) string { return terminal.Line(jsonval.Encode(text)) }

// sorted indents JSON with its keys in order, since a change of order is no
// change. Other text stays as it is.
func sorted(text string) string {
	if text == "" {
		return ""
	}
	value, err := jsonval.Decode(text)
	if err != nil {
		return terminal.Text(text) + "\n"
	}
	lines, _ := layOut(jsonval.Encode(value), nil)
	var out strings.Builder
	for _, line := range lines {
		// Without commas, adding a last member does not change the line before it.
		out.WriteString(line.indent + line.key + line.value + "\n")
	}
	return out.String()
}

const diffContext = 1

// difference compares two texts line by line. It is empty if they say the same.
func difference(before, after string) []*udiff.Hunk {
	before, after = sorted(before), sorted(after)
	// The only error is for edits that do not belong to the text.
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext)
	return diff.Hunks
}
