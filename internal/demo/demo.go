// Package demo fills a database from the embedded recordings of real models.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"toolmend/datasets"
	"toolmend/internal/dataset"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
)

// recording is the content of one bundle.
type recording struct {
	run    record.Run
	cases  []*dataset.Case
	trials []record.Trial
	// steps are the models' own first steps under the run's last policy, for the inbox.
	steps []capture.Step
}

// Load stores each recording as it was made, with no model and no loop. The
// models' first steps also fill the inbox. Loading again adds nothing.
func Load(ctx context.Context, st *store.Store) error {
	paths, err := fs.Glob(datasets.FS, "recordings/*.bundle")
	if err != nil {
		return err
	}
	box := inbox.New(st, inbox.Options{})
	for _, path := range paths {
		r, err := read(path)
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

func read(path string) (*recording, error) {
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
	// Pages mark a run that has this date as recorded.
	r.run.RecordedAt = cmp.Or(r.run.RecordedAt, r.run.StartedAt)
	lastPolicy := r.run.Policies[len(r.run.Policies)-1].Name
	for item, err := range reader.Items() {
		if err != nil {
			return nil, err
		}
		if item.Trial == nil {
			r.cases = append(r.cases, item.Case)
			continue
		}
		c, trial := item.Case, *item.Trial
		r.trials = append(r.trials, trial)
		if !c.IsReplay() && trial.Policy == lastPolicy && len(trial.Transcript.Steps) > 0 {
			r.steps = append(r.steps, capture.Step{
				Model: trial.Model, Tools: c.Tools, Conversation: c.Messages, Step: trial.Transcript.Steps[0], At: trial.FinishedAt,
			})
		}
	}
	return r, nil
}

func (r *recording) store(ctx context.Context, st *store.Store) error {
	if err := st.CreateRun(ctx, r.run, dataset.Seq(r.cases)); err != nil {
		return err
	}
	return errors.Join(st.AddTrials(ctx, r.run.ID, r.trials), st.FinishRun(ctx, r.run.ID))
}
