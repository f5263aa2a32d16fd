package report

import (
	"bufio"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/text/terminal"
)

func writeMarkdown(ctx context.Context, out *bufio.Writer, s runResults) error {
	losses, err := s.losses(ctx)
	if err != nil {
		return err
	}
	// The verdict comes first, where a job summary and a pull request begin.
	if s.Verdict != nil {
		fmt.Fprintf(out, "## Gate: %s\n\n%s.\n\n", s.Verdict.Status, escapeMarkdown(capitalize(s.Verdict.Summary)))
	}
	for _, part := range withoutEmpty(slices.Concat([]section{s.ranking()}, verdictSections(s.Verdict), losses, []section{s.failingFields(), s.doubts(), s.setup()})...) {
		fmt.Fprintf(out, "### %s\n\n", escapeMarkdown(part.title))
		for _, item := range part.items {
			fmt.Fprintf(out, "- %s\n", escapeMarkdown(item))
		}
		if len(part.items) > 0 {
			fmt.Fprintln(out)
		}
		if len(part.table.rows) > 0 {
			markdownRow(out, part.table.header)
			fmt.Fprintln(out, "|"+strings.Repeat("---|", len(part.table.header)))
			for _, row := range part.table.rows {
				markdownRow(out, row)
			}
			fmt.Fprintln(out)
		}
		for _, note := range part.notes {
			fmt.Fprintf(out, "%s\n\n", escapeMarkdown(note))
		}
	}
	return nil
}

func markdownRow(out *bufio.Writer, row []cell) {
	for _, c := range row {
		// A table is split at its bars before code spans are read.
		fmt.Fprintf(out, "| %s ", strings.ReplaceAll(joinNonEmpty("<br>", escapeMarkdown(c.top), escapeMarkdown(c.below)), "|", `\|`))
	}
	fmt.Fprintln(out, "|")
}

// capitalize leaves alone a summary that begins with a key, such as must_pass.
func capitalize(summary string) string {
	if first, _, _ := strings.Cut(summary, " "); first == "" || strings.Contains(first, "_") {
		return summary
	}
	return strings.ToUpper(summary[:1]) + summary[1:]
}

var (
	// markdownSyntax matches a word that Markdown or GitHub would act on: markup, maths,
	// a link, a mention, a reference or an emoji code.
	markdownSyntax = regexp.MustCompile("(?i)[\\\\`*_\\[\\]<>&~#$@]|://|www\\.|:\\S+:|\\bgh-\\d")
	// inert matches what the report itself writes and is safe as it is: ~, [1] and <1%.
	ownMarks = regexp.MustCompile(`^(~|(\[\d+\])+|<[\d.]+%?)$`)
	// opensBlock matches the first word of a list or a rule.
	opensBlock = regexp.MustCompile(`^([-+=]+|\d+[.)])$`)
	backticks  = regexp.MustCompile("`+")
)

// escapeMarkdown puts each word with Markdown syntax into a code span. Backslashes are
// not enough: GitHub finds mentions and links after it has removed them.
func escapeMarkdown(text string) string {
	words := strings.Fields(terminal.Line(text))
	for i, word := range words {
		switch {
		case word == ">99%":
			words[i] = "&gt;99%"
		case markdownSyntax.MatchString(word) && !ownMarks.MatchString(word), i == 0 && opensBlock.MatchString(word):
			fence, padding := "`", ""
			for _, run := range backticks.FindAllString(word, -1) {
				fence, padding = max(fence, run+"`"), " "
			}
			words[i] = fence + padding + word + padding + fence
		}
	}
	return strings.Join(words, " ")
}
