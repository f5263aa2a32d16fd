// Package runner plans a run's trials, schedules them so that a model server
// wastes no work, and stores each as it finishes.
package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/record"
	"toolmend/internal/runner/agent"
	"toolmend/internal/store"
)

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
		s := j.newScheduler(model)
		for c, err := range j.selected {
			if err != nil {
				return trials, err
			}
			g := s.group(c)
			for g.repeat = 1; g.repeat <= j.Run.Repeat && !s.stopped(ctx); g.repeat++ {
				g.run(ctx, func(trial record.Trial) { trials = append(trials, trial) })
			}
		}
		if err := cmp.Or(ctx.Err(), s.outage()); err != nil {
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
		s := j.newScheduler(model)
		s.out = out
		if j.Budget > 0 {
			s.deadline = time.Now().Add(time.Until(end) / time.Duration(len(j.Run.Models)-i))
		}
		if err := s.do(ctx); errors.Is(err, backend.ErrNoServer) {
			outages = append(outages, err)
		} else if err != nil {
			cancel(err)
			break
		}
	}
	err := out.close()
	if err == nil {
		err = errors.Join(append(outages, context.Cause(ctx))...)
	}
	return errors.Join(err, j.Store.FinishRun(context.WithoutCancel(ctx), j.Run.ID))
}
