package report

import (
	"bufio"
	"context"
	"math"
	"slices"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/text/sheet"
	"toolmend/internal/text/terminal"
)

// writeCSV writes one table: the comparisons if there is a baseline, or else the rates.
func writeCSV(_ context.Context, out *bufio.Writer, s runResults) error {
	w := rowWriter{sheet.NewWriter(out)}
	if s.Verdict != nil && s.Verdict.Baseline != nil {
		comparisonRows(w, s.Run.ID, s.Verdict)
	} else {
		rateRows(w, s.Run.ID, s.results)
	}
	return w.Flush()
}

// rowWriter also spells out control characters, since CSV often goes to a terminal.
type rowWriter struct{ sheet.Writer }

func (w rowWriter) Row(cells ...any) {
	for i, cell := range cells {
		if text, is := cell.(string); is {
			cells[i] = terminal.Line(text)
		}
	}
	w.Writer.Row(cells...)
}

// numberCell is an empty cell for an absent figure.
func numberCell(value *float64) any {
	if value == nil {
		return nil
	}
	return math.Round(*value*1e6) / 1e6
}

func rateHeadings(measures []metrics.Measure) (headings []any) {
	for _, measure := range measures {
		for _, suffix := range []string{"", "_k", "_n", "_low", "_high"} {
			headings = append(headings, string(measure)+suffix)
		}
	}
	return headings
}

func rateCells(measures []metrics.Measure, rates metrics.Headline) (values []any) {
	for _, measure := range measures {
		if rate := measure.InHeadline(rates); rate != nil {
			values = append(values, numberCell(new(rate.Value())), rate.K, rate.N, numberCell(&rate.Low), numberCell(&rate.High))
		} else {
			values = append(values, nil, nil, nil, nil, nil)
		}
	}
	return values
}

func rateRows(w rowWriter, run string, results []metrics.Result) {
	totals := []any{"trials", "errors", "policy_only", "retries_per_trial", "tokens_per_trial", "latency_ms_per_trial"}
	w.Row(slices.Concat([]any{"run", "model", "policy", "tool", "field", "constrained"}, rateHeadings(mainRates), totals, rateHeadings(otherRates))...)

	for _, r := range results {
		row := func(tool, field string, rates metrics.Headline, totals []any) {
			w.Row(slices.Concat([]any{run, r.Model, r.Policy, tool, field, r.Constrained}, rateCells(mainRates, rates), totals, rateCells(otherRates, rates))...)
		}
		row("", "", r.Headline, []any{r.Trials, r.Errors(), r.PolicyOnly, numberCell(r.RetriesPerTrial), numberCell(r.TokensPerTrial), numberCell(r.LatencyMSPerTrial)})
		blank := make([]any, len(totals))
		for _, tool := range r.Tools {
			row(tool.Tool, "", metrics.Headline{CallRates: tool.CallRates}, blank)
		}
		for _, field := range r.Fields {
			row(field.Tool, field.Field, metrics.Headline{CallRates: field.CallRates}, blank)
		}
	}
}

func comparisonRows(w rowWriter, run string, v *gate.Verdict) {
	w.Row("run", "baseline", "gate", "model", "base_model", "policy", "rate", "cases", "base_k", "base_n", "new_k", "new_n",
		"change", "low", "high", "p_corrected", "detectable", "direction")
	for _, c := range v.Comparisons {
		for _, r := range c.Rates {
			w.Row(run, v.Baseline.ID, v.Status, c.New.Model, c.Base.Model, c.New.Policy, r.Rate, r.Cases, r.Base.K, r.Base.N, r.New.K, r.New.N,
				numberCell(&r.Change), numberCell(&r.Low), numberCell(&r.High), numberCell(&r.PCorrected), numberCell(r.Detectable), r.Direction)
		}
	}
}
