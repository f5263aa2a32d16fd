package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/text/terminal"
)

// checkLine is one line of `eval check --json`. Its lists are never null.
type checkLine struct {
	ID             string          `json:"id"`
	Verdict        repair.Verdict  `json:"verdict"`
	Issues         []chat.Issue    `json:"issues"`
	Calls          []checkedCall   `json:"calls"`
	Repairs        []string        `json:"repairs"`
	Remaining      []chat.Issue    `json:"remaining"`
	Doubts         []chat.Doubt    `json:"doubts"`
	Revisions      []loop.Revision `json:"revisions,omitempty"`
	Question       string          `json:"question,omitempty"`
	Grade          grade.Grade     `json:"grade"`
	GradeAsWritten grade.Grade     `json:"grade_as_written"`
	Reason         string          `json:"reason,omitempty"`
}

type checkedCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// WriteCheckLine writes the judgement of one recorded reply as a line of JSON.
func WriteCheckLine(out io.Writer, id string, checked grade.Checked) error {
	calls := make([]checkedCall, len(checked.Calls))
	for i, call := range checked.Calls {
		calls[i] = checkedCall{call.Name, json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(checkLine{
		ID: id, Verdict: checked.Verdict, Calls: calls,
		Issues:    append([]chat.Issue{}, checked.Issues...),
		Repairs:   append([]string{}, checked.Repairs...),
		Remaining: append([]chat.Issue{}, checked.Remaining...),
		Doubts:    append([]chat.Doubt{}, checked.Doubts...),
		Revisions: checked.Revisions, Question: checked.Question,
		Grade: checked.Grade, GradeAsWritten: checked.AsWritten, Reason: checked.Reason,
	})
}

// CheckTable is the text of `eval check`: a row for each case, and then a summary.
type CheckTable struct {
	rows     *tabwriter.Writer
	verdicts map[repair.Verdict]int

	replies, graded, right, rightAsWritten int
}

// NewCheckTable writes to out.
func NewCheckTable(out io.Writer) *CheckTable {
	return &CheckTable{rows: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), verdicts: map[repair.Verdict]int{}}
}

// Add adds the judgement of one recorded reply.
func (t *CheckTable) Add(id string, checked grade.Checked) error {
	if t.replies++; t.replies == 1 {
		fmt.Fprintln(t.rows, "CASE\tVERDICT\tAS WRITTEN\tREPAIRED\tDETAIL")
	}
	t.verdicts[checked.Verdict]++
	if checked.Grade != grade.Ungraded {
		t.graded++
	}
	if checked.Grade == grade.Right {
		t.right++
	}
	if checked.AsWritten == grade.Right {
		t.rightAsWritten++
	}
	_, err := fmt.Fprintf(t.rows, "%s\t%s\t%s\t%s\t%s\n",
		terminal.Line(id), checked.Verdict, checked.AsWritten, checked.Grade, terminal.Line(checkDetail(checked)))
	return err
}

// checkDetail says why a reply is not right or, if it is, what repair did.
func checkDetail(checked grade.Checked) string {
	switch left := checked.Remaining; {
	case checked.Question != "":
		return checked.Question
	case len(left) > 1:
		return fmt.Sprintf("%s (and %d more)", left[0].Message, len(left)-1)
	case len(left) == 1:
		return left[0].Message
	case checked.Reason == "" && len(checked.Revisions) > 0:
		return checked.Revisions[0].Message
	case checked.Reason == "" && len(checked.Repairs) == 0 && len(checked.Doubts) > 0:
		return "doubt: " + checked.Doubts[0].Message
	default:
		return cmp.Or(checked.Reason, strings.Join(checked.Repairs, ", "), "-")
	}
}

// Close writes the rows and the summary.
func (t *CheckTable) Close() error {
	if t.replies > 0 {
		fmt.Fprintf(t.rows, "\nReplies: %d (%d valid, %d repairable, %d invalid, %d with no call)\n", t.replies,
			t.verdicts[repair.Valid], t.verdicts[repair.Repairable], t.verdicts[repair.Invalid], t.verdicts[repair.NoCall])
	}
	if t.graded > 0 {
		fmt.Fprintf(t.rows, "Right: %d of %d as written, %d of %d after repair\n", t.rightAsWritten, t.graded, t.right, t.graded)
	}
	return t.rows.Flush()
}
