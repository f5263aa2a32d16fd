package store

import (
	"cmp"
	"context"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
)

// LeftOut stands in an IssueMatch for the value of a field that was not sent.
const LeftOut = "(left out)"

// IssueMatch picks first-attempt issues by what FieldDetail shows of them. Empty fields match any.
type IssueMatch struct {
	Tool, Field           string
	Kind                  chat.Kind
	Message, Sent, Became string
	Fate                  grade.Fate
}

// CountIssues counts a trial's issues that match. It reads the transcript, so a pruned trial has none.
func (s *Store) CountIssues(ctx context.Context, id TrialID, m IssueMatch) (n int, err error) {
	trials, err := allRows(ctx, s.db, scanTrial, selectTrials+` WHERE t.id = ?`, id)
	fits := func(wanted, value string) bool { return wanted == "" || wanted == cmp.Or(value, LeftOut) }
	for _, trial := range trials {
		for _, issue := range issuesOf(trial.Transcript) {
			if fits(m.Tool, issue.tool) && fits(m.Field, issue.field) && fits(string(m.Kind), string(issue.kind)) &&
				fits(m.Message, issue.message) && fits(m.Sent, issue.sent) && fits(m.Became, issue.became) && fits(string(m.Fate), string(issue.fate)) {
				n++
			}
		}
	}
	return n, err
}
