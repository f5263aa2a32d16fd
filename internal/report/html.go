package report

import (
	"bufio"
	"context"
	"slices"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
	"toolmend/internal/text/terminal"
)

const topFieldsOnPage = 10

// pageStyle is the dashboard's, and the little that only this page needs.
var pageStyle = view.Stylesheet + `
.lines { display: grid; gap: 0.25rem; margin: 0; padding: 0 var(--pad) 0.75rem; list-style: none; overflow-wrap: anywhere; }
.figures td { font-variant-numeric: tabular-nums; white-space: nowrap; }
.card > footer.notes { display: grid; justify-content: start; gap: 0.125rem; }
h2, .verdict { overflow-wrap: anywhere; }
`

// contentPolicy lets the page use its own stylesheet, and load and run nothing.
const contentPolicy = "default-src 'none'; style-src 'unsafe-inline'"

// tones are the badge classes of the verdicts of the gate and of a rate.
var tones = map[string]string{
	string(gate.Pass): "good", string(gate.Fail): "bad", string(gate.Inconclusive): "warn",
	string(gate.Better): "good", string(gate.Worse): "bad",
}

func writeHTML(ctx context.Context, out *bufio.Writer, s subject) error {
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
	return page(s).Render(ctx, out)
}

func onlyModel(board view.Board, model string) view.Board {
	return view.Board{Results: slices.DeleteFunc(slices.Clone(board.Results), func(r metrics.Result) bool { return r.Model != model })}
}

// caveats are the footnotes of the ranking, each naming its row, since the
// leaderboard has no place for their numbers.
func (s subject) caveats() []string {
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
