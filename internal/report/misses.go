package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"toolmend/internal/grade"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

const (
	missesPerModel = 5
	// maxExample is how many characters of an expected or actual value fit beside the other columns.
	maxExample = 56
	maxPlace   = 36
)

// losses says, for each model, where right answers are lost.
func (s runResults) losses(ctx context.Context) (sections []section, err error) {
	for _, r := range s.bestPolicies() {
		if len(r.Losses) == 0 {
			continue
		}
		query := store.MissQuery{Run: s.Run.ID, Model: r.Model, Policy: r.Policy, Cases: s.Kind, Limit: missesPerModel, Examples: 1}
		groups, err := s.Store.Misses(ctx, query)
		if err != nil {
			return nil, err
		}
		query.Kind, query.Examples = grade.MissWrongTool, missesPerModel
		mistaken, err := s.Store.Misses(ctx, query)
		if err != nil {
			return nil, err
		}
		sections = append(sections, section{
			title: "Where right answers are lost: " + r.Model + " / " + r.Policy,
			items: []string{describeLosses(r)}, table: missTable(&r, groups), notes: lossNotes(r, len(groups), mistaken),
		})
	}
	return sections, nil
}

func describeLosses(r metrics.Result) string {
	losses := slices.DeleteFunc(slices.Clone(grade.Losses), func(loss string) bool { return r.Losses[loss] == 0 })
	slices.SortStableFunc(losses, func(a, b string) int { return r.Losses[b] - r.Losses[a] })
	return fmt.Sprintf("Not right in %s of %s: %s", view.Count(r.Right.N-r.Right.K), view.Plural(r.Right.N, "graded trial"),
		listFirst(losses, len(losses), func(loss string) string { return view.Words(loss) + " " + view.Count(r.Losses[loss]) }))
}

func missTable(r *metrics.Result, groups []store.MissGroup) table {
	misses := table{header: []cell{{"where", "miss"}, {top: "right"}, {top: "commonest example"}}}
	for _, group := range groups {
		right := cell{top: view.Absent}
		if rate := metrics.Right.InResult(r, group.Tool, group.Field); rate != nil && group.Tool != "" {
			right = cell{view.Percent(rate.Value()), fmt.Sprintf("%d/%d", rate.K, rate.N)}
		}
		example := group.Examples[0]
		expected, actual := cmp.Or(example.Expected, "nothing"), cmp.Or(example.Actual, "nothing")
		if example.Kind == grade.MissInvented {
			expected = "a question"
		}
		if example.Pattern != "" {
			actual = view.Clip(actual, maxExample/2) + " (" + example.Detail + ")"
		}
		misses.rows = append(misses.rows, []cell{
			{view.Clip(cmp.Or(joinNonEmpty(".", group.Tool, group.Field), "(any tool)"), maxPlace), view.Words(group.Kind) + " × " + view.Count(group.Count)},
			right,
			{"expected " + view.Clip(expected, maxExample), "actual   " + view.Clip(actual, maxExample)},
		})
	}
	return misses
}

func lossNotes(r metrics.Result, shown int, mistaken []store.MissGroup) (notes []string) {
	var choices []store.MissExample
	for _, group := range mistaken {
		choices = append(choices, group.Examples...)
	}
	slices.SortStableFunc(choices, func(a, b store.MissExample) int { return b.Count - a.Count })
	if len(choices) > 0 {
		notes = append(notes, "Tools most often mistaken: "+listFirst(choices[:min(len(choices), missesPerModel)], missesPerModel, func(e store.MissExample) string {
			return fmt.Sprintf("%s for %s × %s", view.Clip(e.Actual, maxPlace), view.Clip(e.Tool, maxPlace), view.Count(e.Count))
		}))
	}
	if more := len(r.Misses) - shown; more > 0 {
		notes = append(notes, fmt.Sprintf("%s more are in the JSON report, under misses.", view.Count(more)))
	}
	if unknown := r.Losses[grade.LossUnknown]; unknown > 0 {
		notes = append(notes, fmt.Sprintf("There are no misses for %s: an earlier version pruned or graded them, and kept none.", view.Plural(unknown, "trial")))
	}
	return notes
}
