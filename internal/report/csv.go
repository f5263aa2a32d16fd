package report

import (
	"bufio"
	"context"
	"math"
	"slices"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
	"toolmend/internal/text/sheet"
	"toolmend/internal/text/terminal"
)

// writeCSV writes one table: the comparisons if there is a baseline, or else the rates.
func writeCSV(_ context.Context, out *bufio.Writer, s subject) error {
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

// number is an empty cell for an absent figure.
func number(value *float64) any {
	if value == nil {
		return nil
	}
	return math.Round(*value*1e6) / 1e6
}

func rateRows(w rowWriter, run string, results []metrics.Result) {
	header := []any{"run", "model", "policy", "tool", "field", "constrained"}
	for _, measure := range view.Measures {
		header = append(header, measure.Key, measure.Key+"_k", measure.Key+"_n", measure.Key+"_low", measure.Key+"_high")
	}
	totals := []any{"trials", "errors", "policy_only", "retries_per_trial", "tokens_per_trial", "latency_ms_per_trial"}
	w.Row(slices.Concat(header, totals)...)

	for _, r := range results {
		row := func(tool, field string, rates metrics.Headline, totals []any) {
			values := []any{run, r.Model, r.Policy, tool, field, r.Constrained}
			for _, measure := range view.Measures {
				if rate := measure.Of(rates); rate != nil {
					values = append(values, number(new(rate.Value())), rate.K, rate.N, number(&rate.Low), number(&rate.High))
				} else {
					values = append(values, nil, nil, nil, nil, nil)
				}
			}
			w.Row(append(values, totals...)...)
		}
		row("", "", r.Headline, []any{r.Trials, r.Errors(), r.PolicyOnly, number(r.RetriesPerTrial), number(r.TokensPerTrial), number(r.LatencyMSPerTrial)})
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
				number(&r.Change), number(&r.Low), number(&r.High), number(&r.PCorrected), number(r.Detectable), r.Direction)
		}
	}
}
