package store

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
)

// Fate is what became of a first attempt's issue.
type Fate string

// The fates of an issue.
const (
	// Corrected means that the call's last successor, or its repair, has no issue
	// there. For a field it is the last readable one, as in correction success.
	Corrected Fate = "corrected"
	// StillWrong means that it still has one.
	StillWrong Fate = "still_wrong"
	// NotRetried means that the call was neither repaired nor sent again.
	NotRetried Fate = "not_retried"
)

// valueBytes is how much of a bad value is kept apart from its transcript.
const valueBytes = 120

// issueRow is one issue of a first attempt. Values are JSON, or "" for none.
type issueRow struct {
	tool, field           string
	kind                  chat.Kind
	hidden                bool
	sent, became, message string
	fate                  Fate
}

func issuesOf(transcript loop.Transcript) []issueRow {
	var rows []issueRow
	for _, step := range transcript.Steps {
		if len(step.Attempts) == 0 {
			continue
		}
		for i, call := range step.Attempts[0].Calls {
			if !call.Valid() {
				rows = append(rows, issuesOfCall(call, step.Successors(i))...)
			}
		}
	}
	return rows
}

func issuesOfCall(call repair.Call, successors []repair.Call) []issueRow {
	ofCall, ofFields := call, call
	for _, successor := range successors {
		if ofCall = successor; successor.FieldsChecked() {
			ofFields = successor
		}
	}
	followed := len(successors) > 0 || call.Repaired != nil
	sent, callEnd, fieldsEnd := newValues(call.Sent), ending{}, ending{}
	if followed {
		callEnd, fieldsEnd = endingOf(ofCall), endingOf(ofFields)
	}
	rows := make([]issueRow, len(call.Issues))
	for i, issue := range call.Issues {
		end := fieldsEnd
		if issue.Field == "" {
			end = callEnd
		}
		rows[i] = issueRow{
			tool: issue.Tool, field: issue.Field, kind: issue.Kind, hidden: issue.Hidden,
			sent: sent.at(issue), became: end.at(issue), message: clip(issue.Message, 4*valueBytes), fate: Corrected,
		}
		if !followed {
			rows[i].fate = NotRetried
		} else if slices.ContainsFunc(end.open, func(open chat.Issue) bool { return open.Field == issue.Field }) {
			rows[i].fate = StillWrong
		}
	}
	return rows
}

// ending is a call's last version, with the issues that it still has.
type ending struct {
	values
	open []chat.Issue
}

func endingOf(call repair.Call) ending {
	end := ending{open: call.Open()}
	if final := call.Final(); len(final) > 0 {
		end.values = newValues(final[0])
	}
	return end
}

// values finds what a call holds at the place of an issue.
type values struct {
	call      chat.Call
	arguments any
}

func newValues(call chat.Call) values {
	// Arguments that cannot be read have no value at any field.
	arguments, _ := jsonval.Decode(call.Arguments)
	return values{call, arguments}
}

func (v values) at(issue chat.Issue) string {
	switch {
	case issue.Kind == chat.KindUnknownTool:
		return clip(v.call.Name, valueBytes)
	case issue.Field == "" || issue.Pointer == "":
		return clip(v.call.Arguments, valueBytes)
	}
	value, ok := jsonval.At(v.arguments, issue.Pointer)
	if !ok {
		return ""
	}
	return clip(jsonval.Encode(value), valueBytes)
}

type issueKey struct {
	arm    int64
	replay bool
	issueRow
}

type issueCount struct {
	count   int
	example TrialID
}

func (b *batch) countIssues(id TrialID, c *cluster, issues []issueRow) {
	for _, issue := range issues {
		key := issueKey{c.key.arm, c.replay, issue}
		if b.issues[key] == nil {
			b.issues[key] = &issueCount{example: id}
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
