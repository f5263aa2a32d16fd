package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// PlanRegrade plans a copy of a stored run with today's expectations, from the
// request's suites or else the run's own. Create and then Regrade carry it out.
func PlanRegrade(ctx context.Context, request Request, stored Stored) (*Job, error) {
	if missing := stored.Run.MissingShards(); len(missing) > 0 {
		return nil, fmt.Errorf("run %s lacks %s: merge them first", stored.Run.ID, english.Plural(len(missing), "shard", ""))
	}
	for trial, err := range stored.Store.Trials(ctx, stored.Run.ID) {
		if err != nil {
			return nil, err
		}
		if trial.Pruned() || stored.Run.Pruned {
			return nil, fmt.Errorf("run %s was pruned, so it has no transcripts to grade", stored.Run.ID)
		}
		if trial.Transcript.Outcome != loop.Error {
			break
		}
	}
	p, from := newPlanner(request), stored.Run.Run
	p.inherit(from)
	p.run.Models, p.run.Helpers, p.run.Policies = from.Models, from.Helpers, from.Policies
	p.run.Wording, p.run.PlaybackOf, p.run.ExtraTries = from.Wording, from.PlaybackOf, 0
	p.run.RegradeOf, p.run.RecordedAt = from.ID, cmp.Or(from.RecordedAt, from.StartedAt)
	p.job.Recording = &stored
	cases, err := p.relabeled(ctx, stored)
	if err != nil {
		return nil, err
	}
	return p.job, p.selectStored(from, cases)
}

// Regrade stores the recording's trials, graded by the job's cases, and counts
// those whose grade changed.
func (j *Job) Regrade(ctx context.Context) (changed int, err error) {
	defer func() { err = errors.Join(err, j.Store.FinishRun(context.WithoutCancel(ctx), j.Run.ID)) }()
	var batch []record.Trial
	for c, err := range j.Store.RunCases(ctx, j.Run.ID) {
		if err != nil {
			return 0, err
		}
		trials, err := j.Recording.Store.CaseTrials(ctx, j.Run.RegradeOf, c.Suite, c.ID, "")
		if err != nil {
			return 0, err
		}
		for _, trial := range trials {
			before := trial.Grade
			if trial.GradeBy(c); trial.Grade != before && !trial.Extra {
				changed++
			}
			batch = append(batch, trial)
		}
		if len(batch) >= maxCommit {
			if err := j.Store.AddTrials(ctx, j.Run.ID, batch); err != nil {
				return 0, err
			}
			batch = nil
		}
	}
	return changed, j.Store.AddTrials(ctx, j.Run.ID, batch)
}
