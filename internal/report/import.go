package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"toolmend/internal/production/capture"
	"toolmend/internal/production/logs"
	"toolmend/internal/text/terminal"
)

// shownGroups is how many groups the text lists. JSON has them all.
const shownGroups = 20

// Import writes the summary of `eval import`. Its fields are that command's settings.
type Import struct {
	Out                      string
	MaxPerGroup              int
	AsPrompt, Redacted, JSON bool
}

// BFCLSummary counts the records of an import from BFCL.
type BFCLSummary struct {
	Skipped int             `json:"skipped"`
	Cases   logs.CaseCounts `json:"cases"`
}

// countsLine lists the parts of a total, and leaves out those that are zero.
type countsLine []string

func (l *countsLine) add(n int, label string) {
	if n > 0 {
		*l = append(*l, fmt.Sprint(n, " ", label))
	}
}

func (l countsLine) write(w io.Writer, title string, total int) {
	fmt.Fprintln(w, strings.TrimSpace(fmt.Sprintf("%-9s %6d  %s", title, total, strings.Join(l, ", "))))
}

// WriteLogs summarises an import from logs.
func (im Import) WriteLogs(w io.Writer, s logs.Summary) error {
	if im.JSON {
		return json.NewEncoder(w).Encode(s)
	}
	var records, replies, calls, steps countsLine
	records.add(s.Read-s.PartlyRead, "read")
	records.add(s.PartlyRead, "read in part (see the warnings)")
	for _, skip := range slices.Sorted(maps.Keys(s.Skipped)) {
		records.add(s.Skipped[skip], "skipped ("+skip.Error()+")")
	}
	records.write(w, "Records", s.Records)
	replies.add(s.Valid, "valid")
	replies.add(s.Failed, "failed")
	replies.add(s.Text, "without calls")
	replies.add(s.Unchecked, "skipped (no tool schemas)")
	replies.add(s.Duplicates, "duplicate")
	replies.write(w, "Replies", s.Replies+s.Duplicates)
	calls.add(s.Calls-s.InvalidCalls-s.DoubtedCalls, "valid")
	calls.add(s.DoubtedCalls, "valid but doubted")
	calls.add(s.InvalidCalls, "invalid")
	calls.write(w, "Calls", s.Calls)
	total := 0
	for _, outcome := range capture.Outcomes {
		steps.add(s.Steps[outcome], strings.Replace(string(outcome), string(capture.NoRetrySeen), "no retry seen", 1))
		total += s.Steps[outcome]
	}
	steps.write(w, "Steps", total)
	im.writeCaseCounts(w, s.Cases)

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, group := range s.Groups[:min(len(s.Groups), shownGroups)] {
		if i == 0 {
			fmt.Fprintln(table, "\nSEEN\tADDED\tFAILURE")
		}
		fmt.Fprintf(table, "%d\t%d\t%s\n", group.Count, group.Added, terminal.Line(group.Group))
	}
	if more := len(s.Groups) - shownGroups; more > 0 {
		fmt.Fprintf(table, "and %d more; --json lists them all\n", more)
	}
	if s.DoubtedCalls > 0 && !im.AsPrompt {
		fmt.Fprintln(table, "\nA doubted call has a value that the user did not say: --as prompt makes cases of those too.")
	}
	if s.Cases.Added > 0 && im.Redacted {
		fmt.Fprintln(table, "\nRedaction misses a name or an address that stands only in free text: read the cases before you commit them.")
	}
	return table.Flush()
}

func (im Import) writeCaseCounts(w io.Writer, counts logs.CaseCounts) {
	cases := countsLine{fmt.Sprint(counts.Added, " added to ", terminal.Line(im.Out))}
	cases.add(counts.Existing, "already there")
	cases.add(counts.OverCap, fmt.Sprintf("over the cap of %d a group (--max-per-group)", im.MaxPerGroup))
	cases.add(counts.HeldBack, "held back")
	cases.write(w, "Cases", counts.Found)
}

// WriteBFCL summarises an import from BFCL.
func (im Import) WriteBFCL(w io.Writer, s BFCLSummary) error {
	if im.JSON {
		return json.NewEncoder(w).Encode(s)
	}
	var records countsLine
	records.add(s.Cases.Found, "read")
	records.add(s.Skipped, "skipped (see the warnings)")
	records.write(w, "Records", s.Cases.Found+s.Skipped)
	im.writeCaseCounts(w, s.Cases)
	return nil
}
