package grade

import (
	"sync"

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

// FirstIssue is an issue of a first attempt, and what became of it.
type FirstIssue struct {
	chat.Issue
	// Sent and Final are the first and the last value there as JSON, or empty for none.
	Sent, Final string
	Fate        Fate
}

// FirstIssues lists the issues of each step's first attempt.
func FirstIssues(t loop.Transcript) []FirstIssue {
	var issues []FirstIssue
	for _, step := range t.Steps {
		if len(step.Attempts) == 0 {
			continue
		}
		for i, call := range step.Attempts[0].Calls {
			if !call.Valid() {
				issues = append(issues, followIssues(call, step.Successors(i))...)
			}
		}
	}
	return issues
}

// lastVersions gives the newest version of a call, and the newest whose fields
// were validated. An unreadable one has no issue at a field only because
// nobody could look, so it corrects nothing.
func lastVersions(call repair.Call, successors []repair.Call) (last, checked repair.Call) {
	last, checked = call, call
	for _, last = range successors {
		if last.FieldsChecked() {
			checked = last
		}
	}
	return last, checked
}

func followIssues(call repair.Call, successors []repair.Call) []FirstIssue {
	last, checked := lastVersions(call, successors)
	sent, inLast, inChecked := valuesOf(call.Sent), valuesOf(last.Final()...), valuesOf(checked.Final()...)
	issues := make([]FirstIssue, len(call.Issues))
	for i, issue := range call.Issues {
		issues[i] = FirstIssue{Issue: issue, Sent: sent(issue), Fate: NotRetried}
		if len(successors) == 0 && call.Repaired == nil {
			continue
		}
		end, final := checked, inChecked
		if issue.Field == "" {
			end, final = last, inLast
		}
		issues[i].Final, issues[i].Fate = final(issue), Corrected
		if hasIssueAt(end.Open(), issue.Field) {
			issues[i].Fate = StillWrong
		}
	}
	return issues
}

// valuesOf returns a lookup of what the first of some calls holds at the place of an issue.
func valuesOf(calls ...chat.Call) func(chat.Issue) string {
	var call chat.Call
	if len(calls) > 0 {
		call = calls[0]
	}
	// Arguments that cannot be read have no value at any field.
	arguments := sync.OnceValue(func() any {
		value, _ := jsonval.Decode(call.Arguments)
		return value
	})
	return func(issue chat.Issue) string {
		if issue.Kind == chat.KindUnknownTool {
			return call.Name
		}
		if issue.Field == "" || issue.Pointer == "" {
			return call.Arguments
		}
		if value, ok := jsonval.At(arguments(), issue.Pointer); ok {
			return jsonval.Encode(value)
		}
		return ""
	}
}
