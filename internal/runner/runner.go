// Package runner plans a run's trials, schedules them so that a model server
// wastes no work, and stores each as it finishes.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/runner/agent"
	"toolmend/internal/store"
)

// outageLimit is how many trials in a row may find no server before a model's
// remaining ones are left for a resume.
const outageLimit = 5

// Job is a planned run. Create stores it, and Do carries it out.
type Job struct {
	Store *store.Store
	Run   record.Run
	// Files are those that the suites were read from.
	Files []string
	// Models maps the name of each model and helper to its backend. It is nil
	// with a Recording, whose replies stand in for the models.
	Models    map[string]chat.Model
	Recording *Stored
	// Resume skips the trials that are stored, apart from those in error.
	Resume      bool
	Concurrency int
	// Budget, if set, is the time after which no case is begun.
	Budget time.Duration
	// Shuffle gives up the order that suits the prompt cache.
	Shuffle bool
	// OnStored is told of each trial once it is committed, from one goroutine.
	OnStored func(record.Trial)

	// selected are the cases to store with a new run.
	selected Cases
	// toolEndpoint is the run's, with its secrets.
	toolEndpoint string
	// agents has the command of each policy that is an agent, and endpoints the server of each model.
	agents    map[string]agent.Command
	endpoints map[string]backend.Endpoint
	// servers answer the calls of the suites that have one, by name, under --live-tools.
	servers map[string]*mcp.Client
}

// Try carries out a planned job one trial at a time, and stores nothing. It
// returns the trials that finished, even with an error.
func (j *Job) Try(ctx context.Context) (trials []record.Trial, _ error) {
	defer j.stopServers()
	for _, model := range j.Run.Models {
		pass := modelPass{Job: j, model: model}
		for c, err := range j.selected {
			if err != nil {
				return trials, err
			}
			g := pass.group(c)
			for g.repeat = 1; g.repeat <= j.Run.Repeat && !pass.halted(ctx); g.repeat++ {
				g.play(ctx, func(trial record.Trial) { trials = append(trials, trial) })
			}
		}
		if err := cmp.Or(ctx.Err(), pass.outage()); err != nil {
			return trials, err
		}
	}
	return trials, nil
}

// Do runs the models one after another, so that each is loaded once. Whatever
// it returns, every trial that finished is stored, and the run is no longer claimed.
func (j *Job) Do(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer j.stopServers()
	out := startWriter(ctx, j, cancel)

	var outages []error
	end := time.Now().Add(j.Budget)
	for i, model := range j.Run.Models {
		pass := modelPass{Job: j, model: model, out: out}
		if j.Budget > 0 {
			pass.deadline = time.Now().Add(time.Until(end) / time.Duration(len(j.Run.Models)-i))
		}
		if err := pass.do(ctx); errors.Is(err, backend.ErrNoServer) {
			outages = append(outages, err)
		} else if err != nil {
			cancel(err)
			break
		}
	}
	if err := out.close(); err != nil {
		return errors.Join(err, j.Store.FinishRun(context.WithoutCancel(ctx), j.Run.ID))
	}
	return errors.Join(append(outages, context.Cause(ctx), j.Store.FinishRun(context.WithoutCancel(ctx), j.Run.ID))...)
}

// modelPass is one model's share of a job.
type modelPass struct {
	*Job
	model    chat.ModelConfig
	out      *writer
	deadline time.Time
	watch    outageWatch
	live     map[string]chat.Model
	pinned   []*dataset.Case
}

func (p *modelPass) do(ctx context.Context) error {
	groups := make(chan group)
	var workers sync.WaitGroup
	for range max(p.Concurrency, 1) {
		workers.Go(func() {
			for g := range groups {
				if !p.halted(ctx) && g.begun() {
					g.play(ctx, p.out.add)
				}
			}
		})
	}
	err := p.plan(ctx, groups)
	close(groups)
	workers.Wait()
	if err == nil {
		err = p.tryPinsAgain(ctx)
	}
	return cmp.Or(p.outage(), err)
}

func (p *modelPass) halted(ctx context.Context) bool { return ctx.Err() != nil || p.watch.tripped() }

func (p *modelPass) hasTime() bool { return p.deadline.IsZero() || time.Now().Before(p.deadline) }

