// Package runner plans a run's trials, schedules them so that a model server
// wastes no work, and stores each as it finishes.
package runner

import (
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
	"toolmend/internal/dataset"
	"toolmend/internal/gate"
	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

// outageLimit is how many trials in a row may find no server before a model's
// remaining ones are left for a resume.
const outageLimit = 5

// Recording is a stored run whose replies stand in for the models.
type Recording struct {
	Store *store.Store
	RunID string
}

// Job carries out a run that the store already holds, with its cases.
type Job struct {
	Store *store.Store
	Run   record.Run
	// Models maps the name of each model and helper to its backend. It is nil
	// with a Recording.
	Models    map[string]chat.Model
	Recording *Recording
	// Resume skips the trials that are stored, apart from those in error.
	Resume bool
	// ConfirmMustPass gives failing must_pass cases their extra tries.
	ConfirmMustPass bool
	Concurrency     int
	// Budget, if set, is the time after which no case is begun.
	Budget time.Duration
	// Shuffle gives up the order that suits the prompt cache.
	Shuffle bool
	// OnStored is told of each trial once it is committed, from one goroutine.
	OnStored func(record.Trial)
}

// Do runs the models one after another, so that each is loaded once. Whatever
// it returns, every trial that finished is stored.
func (j *Job) Do(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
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
		return err
	}
	return errors.Join(append(outages, context.Cause(ctx))...)
}

// modelPass is one model's share of a job.
type modelPass struct {
	*Job
	model    chat.ModelConfig
	out      *writer
	deadline time.Time
	watch    outageWatch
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
	if err == nil && p.ConfirmMustPass {
		err = p.confirm(ctx)
	}
	if p.watch.tripped() {
		return fmt.Errorf("%s: %w", p.model.Name, backend.ErrNoServer)
	}
	return err
}

func (p *modelPass) halted(ctx context.Context) bool { return ctx.Err() != nil || p.watch.tripped() }

func (p *modelPass) hasTime() bool { return p.deadline.IsZero() || time.Now().Before(p.deadline) }

func (p *modelPass) plan(ctx context.Context, groups chan<- group) error {
	live := p.liveModels()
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
				if c.MustPass && p.ConfirmMustPass && !second {
					p.pinned = append(p.pinned, c)
				}
				g := group{run: &p.Run, live: live, c: c, model: p.model, policies: inPass(p.Run.Policies, c, second), begun: begun[i]}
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
	switch {
	case len(policies) == 0:
		return nil
	case p.Recording != nil:
		g.earlier, err = p.Recording.Store.CaseTrials(ctx, p.Recording.RunID, g.c.Suite, g.c.ID, p.model.Name)
	case p.Resume:
		g.earlier, err = p.Store.CaseTrials(ctx, p.Run.ID, g.c.Suite, g.c.ID, p.model.Name)
	}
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

// confirm tries each must_pass case that has no right trial again, until it has one.
func (p *modelPass) confirm(ctx context.Context) error {
	live := p.liveModels()
	for _, c := range p.pinned {
		for try := 1; try <= gate.ExtraTries && !p.halted(ctx) && p.hasTime(); try++ {
			p.out.flush()
			trials, err := p.Store.CaseTrials(ctx, p.Run.ID, c.Suite, c.ID, p.model.Name)
			if err != nil {
				return err
			}
			g := group{run: &p.Run, live: live, c: c, model: p.model, repeat: p.Run.Repeat + try}
			g.policies = slices.DeleteFunc(slices.Clone(p.Run.Policies), func(policy config.Policy) bool {
				return finished(trials, policy.Name, g.repeat) || slices.ContainsFunc(trials, func(t record.Trial) bool {
					return t.Policy == policy.Name && t.Grade == grade.Right
				})
			})
			g.play(ctx, p.out.add)
		}
	}
	return nil
}

// liveModels are the job's, with the one under test watched for an outage.
func (p *modelPass) liveModels() map[string]chat.Model {
	if p.Models == nil {
		return nil
	}
	live := maps.Clone(p.Models)
	p.watch.Model = live[p.model.Name]
	live[p.model.Name] = &p.watch
	return live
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
