package loop

import (
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/loop/repair"
)

// checks is what each call passes through after its schema and any repair.
// Batch names the tool of each call of the reply.
var checks = []func(t *trial, call repair.Call, batch []string) checkResult{
	checkGuesses,
	checkDoubts,
}

// checkResult is what one check found. An issue makes the call invalid, and a doubt does not.
type checkResult struct {
	issues []chat.Issue
	doubts []chat.Doubt
	// compared is true if the call's values were compared with the conversation.
	compared bool
}

func (t *trial) check(calls []repair.Call) {
	batch := toolsOf(calls)
	for i := range calls {
		for _, check := range checks {
			check(t, calls[i], batch).addTo(&calls[i])
		}
	}
}

func toolsOf(calls []repair.Call) (names []string) {
	for _, call := range calls {
		names = append(names, slices.Repeat([]string{call.Tool}, len(call.Final()))...)
	}
	return names
}

func (r checkResult) addTo(call *repair.Call) {
	if call.Repaired != nil {
		call.Remaining = append(call.Remaining, r.issues...)
	} else {
		call.Issues = append(call.Issues, r.issues...)
	}
	call.Doubts, call.Compared = append(call.Doubts, r.doubts...), call.Compared || r.compared
}

func hasIssueAt(call repair.Call, pointer string) bool {
	return slices.ContainsFunc(call.Open(), func(issue chat.Issue) bool { return issue.Pointer == pointer })
}