func (p *modelPass) plan(ctx context.Context, groups chan<- group) error {
	for batch, err := range p.batches(ctx) {
		if err != nil || !p.hasTime() {
			return err
		}
		// The budget is asked once for each case, so that all policies cover the same ones.
		begun := make([]func() bool, len(batch))
		for i := range begun {
			begun[i] = sync.OnceValue(p.hasTime)
		}
		for _, second := range []bool{false, true} {
			for i, c := range batch {
				if p.halted(ctx) {
					return nil
				}
				if c.MustPass && !second && (p.Run.ExtraTries > 0 || p.Recording != nil) {
					p.pinned = append(p.pinned, c)
				}
				g := p.group(c)
				g.policies, g.begun = inPass(p.Run.Policies, c, second), begun[i]
				if err := p.planRepeats(ctx, g, groups); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *modelPass) planRepeats(ctx context.Context, g group, groups chan<- group) (err error) {
	policies := g.policies
	if len(policies) == 0 {
		return nil
	}
	g.earlier, err = p.earlierTrials(ctx, g.c)
	for g.repeat = 1; g.repeat <= p.Run.Repeat && err == nil && !p.halted(ctx); g.repeat++ {
		if p.Resume {
			g.policies = slices.DeleteFunc(slices.Clone(policies), func(policy config.Policy) bool {
				return finished(g.earlier, policy.Name, g.repeat)
			})
		}
		groups <- g
	}
	return err
}

func finished(trials []record.Trial, policy string, repeat int) bool {
	return slices.ContainsFunc(trials, func(t record.Trial) bool {
		return t.Policy == policy && t.Repeat == repeat && t.Transcript.Outcome != loop.Error
	})
}

// tryPinsAgain gives each must_pass case that has no right trial its extra tries,
// until it has one. A case that has begun gets them even after the time budget.
func (p *modelPass) tryPinsAgain(ctx context.Context) error {
	for _, c := range p.pinned {
		recorded, err := p.earlierTrials(ctx, c)
		for try := 1; try <= extraTries && err == nil && !p.halted(ctx); try++ {
			p.out.flush()
			var trials []record.Trial
			trials, err = p.Store.CaseTrials(ctx, p.Run.ID, c.Suite, c.ID, p.model.Name)
			g := p.group(c)
			g.repeat, g.earlier = p.Run.Repeat+try, recorded
			g.policies = slices.DeleteFunc(slices.Clone(g.policies), func(policy config.Policy) bool {
				own := slices.DeleteFunc(slices.Clone(trials), func(t record.Trial) bool { return t.Policy != policy.Name })
				return len(own) == 0 || finished(own, policy.Name, g.repeat) ||
					slices.ContainsFunc(own, func(t record.Trial) bool { return t.Grade == grade.Right })
			})
			g.play(ctx, func(trial record.Trial) {
				// A recording has only the extra tries that its own run needed.
				if p.Recording == nil || trial.Transcript.Outcome != loop.Error {
					p.out.add(trial)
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
func (p *modelPass) earlierTrials(ctx context.Context, c *dataset.Case) ([]record.Trial, error) {
	switch {
	case p.Recording != nil:
		return p.Recording.Store.CaseTrials(ctx, p.Recording.Run.ID, c.Suite, c.ID, p.model.Name)
	case p.Resume:
		return p.Store.CaseTrials(ctx, p.Run.ID, c.Suite, c.ID, p.model.Name)
	}
	return nil, nil
}

// group is a case under all policies, with the model under test watched for an outage.
func (p *modelPass) group(c *dataset.Case) group {
	if p.live == nil && p.Models != nil {
		p.live, p.watch.Model = maps.Clone(p.Models), p.Models[p.model.Name]
		p.live[p.model.Name] = &p.watch
	}
	return group{job: p.Job, live: p.live, c: c, model: p.model, policies: p.Run.Policies}
}

func (p *modelPass) outage() error {
	if p.watch.tripped() {
		return fmt.Errorf("%s: %w", p.model.Name, backend.ErrNoServer)
	}
	return nil
}

// outageWatch counts the requests in a row that found no server.
type outageWatch struct {
	chat.Model
	failures atomic.Int32
}

func (w *outageWatch) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	reply, err := w.Model.Chat(ctx, request)
	if errors.Is(err, backend.ErrNoServer) {
		w.failures.Add(1)
	} else if !w.tripped() {
		w.failures.Store(0)
	}
	return reply, err
}

func (w *outageWatch) tripped() bool { return w.failures.Load() >= outageLimit }
