package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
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

// setup says once what the rows of the table have in common.
func (s subject) setup() section {
	run := s.Run
	scope := fmt.Sprintf("%s × %s", view.Plural(run.Cases, "case"), view.Plural(run.Repeat, "repeat"))
	if suites := run.Selection.Suites; len(suites) > 0 {
		scope += " from " + someOf(suites, 5, func(suite string) string { return suite })
	}
	items := []string{fmt.Sprintf("%s, seed %d, started %s", scope, run.Seed, view.Moment(run.StartedAt))}
	if s.Kind != store.AllCases {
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
	settings := []string{joined(" ", model.Server, model.ServerVersion), model.Quantization}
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

// footnotes numbers caveats in the order of their first use.
type footnotes []string

func (f *footnotes) mark(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(*f, text) {
		*f = append(*f, text)
	}
	return fmt.Sprintf("[%d]", slices.Index(*f, text)+1)
}

func (f *footnotes) lines() []string {
	lines := make([]string, len(*f))
	for i, text := range *f {
		lines[i] = fmt.Sprintf("[%d] %s", i+1, text)
	}
	return lines
}

// markRun notes what is true of every row.
func (f *footnotes) markRun(run store.Run) (marks string) {
	if run.Status != store.Complete {
		state := map[store.Status]string{store.Running: "is still running", store.Died: "died, and is incomplete"}[run.Status]
		marks += f.mark("The run %s: %s of %s are done.", cmp.Or(state, "is incomplete"), view.Count(run.Done), view.Plural(run.Planned(), "trial"))
	}
	if missing := run.MissingShards(); len(missing) > 0 {
		name := func(shard int) string { return fmt.Sprintf("%d/%d", shard, run.ShardCount) }
		marks += f.mark("Missing shards: %s.", someOf(missing, 20, name))
	}
	if run.PlaybackOf != "" {
		marks += f.mark("Recorded: no model was called. The replies are those of run %s, made on %s.",
			run.PlaybackOf, run.RecordedAt.UTC().Format(time.DateOnly))
	}
	return marks
}

func (f *footnotes) markRow(r metrics.Result) (marks string) {
	if r.Errors() > 0 {
		marks += f.mark("%s of %s ended in error, and count in no rate.", view.Count(r.Errors()), view.Plural(r.Trials, "trial"))
	}
	if r.PolicyOnly > 0 {
		marks += f.mark("%s passed without a model call, which speaks for the policy and not for the model.", view.Plural(r.PolicyOnly, "replay trial"))
	}
	if n := r.Outcomes[string(loop.Rescued)]; n > 0 {
		marks += f.mark("A second look rescued %s. A first attempt without a call still counts as missed.", view.Plural(n, "trial"))
	}
	if n := r.Outcomes[string(loop.Revised)]; n > 0 {
		marks += f.mark("The loop revised a valid call in %s, after a doubt. That leaves validity as it is.", view.Plural(n, "trial"))
	}
	if n := r.Flags[grade.OutOfSteps]; n > 0 {
		marks += f.mark("%s ran out of steps. The fallback rate counts only failed calls.", view.Plural(n, "trial"))
	}
	if cost := r.EscalationCost; cost.Replies > 0 {
		marks += f.mark("The stronger model healed %s. Its %s took %s and %s in all, which the costs include.",
			view.Plural(r.Outcomes[string(loop.Escalated)], "trial"), view.Plural(cost.Replies, "attempt"), view.Plural(cost.Tokens(), "token"), view.Duration(cost.LatencyMS))
	}
	return marks
}

// ranking is the main table, with its footnotes.
func (s subject) ranking() section {
	var notes footnotes
	ranking := section{title: joined(" ", "Ranked by right rate", notes.markRun(s.Run))}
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
		row := []cell{{r.Model, joined(" ", r.Policy, notes.markRow(r))}}
		for _, rate := range mainRates {
			figure := rateCell(rate.InHeadline(r.Headline))
			if rate == metrics.Validity && r.Constrained {
				figure.below = joined(" ", figure.below, notes.mark("%s", view.Constrained.Text))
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
func (s subject) failingFields() section {
	fields := table{header: cells("model / policy", "field", "failed", "validity", "correction", "fallback")}
	for _, r := range s.bestPolicies() {
		name := r.Model + " / " + r.Policy
		for _, f := range (view.Board{Results: []metrics.Result{r}}).WorstFields(fieldsPerModel, metrics.CallRates.Failures) {
			fields.rows = append(fields.rows, cells(name, view.Clip(joined(".", f.Tool, f.Field), maxFieldName), view.Count(f.Failures()),
				shortRate(f.Validity), shortRate(f.Correction), shortRate(f.Fallback)))
			name = ""
		}
	}
	return section{title: "Top failing fields", table: fields}
}
