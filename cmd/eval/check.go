package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/text/terminal"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Judge and repair recorded replies, with no model",
		Long: "Judge the recorded reply of each replay case, repair it where that loses and invents\n" +
			"nothing, compare its values with the conversation, and grade it. FILE is a file of\n" +
			"cases, a suite's folder or a bundled suite.\n" +
			"The exit code is 0 whatever the verdicts.",
		Example: "  bin/eval check calendar\n  bin/eval check failures.jsonl --json --policy best",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "write one JSON line a case")
	policyName := cmd.Flags().StringP("policy", "p", "", "do all that this `policy` does without a model (default: repair alone)")
	configPath := cmd.Flags().String("config", "", "read the policy from this `file` (default: toolmend.yaml, if there is one)")
	cmd.RunE = func(cmd *cobra.Command, refs []string) error {
		policy, _ := config.Preset("repair")
		if *policyName != "" {
			settings, err := config.Load(*configPath)
			if err == nil {
				policy, err = settings.Policy(*policyName)
			}
			if err != nil {
				return err
			}
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		if *asJSON {
			encoder := json.NewEncoder(out)
			encoder.SetEscapeHTML(false)
			err := checkReplies(cmd, refs, policy, func(id string, checked grade.Checked) error {
				return encoder.Encode(newCheckLine(id, checked))
			})
			return errors.Join(err, out.Flush())
		}
		table := newCheckTable(out)
		err := checkReplies(cmd, refs, policy, table.add)
		return errors.Join(err, table.finish(), out.Flush())
	}
	return cmd
}

// checkReplies passes each replay case's judgement to write. It goes on past a
// damaged case, so that the others are not lost, and fails at the end.
func checkReplies(cmd *cobra.Command, refs []string, policy config.Policy, write func(id string, checked grade.Checked) error) error {
	const maxFaults = 20
	var faults []error
	prompts := 0
	for _, ref := range refs {
		suite, err := dataset.OpenNamed(ref)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for c, err := range suite.Cases() {
			if err = cmp.Or(cmd.Context().Err(), err); err != nil {
				if faults = append(faults, err); len(faults) >= maxFaults || cmd.Context().Err() != nil {
					return errors.Join(faults...)
				}
			} else if _, reply := c.Split(); reply == nil {
				prompts++
			} else if err := write(c.ID, grade.Reply(c, *reply, policy)); err != nil {
				return err
			}
		}
	}
	if prompts > 0 {
		warn(cmd, "prompt cases have no recorded reply to check: %d skipped (eval run puts them to a model)", prompts)
	}
	return errors.Join(faults...)
}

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

func newCheckLine(id string, checked grade.Checked) checkLine {
	calls := make([]checkedCall, len(checked.Calls))
	for i, call := range checked.Calls {
		calls[i] = checkedCall{call.Name, json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))}
	}
	return checkLine{
		ID: id, Verdict: checked.Verdict, Calls: calls,
		Issues:    append([]chat.Issue{}, checked.Issues...),
		Repairs:   append([]string{}, checked.Repairs...),
		Remaining: append([]chat.Issue{}, checked.Remaining...),
		Doubts:    append([]chat.Doubt{}, checked.Doubts...),
		Revisions: checked.Revisions, Question: checked.Question,
		Grade: checked.Grade, GradeAsWritten: checked.AsWritten, Reason: checked.Reason,
	}
}

// checkTable writes a row a case, and then a summary.
type checkTable struct {
	rows     *tabwriter.Writer
	verdicts map[repair.Verdict]int

	replies, graded, right, rightAsWritten int
}

func newCheckTable(out io.Writer) *checkTable {
	return &checkTable{rows: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), verdicts: map[repair.Verdict]int{}}
}

func (t *checkTable) add(id string, checked grade.Checked) error {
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

// checkDetail is the first thing that stands between a reply and a right call, or else what repair did.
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

func (t *checkTable) finish() error {
	if t.replies > 0 {
		fmt.Fprintf(t.rows, "\nReplies: %d (%d valid, %d repairable, %d invalid, %d with no call)\n", t.replies,
			t.verdicts[repair.Valid], t.verdicts[repair.Repairable], t.verdicts[repair.Invalid], t.verdicts[repair.NoCall])
	}
	if t.graded > 0 {
		fmt.Fprintf(t.rows, "Right: %d of %d as written, %d of %d after repair\n", t.rightAsWritten, t.graded, t.right, t.graded)
	}
	return t.rows.Flush()
}
