package lint

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"toolmend/internal/text/terminal"
)

// WriteText writes the findings tool by tool, and then their counts.
func (r *Report) WriteText(w io.Writer) error {
	var tools []string
	byTool, counts := map[string][]Finding{}, map[Code]int{}
	for _, finding := range r.Findings {
		if byTool[finding.Tool] == nil {
			tools = append(tools, finding.Tool)
		}
		byTool[finding.Tool] = append(byTool[finding.Tool], finding)
		counts[finding.Code]++
	}
	out := bufio.NewWriter(w)
	for _, tool := range tools {
		fmt.Fprintln(out, terminal.Line(tool))
		for _, f := range byTool[tool] {
			if f.Case != "" {
				f.Message = "case " + f.Case + ": " + f.Message
			}
			fmt.Fprintf(out, "  %s [%s] %s\n    fix: %s\n", terminal.Line(cmp.Or(f.Field, "(tool)")), f.Code, terminal.Line(f.Message), terminal.Line(f.Fix))
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintf(out, "Findings for %s: %d, in %d of %d tools\n", r.Backend, len(r.Findings), len(tools), r.Tools)
	var parts []string
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[code], code))
	}
	if parts != nil {
		fmt.Fprintln(out, strings.Join(parts, ", "))
	}
	return out.Flush()
}
