// Package demo fills a database from the embedded recordings of real models.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"toolmend/datasets"
	"toolmend/internal/dataset"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

// recording is one run, replayed.
type recording struct {
	run    record.Run
	cases  []*dataset.Case
	trials []record.Trial
	// steps are the models' own first steps under the run's last policy, for the inbox.
	steps []capture.Step
}

// Load replays each recording through the loop, and stores it under its true
// date. The steps that the models really took fill the inbox. Loading again
// adds nothing.
func Load(ctx context.Context, st *store.Store) error {
	paths, err := fs.Glob(datasets.FS, "recordings/*.bundle")
	if err != nil {
		return err
	}
	box := inbox.New(st, inbox.Options{})
	for _, path := range paths {
		r, err := replay(ctx, path)
		if err == nil {
			err = r.store(ctx, st)
		}
		if err == nil {
			err = box.Record(ctx, r.steps...)
		}
		if err != nil && !errors.Is(err, store.ErrRunExists) {
			return fmt.Errorf("demo: %s: %w", path, err)
		}
	}
	return nil
}

func replay(ctx context.Context, path string) (*recording, error) {
	file, err := datasets.FS.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := bundle.NewReader(file)
	if err != nil {
		return nil, err
	}
	r := &recording{run: reader.Run()}
	r.run.ReplayOf, r.run.RecordedAt = r.run.ID, r.run.StartedAt
	for item, err := range reader.Items() {
		if err != nil {
			return nil, err
		}
		if item.Trial == nil {
			r.cases = append(r.cases, item.Case)
			continue
		}
		c := r.cases[len(r.cases)-1]
		trial := runner.Replay(ctx, r.run, c, *item.Trial)
		if trial.Transcript.Outcome == loop.Error {
			return nil, fmt.Errorf("%s/%s no longer replays, and must be recorded again: %s", c.Suite, c.ID, trial.Transcript.Detail)
		}
		trial.FinishedAt = r.run.RecordedAt
		r.trials = append(r.trials, trial)
		if !c.IsReplay() && trial.Policy == r.run.Policies[len(r.run.Policies)-1].Name {
			r.steps = append(r.steps, capture.Step{
				Model: trial.Model, Tools: c.Tools, Conversation: c.Messages, Step: trial.Transcript.Steps[0], At: trial.FinishedAt,
			})
		}
	}
	return r, ctx.Err()
}

func (r *recording) store(ctx context.Context, st *store.Store) error {
	err := st.CreateRun(ctx, r.run, func(yield func(*dataset.Case, error) bool) {
		for _, c := range r.cases {
			if !yield(c, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return errors.Join(st.AddTrials(ctx, r.run.ID, r.trials), st.FinishRun(ctx, r.run.ID))
}
