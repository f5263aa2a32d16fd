package loop

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

// repeatsItself reports whether the last attempt sent an invalid call that an earlier one had sent.
func (s Step) repeatsItself() bool {
	end := len(s.Attempts) - 1
	for _, call := range s.Attempts[end].Calls {
		if len(call.Open()) == 0 {
			continue
		}
		for _, earlier := range s.Attempts[:end] {
			if slices.ContainsFunc(earlier.Calls, func(other repair.Call) bool {
				return len(other.Open()) > 0 && sameCall(call, other)
			}) {
				return true
			}
		}
	}
	return false
}

// drifted reports whether the last retry changed or dropped a value, or a
// call, that was valid in the first attempt.
func (s Step) drifted() bool {
	last := s.Attempts[len(s.Attempts)-1]
	// Text, or a reply that names no tool, withdraws nothing in particular.
	if !slices.ContainsFunc(last.Calls, func(call repair.Call) bool { return call.Tool != chat.UnknownTool }) {
		return false
	}
	for i, call := range s.Attempts[0].Calls {
		j := slices.Index(last.Succeeds, i)
		if j < 0 {
			if len(call.Open()) == 0 {
				return true
			}
			continue
		}
		later := arguments(last.Calls[j])
		if later == nil {
			continue
		}
		for pointer, value := range jsonval.Leaves(arguments(call)) {
			if issueCovers(call, pointer) {
				continue
			}
			if now, ok := jsonval.At(later, pointer); !ok || !jsonval.Equal(value, now) {
				return true
			}
		}
	}
	return false
}

// issueCovers reports whether an issue covers the value at pointer. One of the
// whole call covers every value, and a rule may be met by changing any.
func issueCovers(call repair.Call, pointer string) bool {
	return slices.ContainsFunc(call.Open(), func(issue chat.Issue) bool {
		return issue.Kind == chat.KindRule || pointer == issue.Pointer || strings.HasPrefix(pointer, issue.Pointer+"/")
	})
}
