package report

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"toolmend/internal/text/terminal"
)

const (
	pageWidth = 120
	indent    = "  "
	gutter    = "  "
	// A name that is wider than its column takes a line of its own, but a
	// column is never narrowed below minNameWidth.
	minNameWidth = 12
)

// displayWidth measures text the same in every locale, so that a report does too.
var displayWidth = &runewidth.Condition{StrictEmojiNeutral: true}

func writeText(ctx context.Context, out *bufio.Writer, s runResults) error {
	losses, err := s.losses(ctx)
	if err != nil {
		return err
	}
	// The verdict comes last, where a terminal and a CI log end.
	sections := withoutEmpty(slices.Concat([]section{s.setup()}, losses, []section{s.ranking(), s.failingFields(), s.doubts()}, verdictSections(s.Verdict))...)
	if s.Verdict != nil {
		sections = append(sections, section{title: headline(s.Verdict)})
	}
	for i, part := range sections {
		if i > 0 {
			fmt.Fprintln(out)
		}
		writeWrapped(out, "", part.title)
		for _, item := range part.items {
			writeWrapped(out, indent, item)
		}
		if len(part.table.rows) > 0 {
			writeTable(out, part.table, len(part.notes) > 0)
		}
		for _, note := range part.notes {
			writeWrapped(out, indent, note)
		}
	}
	return nil
}

// writeWrapped breaks text between words, and indents the lines after the first further.
func writeWrapped(out *bufio.Writer, margin, text string) {
	line, width := margin, len(margin)
	for i, word := range strings.Split(terminal.Line(text), " ") {
		wide := displayWidth.StringWidth(word)
		switch {
		case i == 0:
		case width+1+wide > pageWidth:
			fmt.Fprintln(out, line)
			line, width = margin+indent, len(margin+indent)
		default:
			line, width = line+" ", width+1
		}
		line, width = line+word, width+wide
	}
	fmt.Fprintln(out, line)
}

func writeTable(out *bufio.Writer, t table, notesFollow bool) {
	rows := slices.Concat([][]cell{t.header}, t.rows)
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
		for j, c := range rows[i] {
			rows[i][j] = cell{terminal.Line(c.top), terminal.Line(c.below)}
		}
	}
	widths := columnWidths(rows)
	for n, row := range rows {
		if name := row[0]; name.width() > widths[0] {
			fmt.Fprintln(out, indent+joinNonEmpty(" / ", name.top, name.below))
			row[0] = cell{}
		}
		top, below := indent, indent
		for i, c := range row {
			top += displayWidth.FillRight(c.top, widths[i]) + gutter
			below += displayWidth.FillRight(c.below, widths[i]) + gutter
		}
		fmt.Fprintln(out, strings.TrimRight(top, " "))
		// Rows of two lines are set apart.
		if below = strings.TrimRight(below, " "); below != "" {
			fmt.Fprintln(out, below)
			if notesFollow || n < len(rows)-1 {
				fmt.Fprintln(out)
			}
		}
	}
}

func (c cell) width() int {
	return max(displayWidth.StringWidth(c.top), displayWidth.StringWidth(c.below))
}

// columnWidths gives the first column no more room than the others leave.
func columnWidths(rows [][]cell) []int {
	widths := make([]int, len(rows[0]))
	room := pageWidth - len(indent)
	for i := 1; i < len(widths); i++ {
		for _, row := range rows {
			widths[i] = max(widths[i], row[i].width())
		}
		room -= len(gutter) + widths[i]
	}
	for _, row := range rows {
		if width := row[0].width(); width <= max(room, minNameWidth) {
			widths[0] = max(widths[0], width)
		}
	}
	return widths
}
