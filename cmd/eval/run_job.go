package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/record"
	"toolmend/internal/report"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

// runCommand is one `eval run`, once its flags are checked.
type runCommand struct {
	*runFlags
	cmd *cobra.Command
	job *runner.Job
	// base is nil without a baseline.
	base *gate.Side
	// stores are closed at the end.
	stores []*store.Store
}

func (f *runFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if err := f.complete(cmd); err != nil {
		return err
	}
	r := &runCommand{runFlags: f, cmd: cmd}
	defer func() {
		for _, st := range r.stores {
			st.Close()
		}
	}()
	if err := r.findBaseline(ctx); err != nil {
		return err
	}
	if err := r.plan(ctx); err != nil {
		return err
	}
	if err := refuseOverwrite(r.out, r.job.Files...); err != nil {
		return err
	}
	if err := r.create(ctx); err != nil {
		return err
	}
	stopped := r.runTrials(ctx)
	// What finished is reported and written out, even after Ctrl-C.
	return r.finish(context.WithoutCancel(ctx), stopped)
}

// findBaseline comes before any trial, so that a typo costs no inference and
// "latest" is not the new run itself.
func (r *runCommand) findBaseline(ctx context.Context) error {
	if r.baseline == "" {
		return nil
	}
	st, run, err := openRef(ctx, *r.database, r.baseline)
	switch {
	case errors.Is(err, store.ErrNotFound) && r.allowMissingBaseline:
		warn(r.cmd, "there is no baseline %q yet: only must_pass cases and limits are gated", r.baseline)
		return nil
	case errors.Is(err, store.ErrNotFound):
		return fmt.Errorf("baseline: %w; on the first night, add --allow-missing-baseline", err)
	case err != nil:
		return fmt.Errorf("baseline: %w", err)
	}
	r.base, r.stores = &gate.Side{Store: st, Run: run}, append(r.stores, st)
	if r.baseline == r.request.Label {
		warn(r.cmd, "this run takes the label %q, and so becomes the next baseline even if it fails: give it another", r.baseline)
	}
	if !sameFile(r.out, r.baseline) || !isFile(r.baseline) {
		return nil
	}
	// With --allow-missing-baseline the same command runs every night: the first
	// night writes the baseline, and later ones leave it alone.
	const adopt = "to adopt a run as the baseline, write it to another file and copy that over"
	if !r.allowMissingBaseline {
		return fmt.Errorf("--out would replace the baseline %s: %s", r.baseline, adopt)
	}
	warn(r.cmd, "%s is the baseline, so --out leaves it as it is: %s", r.baseline, adopt)
	r.out = ""
	return nil
}

func (r *runCommand) plan(ctx context.Context) (err error) {
	var from runner.Stored
	switch ref := r.replay + r.rerun + r.resume; {
	case ref == "":
		r.job, err = runner.Plan(ctx, r.request)
		return err
	case r.resume != "" && isFile(ref):
		from, err = r.importBundle(ctx, ref)
	default:
		from.Store, from.Run, err = openRef(ctx, *r.database, ref)
	}
	if err != nil {
		return err
	}
	switch r.stores = append(r.stores, from.Store); {
	case r.replay != "":
		r.job, err = runner.PlanPlayback(ctx, r.request, from)
	case r.rerun != "":
		r.job, err = runner.PlanRerun(ctx, r.request, from, r.suite)
	case r.base != nil && r.base.Run.ID == from.Run.ID:
		err = fmt.Errorf("the baseline %q is the run that is being resumed", r.baseline)
	default:
		r.job, err = runner.PlanResume(ctx, r.request, from)
	}
	return err
}

// importBundle merges a run that is to be resumed into the database.
func (r *runCommand) importBundle(ctx context.Context, path string) (from runner.Stored, err error) {
	var merged store.Merged
	err = changeDatabase(*r.database, func(st *store.Store) (err error) {
		merged, err = mergeFile(ctx, st, path)
		return err
	})
	if err == nil {
		from.Store, from.Run, err = openStored(ctx, *r.database, merged.RunID)
	}
	return from, err
}

