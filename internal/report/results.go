package report

import (
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
)

const (
	fieldsPerModel = 5
	// A model can make up a field of any length.
	maxFieldName = 50
)

// mainRates are those of a result that the gate tests, and otherRates the rest.
var mainRates, otherRates = resultRates(true), resultRates(false)

func resultRates(gated bool) []metrics.Measure {
	return metrics.Measures(func(info metrics.RateInfo) bool {
		return info.Levels&metrics.OfResult != 0 && info.GateRank > 0 == gated
	})
}

// setup describes the run: its cases, and its models' settings, with the shared ones listed once.
func (s runResults) setup() section {
	run := s.Run
	scope := fmt.Sprintf("%s × %s", view.Plural(run.Cases, "case"), view.Plural(run.Repeat, "repeat"))
	if suites := run.Selection.Suites; len(suites) > 0 {
		scope += " from " + listFirst(suites, 5, func(suite string) string { return suite })
	}
	items := []string{fmt.Sprintf("%s, seed %d, started %s", scope, run.Seed, view.Moment(run.StartedAt))}
	if s.Kind != record.AllCases {
		items = append(items, fmt.Sprintf("Only the %s cases are counted here", s.Kind))
	}

	var shared []string
	if len(run.Models) > 1 {
		shared = settingsOf(run.Models[0])
		for _, model := range run.Models[1:] {
			own := settingsOf(model)
			shared = slices.DeleteFunc(shared, func(setting string) bool { return !slices.Contains(own, setting) })
		}
	}
	if len(shared) > 0 {
		items = append(items, "All models: "+strings.Join(shared, ", "))
	}
	for _, model := range run.Models {
		own := slices.DeleteFunc(settingsOf(model), func(setting string) bool { return slices.Contains(shared, setting) })
		if len(own) > 0 {
			items = append(items, model.Name+": "+strings.Join(own, ", "))
		}
	}
	return section{title: "Run " + runName(run.ID, run.Label), items: items}
}

func settingsOf(model chat.ModelConfig) []string {
	settings := []string{joinNonEmpty(" ", model.Server, model.ServerVersion), model.Quantization}
	if digest := strings.TrimPrefix(model.Digest, "sha256:"); digest != "" {
		settings = append(settings, fmt.Sprintf("digest %.12s", digest))
	}
	options := model.Options
	settings = append(settings, fmt.Sprintf("temperature %g", options.Temperature))
	if options.MaxTokens > 0 {
		settings = append(settings, fmt.Sprintf("max tokens %d", options.MaxTokens))
	}
	if options.NumCtx > 0 {
		settings = append(settings, fmt.Sprintf("context %d", options.NumCtx))
	}
	if options.Think != nil {
		settings = append(settings, fmt.Sprintf("think %t", *options.Think))
	}
	if model.Retries != nil {
		settings = append(settings, fmt.Sprintf("retry cap %d", *model.Retries))
	}
	return slices.DeleteFunc(settings, func(setting string) bool { return setting == "" })
}

// ranking is the main table, with its footnotes.
func (s runResults) ranking() section {
	var notes footnotes
	ranking := section{title: joinNonEmpty(" ", "Ranked by right rate", notes.markRun(s.Run))}
	if len(s.ranked) == 0 {
		ranking.items, ranking.notes = []string{"There are no trials to report."}, notes.lines()
		return ranking
	}
	ranking.table.header = []cell{{"model", "policy"}}
	for _, rate := range mainRates {
		heading, _, _ := strings.Cut(rate.Label(), " ")
		ranking.table.header = append(ranking.table.header, cell{top: heading})
	}
	ranking.table.header = append(ranking.table.header, cell{top: "retries"}, cell{"tokens", "latency"})
	for _, r := range s.ranked {
		row := []cell{{r.Model, joinNonEmpty(" ", r.Policy, notes.markRow(r))}}
		for _, rate := range mainRates {
			figure := rateCell(rate.InHeadline(r.Headline))
			if rate == metrics.Validity && r.Constrained {
				figure.below = joinNonEmpty(" ", figure.below, notes.mark("%s", view.Constrained.Text))
			}
			row = append(row, figure)
		}
		ranking.table.rows = append(ranking.table.rows, append(row, cell{top: view.RetriesPerTrial(r)}, cell{view.TokensPerTrial(r), view.LatencyPerTrial(r)}))
	}
	const legend = "Each rate has its 95% interval and its count, k/n. A dash means nothing to count. Costs are per trial."
	ranking.notes = append([]string{legend}, notes.lines()...)
	return ranking
}

// failingFields ranks each model's fields by their failed calls.
func (s runResults) failingFields() section {
	fields := table{header: cells("model / policy", "field", "failed", "validity", "correction", "fallback")}
	for _, r := range s.bestPolicies() {
		name := r.Model + " / " + r.Policy
		for _, f := range (view.Board{Results: []metrics.Result{r}}).WorstFields(fieldsPerModel, metrics.CallRates.Failures) {
			fields.rows = append(fields.rows, cells(name, view.Clip(joinNonEmpty(".", f.Tool, f.Field), maxFieldName), view.Count(f.Failures()),
				shortRate(f.Validity), shortRate(f.Correction), shortRate(f.Fallback)))
			name = ""
		}
	}
	return section{title: "Top failing fields", table: fields}
}
