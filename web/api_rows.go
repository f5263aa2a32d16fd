package web

import (
	"slices"
	"time"

	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/text/sheet"
)

func resultRows(w sheet.Writer, results []metrics.Result) {
	head := append([]any{"model", "policy", "trials"}, headlineHeads()...)
	for _, outcome := range loop.Outcomes {
		head = append(head, "outcome_"+outcome)
	}
	w.Row(append(head, "retries_per_trial", "tokens_per_trial", "latency_ms_per_trial", "constrained", "policy_only")...)
	for _, r := range results {
		row := append([]any{r.Model, r.Policy, r.Trials}, headlineCells(r.Headline)...)
		for _, outcome := range loop.Outcomes {
			row = append(row, r.Outcomes[string(outcome)])
		}
		w.Row(append(row, optional(r.RetriesPerTrial), optional(r.TokensPerTrial), optional(r.LatencyMSPerTrial), r.Constrained, r.PolicyOnly)...)
	}
}

// fieldRows has a row for each tool, with an empty field, and for each field.
func fieldRows(w sheet.Writer, results []metrics.Result) {
	rates := metrics.MeasuresAt(metrics.OfTool)
	w.Row(append([]any{"model", "policy", "tool", "field"}, rateHeads(rates...)...)...)
	for _, r := range results {
		row := func(tool, field string) {
			cells := []any{r.Model, r.Policy, tool, field}
			for _, rate := range rates {
				cells = append(cells, rateCells(rate.InResult(&r, tool, field))...)
			}
			w.Row(cells...)
		}
		for _, t := range r.Tools {
			row(t.Tool, "")
		}
		for _, f := range r.Fields {
			row(f.Tool, f.Field)
		}
	}
}

func retryRows(w sheet.Writer, results []metrics.Result) {
	w.Row(slices.Concat([]any{"model", "policy", "retry", "tokens", "latency_ms"}, rateHeads("healed"))...)
	for _, r := range results {
		for _, retry := range r.Retries {
			w.Row(slices.Concat([]any{r.Model, r.Policy, retry.Retry, retry.Cost.Tokens(), retry.Cost.LatencyMS}, rateCells(retry.Healed))...)
		}
	}
}

func passKRows(w sheet.Writer, results []metrics.Result) {
	w.Row("model", "policy", "k", "pass_k", "cases")
	for _, r := range results {
		for _, pass := range r.PassK {
			w.Row(r.Model, r.Policy, pass.K, pass.Value, pass.Cases)
		}
	}
}

// rateHeads and rateCells give each rate five columns, which are empty for an absent one.
func rateHeads(names ...metrics.Measure) (cells []any) {
	for _, name := range names {
		cells = append(cells, name, name+"_k", name+"_n", name+"_low", name+"_high")
	}
	return cells
}

func rateCells(rates ...*metrics.Rate) (cells []any) {
	for _, rate := range rates {
		if rate == nil {
			cells = append(cells, nil, nil, nil, nil, nil)
		} else {
			cells = append(cells, rate.Value(), rate.K, rate.N, rate.Low, rate.High)
		}
	}
	return cells
}

func optional(value *float64) any {
	if value == nil {
		return nil
	}
	return *value
}

var resultRates = metrics.MeasuresAt(metrics.OfResult)

func headlineHeads() []any { return rateHeads(resultRates...) }

func headlineCells(headline metrics.Headline) (cells []any) {
	for _, rate := range resultRates {
		cells = append(cells, rateCells(rate.InHeadline(headline))...)
	}
	return cells
}

func timeCell(t time.Time) string { return t.UTC().Format(time.RFC3339) }
