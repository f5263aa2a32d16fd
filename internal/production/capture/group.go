package capture

import (
	"cmp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/repair"
)

// Group names a failure by its tools, fields and kinds of issue, as in
// "book: minutes type, start format". It is "" for calls that pass.
func Group(calls []repair.Call) string {
	faults := map[string][]string{}
	for _, call := range calls {
		for _, issue := range call.Issues {
			tool := cmp.Or(call.Tool, chat.UnknownTool)
			faults[tool] = append(faults[tool], strings.TrimSpace(issue.Field+" "+string(issue.Kind)))
		}
	}
	var parts []string
	for tool, list := range faults {
		slices.Sort(list)
		parts = append(parts, tool+": "+strings.Join(slices.Compact(list), ", "))
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// Fault is one part of a group's name.
type Fault struct {
	Tool, Field string
	Kind        chat.Kind
}

// Faults takes the name of a group apart, for display.
func Faults(group string) []Fault {
	var faults []Fault
	for part := range strings.SplitSeq(group, "; ") {
		tool, list, _ := strings.Cut(part, ": ")
		for fault := range strings.SplitSeq(list, ", ") {
			end := strings.LastIndexByte(fault, ' ')
			faults = append(faults, Fault{Tool: tool, Field: fault[:max(0, end)], Kind: chat.Kind(fault[end+1:])})
		}
	}
	return faults
}
