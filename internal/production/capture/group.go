package capture

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/repair"
)

// Fault is one part of a group's name: an issue or a doubt at a field.
type Fault struct {
	Tool, Field string
	Kind        chat.Kind
}

// IsDoubt tells a doubt from an issue.
func (f Fault) IsDoubt() bool {
	return slices.Contains([]chat.DoubtKind{chat.Contradicted, chat.Unsupported, chat.Omitted}, chat.DoubtKind(f.Kind))
}

// Group names a failure by its tools, fields and kinds of issue, as in
// "book: minutes type, start format". Calls that pass are named by their doubts.
func Group(calls []repair.Call) string {
	var faults []Fault
	for _, call := range calls {
		for _, issue := range call.Issues {
			faults = append(faults, Fault{call.Tool, publicField(issue.Field, issue.Pointer), issue.Kind})
		}
	}
	if len(faults) == 0 {
		return DoubtGroup(calls)
	}
	return groupName(faults)
}

// DoubtGroup names the doubts of some calls, as in "book: day contradicted". It is "" without any.
func DoubtGroup(calls []repair.Call) string {
	var faults []Fault
	for _, call := range calls {
		for _, doubt := range call.Doubts {
			faults = append(faults, Fault{call.Tool, publicField(doubt.Field, doubt.Pointer), chat.Kind(doubt.Kind)})
		}
	}
	return groupName(faults)
}

const kindNames = `unknown_tool|malformed_json|call_in_text|truncated|unparsed|missing|unknown_field|type|enum|format|` +
	`pattern|range|length|rule|other|contradicted|unsupported|omitted`

var (
	// A field may hold commas, so a fault ends only at a kind.
	firstFault = regexp.MustCompile(`(?s)^(?:("(?:[^"\\]|\\.)*"|.*?) )??(` + kindNames + `)(, |; |$)`)
	// needsQuotes matches the few fields that firstFault would misread.
	needsQuotes = regexp.MustCompile(`^"|(?:^| )(?:` + kindNames + `)[,;](?: |$)`)
)

func groupName(faults []Fault) string {
	byTool := map[string][]string{}
	for _, fault := range faults {
		if strings.ContainsAny(fault.Field, `",;`) && needsQuotes.MatchString(fault.Field) {
			fault.Field = strconv.Quote(fault.Field)
		}
		tool := cmp.Or(fault.Tool, chat.UnknownTool)
		byTool[tool] = append(byTool[tool], strings.TrimSpace(fault.Field+" "+string(fault.Kind)))
	}
	var parts []string
	for tool, list := range byTool {
		slices.Sort(list)
		parts = append(parts, tool+": "+strings.Join(slices.Compact(list), ", "))
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// Faults takes the name of a group apart.
func Faults(group string) (faults []Fault) {
	tool, rest, _ := strings.Cut(group, ": ")
	for match := firstFault.FindStringSubmatch(rest); match != nil; match = firstFault.FindStringSubmatch(rest) {
		field := match[1]
		if unquoted, err := strconv.Unquote(field); err == nil && field[0] == '"' {
			field = unquoted
		}
		faults = append(faults, Fault{tool, field, chat.Kind(match[2])})
		if rest = rest[len(match[0]):]; match[3] == "; " {
			tool, rest, _ = strings.Cut(rest, ": ")
		}
	}
	return faults
}