func (r *runCommand) create(ctx context.Context) error {
	if r.job.Resume {
		return nil
	}
	st, err := store.Open(*r.database)
	if err != nil {
		return err
	}
	r.stores = append(r.stores, st)
	if err = r.job.Create(ctx, st); errors.Is(err, store.ErrRunExists) {
		return fmt.Errorf("%w: finish it with --resume %s", err, r.job.Run.ID)
	}
	return err
}

// runTrials runs the trials, and returns what stopped them early.
func (r *runCommand) runTrials(ctx context.Context) error {
	run := r.job.Run
	remaining, err := r.job.Remaining(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.cmd.ErrOrStderr(), "run %s: %d trials to do\n", run.ID, remaining)
	for _, model := range run.Models {
		if run.Repeat > 1 && model.Options.Temperature == 0 {
			warn(r.cmd, "%s runs at temperature 0, so repeats add little; raise --temperature to see its variation", model.Name)
		}
	}
	progress := newProgress(r.cmd.ErrOrStderr(), remaining)
	r.job.Budget, r.job.Shuffle, r.job.OnStored = r.budget, r.shuffle, progress.observe
	err = r.job.Do(ctx)
	progress.finish()
	if err == nil && progress.done < remaining {
		warn(r.cmd, "the time budget ended the run; finish it with --resume %s", run.ID)
	}
	return err
}

func (r *runCommand) finish(ctx context.Context, stopped error) (err error) {
	input := report.Input{Store: r.job.Store}
	if input.Run, err = input.Store.FindRun(ctx, r.job.Run.ID); err != nil {
		return errors.Join(stopped, err)
	}
	if input.Verdict, err = r.judge(ctx, gate.Side{Store: input.Store, Run: input.Run}, r.request.Config.Gate); err != nil {
		return err
	}
	err = report.Write(ctx, r.cmd.OutOrStdout(), textOrJSON(r.json), input)
	if r.out != "" {
		err = errors.Join(err, writeBundle(ctx, input.Store, input.Run.ID, r.out))
	}
	if r.push != "" && !errors.Is(stopped, context.Canceled) {
		err = errors.Join(err, pushRun(ctx, input.Store, input.Run.ID, r.pushURL))
	}
	// The first code in the chain wins: a failed push must not hide a failed gate.
	return errors.Join(runStatus(input.Run, stopped, input.Verdict), err)
}

// judge returns nil where there is nothing to gate.
func (r *runCommand) judge(ctx context.Context, run gate.Side, settings config.Gate) (*gate.Verdict, error) {
	if r.baseline != "" {
		verdict, err := gate.Judge(ctx, r.base, run, settings, gate.Options{Reasons: flipsExplained})
		return &verdict, err
	}
	// Shards are gated once they are merged.
	if r.shard != "" || len(run.Run.MissingShards()) > 0 {
		return nil, nil
	}
	verdict, warnings, err := gate.JudgeAlone(ctx, run, settings)
	for _, warning := range warnings {
		warn(r.cmd, "%s", warning)
	}
	return verdict, err
}

func textOrJSON(asJSON bool) string {
	if asJSON {
		return "json"
	}
	return "text"
}

func runStatus(run record.StoredRun, stopped error, verdict *gate.Verdict) error {
	if errors.Is(stopped, context.Canceled) {
		stopped = errors.New("interrupted")
	}
	switch {
	case stopped != nil:
		return exitError{exitInconclusive, fmt.Errorf("%w; every finished trial is kept, and --resume %s does the rest", stopped, run.ID)}
	case run.TooManyErrors() && run.PlaybackOf != "":
		return exitError{exitInconclusive, fmt.Errorf("%d of %d trials could not be replayed", run.Errors, run.Done)}
	case run.TooManyErrors():
		return exitError{exitInconclusive, fmt.Errorf("%d of %d trials ended in error; --resume %s tries them again", run.Errors, run.Done, run.ID)}
	case verdict != nil:
		return verdictStatus(*verdict)
	}
	return nil
}

// verdictStatus turns the gate's decision into an exit code.
func verdictStatus(verdict gate.Verdict) error {
	switch verdict.Status {
	case gate.Fail:
		return exitError{exitGateFailed, errors.New("the gate failed: " + verdict.Summary)}
	case gate.Inconclusive:
		return exitError{exitInconclusive, errors.New("inconclusive: " + verdict.Summary)}
	default:
		return nil
	}
}
