package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// labels finds today's version of a stored case.
type labels struct {
	suites []*dataset.Suite
	byID   map[string][]*dataset.Case
}

// find goes by the id alone where the suite's name is gone, as after its folder was renamed.
func (l labels) find(stored *dataset.Case) *dataset.Case {
	sameID := l.byID[stored.ID]
	if i := slices.IndexFunc(sameID, func(c *dataset.Case) bool { return c.Suite == stored.Suite }); i >= 0 {
		return sameID[i]
	}
	if len(sameID) == 1 && !slices.ContainsFunc(l.suites, func(s *dataset.Suite) bool { return s.Name == stored.Suite }) {
		return sameID[0]
	}
	return nil
}

// readLabels reads the suites that the request names, or else those of the stored run.
func (p *planner) readLabels(from record.Run) (l labels, err error) {
	if len(p.Selection.Suites) > 0 {
		l.suites, err = p.openSuites(p.Selection.Suites)
	} else {
		var gone []string
		l.suites, gone, err = openRecorded(from.Selection.Suites)
		p.run.Selection.Suites = from.Selection.Suites
		p.job.noteFiles(l.suites)
		for _, ref := range gone {
			tell(p.Note, "expectations: those stored with the run, as %s is not there; if it has moved, name it", ref)
		}
	}
	if err != nil {
		return l, err
	}
	l.byID = map[string][]*dataset.Case{}
	for c, err := range casesOf(l.suites) {
		if err != nil {
			return l, err
		}
		l.byID[c.ID] = append(l.byID[c.ID], c)
	}
	return l, nil
}

// relabeled yields a stored run's cases with today's expectations, and says which those are.
func (p *planner) relabeled(ctx context.Context, from Stored) (Cases, error) {
	today, err := p.readLabels(from.Run.Run)
	stored := from.Store.RunCases(ctx, from.Run.ID)
	if err != nil || len(today.suites) == 0 {
		return stored, err
	}
	var found, changed int
	var kept []string
	for c, err := range stored {
		if err != nil {
			return nil, err
		}
		relabeled, fits := today.apply(c)
		if !fits {
			kept = append(kept, c.Suite+"/"+c.ID)
		} else if !record.SameExpectation(c, relabeled) {
			changed++
		}
		if today.find(c) != nil {
			found++
		}
	}
	var paths []string
	for _, suite := range today.suites {
		paths = append(paths, suite.Path)
	}
	if found == 0 && len(p.Selection.Suites) > 0 {
		return nil, fmt.Errorf("none of the cases of run %s is in %s", from.Run.ID, strings.Join(paths, ", "))
	}
	tell(p.Note, "expectations: today's, from %s; %d changed since the run", strings.Join(paths, ", "), changed)
	if len(kept) > 0 {
		tell(p.Warn, "the stored expectation stands for %s, such as %s: today the case is gone, or asks for something else",
			english.Plural(len(kept), "case", ""), kept[0])
	}
	return func(yield func(*dataset.Case, error) bool) {
		for c, err := range stored {
			if err == nil {
				c, _ = today.apply(c)
			}
			if !yield(c, err) {
				return
			}
		}
	}, nil
}

// apply returns the stored case and false where today has no expectation for its request.
func (l labels) apply(stored *dataset.Case) (*dataset.Case, bool) {
	if today := l.find(stored); today != nil {
		return record.Relabel(stored, today)
	}
	return stored, false
}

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
