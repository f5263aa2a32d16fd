package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// scheduler runs the trials of one model of a job.
type scheduler struct {
	*Job
	model    chat.ModelConfig
	out      *writer
	deadline time.Time
	watch    outageWatch
	// live is the job's Models, with the model under test wrapped in watch.
	live map[string]chat.Model
	// mustPass collects the cases that may need extra tries.
	mustPass []*dataset.Case
}

func (j *Job) newScheduler(model chat.ModelConfig) *scheduler {
	s := &scheduler{Job: j, model: model, live: maps.Clone(j.Models)}
	if s.live != nil {
		s.watch.Model, s.live[model.Name] = j.Models[model.Name], &s.watch
	}
	return s
}

// group returns the trials of a case under all policies. The caller sets the repeat.
func (s *scheduler) group(c *dataset.Case) trialGroup {
	return trialGroup{job: s.Job, live: s.live, c: c, model: s.model, policies: s.Run.Policies}
}

func (s *scheduler) do(ctx context.Context) error {
	groups := make(chan trialGroup)
	var workers sync.WaitGroup
	for range max(s.Concurrency, 1) {
		workers.Go(func() {
			for g := range groups {
				if !s.stopped(ctx) && g.withinBudget() {
					g.run(ctx, s.out.add)
				}
			}
		})
	}
	err := s.enqueue(ctx, groups)
	close(groups)
	workers.Wait()
	if err == nil {
		err = s.retryMustPass(ctx)
	}
	return cmp.Or(s.outage(), err)
}

func (s *scheduler) stopped(ctx context.Context) bool { return ctx.Err() != nil || s.watch.isDown() }

func (s *scheduler) hasTime() bool { return s.deadline.IsZero() || time.Now().Before(s.deadline) }

// enqueue sends the workers every group of trials, in the order of the job's batches.
func (s *scheduler) enqueue(ctx context.Context, groups chan<- trialGroup) error {
	for batch, err := range s.batches(ctx) {
		if err != nil || !s.hasTime() {
			return err
		}
		// The budget is checked once for each case, so that all policies cover the same cases.
		withinBudget := make([]func() bool, len(batch))
		for i := range withinBudget {
			withinBudget[i] = sync.OnceValue(s.hasTime)
		}
		for _, revealedPass := range []bool{false, true} {
			for i, c := range batch {
				if s.stopped(ctx) {
					return nil
				}
				if c.MustPass && !revealedPass && (s.Run.ExtraTries > 0 || s.Recording != nil) {
					s.mustPass = append(s.mustPass, c)
				}
				g := s.group(c)
				g.policies, g.withinBudget = policiesInPass(s.Run.Policies, c, revealedPass), withinBudget[i]
				if err := s.enqueueRepeats(ctx, g, groups); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *scheduler) enqueueRepeats(ctx context.Context, g trialGroup, groups chan<- trialGroup) (err error) {
	policies := g.policies
	if len(policies) == 0 {
		return nil
	}
	g.earlier, err = s.earlierTrials(ctx, g.c)
	for g.repeat = 1; g.repeat <= s.Run.Repeat && err == nil && !s.stopped(ctx); g.repeat++ {
		if s.Resume {
			g.policies = slices.DeleteFunc(slices.Clone(policies), func(policy config.Policy) bool {
				return hasFinished(g.earlier, policy.Name, g.repeat)
			})
		}
		groups <- g
	}
	return err
}

// retryMustPass gives each must_pass case that has no right trial its extra tries,
// until it has one. A case that has begun gets them even after the time budget.
func (s *scheduler) retryMustPass(ctx context.Context) error {
	for _, c := range s.mustPass {
		recorded, err := s.earlierTrials(ctx, c)
		for try := 1; try <= extraTries && err == nil && !s.stopped(ctx); try++ {
			s.out.flush()
			var trials []record.Trial
			trials, err = s.Store.CaseTrials(ctx, s.Run.ID, c.Suite, c.ID, s.model.Name)
			g := s.group(c)
			g.repeat, g.earlier = s.Run.Repeat+try, recorded
			g.policies = slices.DeleteFunc(slices.Clone(g.policies), func(policy config.Policy) bool {
				own := slices.DeleteFunc(slices.Clone(trials), func(t record.Trial) bool { return t.Policy != policy.Name })
				return len(own) == 0 || hasFinished(own, policy.Name, g.repeat) ||
					slices.ContainsFunc(own, func(t record.Trial) bool { return t.Grade == grade.Right })
			})
			g.run(ctx, func(trial record.Trial) {
				// A recording has only the extra tries that its own run needed.
				if s.Recording == nil || trial.Transcript.Outcome != loop.Error {
					s.out.add(trial)
				}
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// earlierTrials are those whose replies may be taken in place of asking the model.
func (s *scheduler) earlierTrials(ctx context.Context, c *dataset.Case) ([]record.Trial, error) {
	switch {
	case s.Recording != nil:
		return s.Recording.Store.CaseTrials(ctx, s.Recording.Run.ID, c.Suite, c.ID, s.model.Name)
	case s.Resume:
		return s.Store.CaseTrials(ctx, s.Run.ID, c.Suite, c.ID, s.model.Name)
	}
	return nil, nil
}

func (s *scheduler) outage() error {
	if s.watch.isDown() {
		return fmt.Errorf("%s: %w", s.model.Name, backend.ErrNoServer)
	}
	return nil
}

func hasFinished(trials []record.Trial, policy string, repeat int) bool {
	return slices.ContainsFunc(trials, func(t record.Trial) bool {
		return t.Policy == policy && t.Repeat == repeat && t.Transcript.Outcome != loop.Error
	})
}
