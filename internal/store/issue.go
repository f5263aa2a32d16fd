package store

import (
	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
)

// valueBytes is how much of a bad value is kept apart from its transcript.
const valueBytes = 120

// issueRow is a grade.FirstIssue as it is stored.
type issueRow struct {
	tool, field           string
	kind                  chat.Kind
	hidden                bool
	sent, became, message string
	fate                  grade.Fate
}

func issuesOf(transcript loop.Transcript) []issueRow {
	var rows []issueRow
	for _, issue := range grade.FirstIssues(transcript) {
		rows = append(rows, issueRow{
			tool: issue.Tool, field: issue.Field, kind: issue.Kind, hidden: issue.Hidden, fate: issue.Fate,
			sent: clip(issue.Sent, valueBytes), became: clip(issue.Final, valueBytes), message: clip(issue.Message, 4*valueBytes),
		})
	}
	return rows
}

type issueKey struct {
	arm    int64
	replay bool
	issueRow
}

// exampleCount counts something, and names the first trial that had it.
type exampleCount struct {
	count   int
	example TrialID
}

func (b *batch) countIssues(id TrialID, c *cluster, issues []issueRow) {
	for _, issue := range issues {
		key := issueKey{c.key.arm, c.replay, issue}
		if b.issues[key] == nil {
			b.issues[key] = &exampleCount{example: id}
		}
		b.issues[key].count++
	}
}

func (b *batch) flushIssues() error {
	for key, seen := range b.issues {
		err := b.tx.exec(`INSERT INTO issue_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET count = count + excluded.count`,
			key.arm, key.tool, key.field, key.replay, string(key.kind), key.hidden, key.sent, key.became, string(key.fate), key.message,
			seen.count, int64(seen.example))
		if err != nil {
			return err
		}
	}
	return nil
}
