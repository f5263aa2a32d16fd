package report

import (
	"bufio"
	"context"

	"toolmend/internal/gate"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

const topFieldsOnPage = 10

// pageStyle is the dashboard's, and the little that only this page needs.
var pageStyle = view.Stylesheet + `
.lines { display: grid; gap: 0.25rem; margin: 0; padding: 0 var(--pad) 0.75rem; list-style: none; overflow-wrap: anywhere; }
.figures td { font-variant-numeric: tabular-nums; white-space: nowrap; }
.card > footer.notes { display: grid; justify-content: start; gap: 0.125rem; }
.worse { padding: 0.75rem var(--pad); border-top: 1px solid var(--line); overflow-wrap: anywhere; }
h2, .verdict { overflow-wrap: anywhere; }
`

// contentPolicy lets the page use its own stylesheet, and load and run nothing.
const contentPolicy = "default-src 'none'; style-src 'unsafe-inline'"

// tones are the badge classes of the verdicts of the gate and of a rate.
var tones = map[string]string{
	string(gate.Pass): "good", string(gate.Fail): "bad", string(gate.Inconclusive): "warn",
	string(gate.Better): "good", string(gate.Worse): "bad",
}

// htmlReport adds what only the HTML page reads from the store.
type htmlReport struct {
	runResults
	// misses is indexed like the models' best policies, and worse like the verdict's comparisons.
	misses [][]store.MissGroup
	worse  [][]worseCase
}

func writeHTML(ctx context.Context, out *bufio.Writer, s runResults) error {
	report := htmlReport{runResults: s}
	for _, best := range s.bestPolicies() {
		misses, err := s.Store.Misses(ctx, store.MissQuery{Run: s.Run.ID, Cases: s.Kind, Model: best.Model, Policy: best.Policy, Limit: topFieldsOnPage, Examples: 1})
		if err != nil {
			return err
		}
		report.misses = append(report.misses, misses)
	}
	for i := 0; s.Verdict != nil && i < len(s.Verdict.Comparisons); i++ {
		worse, err := s.worseCases(ctx, s.Verdict.Comparisons[i])
		if err != nil {
			return err
		}
		report.worse = append(report.worse, worse)
	}
	// The components escape markup, but would pass on a name's control characters.
	for i := range s.ranked {
		r := &s.ranked[i]
		r.Model, r.Policy = terminal.Line(r.Model), terminal.Line(r.Policy)
		for j, tool := range r.Tools {
			r.Tools[j].Tool = terminal.Line(tool.Tool)
		}
		for j, field := range r.Fields {
			r.Fields[j].Tool, r.Fields[j].Field = terminal.Line(field.Tool), terminal.Line(field.Field)
		}
	}
	return page(report).Render(ctx, out)
}

// caveats are the footnotes of the ranking, each naming its row, since the
// leaderboard has no place for their numbers.
func (s runResults) caveats() []string {
	var caveats footnotes
	caveats.markRun(s.Run)
	for _, r := range s.ranked {
		var own footnotes
		// The leaderboard marks these itself.
		r.PolicyOnly = 0
		own.markRow(r)
		for _, text := range own {
			caveats = append(caveats, gate.Arm{Model: r.Model, Policy: r.Policy}.String()+": "+text)
		}
	}
	return caveats
}
