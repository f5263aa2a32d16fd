package web

import (
	"context"
	"slices"

	"toolmend/internal/contract"
	"toolmend/internal/grade"
	"toolmend/internal/record"
	"toolmend/internal/runner/tune/propose"
	"toolmend/internal/store"
)

const (
	// tunedLabel is that of the run which `eval tune` makes with its edits. The last tunedRuns of them are searched.
	tunedLabel = "tune-after"
	tunedRuns  = 20
	// missesRead is how many different misses of each kind a proposal draws on.
	missesRead = 200
)

// suggestion is an edit of a field's description.
type suggestion struct {
	record.Edit
	// tuned is the run that tested the edit. If there is none, command would make it.
	tuned   *record.StoredRun
	command string
}

// suggest takes the edit that `eval tune` last kept for the page's field and
// model, or else the one that it would try first. It is nil if there is neither.
func (s *site) suggest(ctx context.Context, p placePage, tool *contract.Tool) (*suggestion, error) {
	runs, err := s.Store.Runs(ctx, store.RunQuery{Label: tunedLabel, Model: p.focus.Model, Limit: tunedRuns})
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		for _, edit := range run.Edits {
			if edit.Kind == record.EditDescription && edit.Tool == p.tool && edit.Field == p.field {
				return &suggestion{Edit: edit, tuned: &run}, nil
			}
		}
	}
	groups, err := s.misses(ctx, p.scope, p.focus, store.MissQuery{Tool: p.tool, Field: p.field, Examples: missesRead})
	if err != nil {
		return nil, err
	}
	var misses []grade.Miss
	for _, group := range groups {
		for _, example := range group.Examples {
			misses = append(misses, slices.Repeat([]grade.Miss{example.Miss}, example.Count)...)
		}
	}
	edits := propose.ForField(tool, p.field, misses)
	if len(edits) == 0 {
		return nil, nil
	}
	command, err := s.tuneCommand(ctx, p.scope, p.focus, groups[0])
	return &suggestion{Edit: edits[0], command: command}, err
}
