package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/report"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

func (f *runFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if err := f.check(cmd); err != nil {
		return err
	}
	p := &planner{runFlags: f, cmd: cmd, job: &runner.Job{
		Concurrency: f.concurrency, Budget: f.budget, Shuffle: f.shuffle, ConfirmMustPass: f.baseline != "" && f.replay == "",
	}}
	defer p.close()
	var err error
	if p.config, err = config.Load(f.configPath); err != nil {
		return err
	}
	if p.via, err = f.connection(cmd); err != nil {
		return err
	}
	p.via.Concurrency = f.concurrency
	if err := p.findBaseline(ctx); err != nil {
		return err
	}
	if f.resume != "" {
		err = p.reopen(ctx)
	} else {
		err = p.create(ctx)
	}
	if err != nil {
		return err
	}

	stopped := p.work(ctx)
	// What finished is reported and written out, even after Ctrl-C.
	return p.conclude(context.WithoutCancel(ctx), stopped)
}

func (p *planner) close() {
	if p.job.Store != nil {
		p.job.Store.Close()
	}
	if p.job.Recording != nil {
		p.job.Recording.Store.Close()
	}
	if p.base != nil {
		p.base.Store.Close()
	}
}

// findBaseline comes before any trial, so that a typo costs no inference and
// "latest" is not the new run itself.
func (p *planner) findBaseline(ctx context.Context) (err error) {
	if p.baseline == "" {
		return nil
	}
	p.base, err = openBaseline(ctx, *p.database, p.baseline, p.allowMissingBaseline)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w; on the first night, add --allow-missing-baseline", err)
	}
	if err == nil && p.base == nil {
		warn(p.cmd, "there is no baseline %q yet: only must_pass cases and limits are gated", p.baseline)
	}
	return err
}

func (p *planner) create(ctx context.Context) error {
	cases, err := p.planNew(ctx)
	if err != nil {
		return err
	}
	if p.job.Store, err = store.Open(*p.database); err != nil {
		return err
	}
	err = p.job.Store.CreateRun(ctx, p.job.Run, cases)
	if errors.Is(err, store.ErrRunExists) {
		return fmt.Errorf("%w: finish it with --resume %s", err, p.job.Run.ID)
	}
	return err
}

// reopen finds the run to resume. One in a bundle is merged into the database first.
func (p *planner) reopen(ctx context.Context) (err error) {
	var stored store.Run
	if info, statErr := os.Stat(p.resume); statErr == nil && !info.IsDir() {
		stored, err = p.importBundle(ctx)
	} else {
		p.job.Store, stored, err = openRef(ctx, *p.database, p.resume)
	}
	if err != nil {
		return err
	}
	if p.base != nil && p.base.Run.ID == stored.ID {
		return fmt.Errorf("the baseline %q is the run that is being resumed", p.baseline)
	}
	if err := p.planResume(ctx, stored); err != nil {
		return err
	}
	return p.job.Store.Claim(ctx, stored.ID)
}

func (p *planner) importBundle(ctx context.Context) (_ store.Run, err error) {
	if p.job.Store, err = store.Open(*p.database); err != nil {
		return store.Run{}, err
	}
	merged, err := mergeFile(ctx, p.job.Store, p.resume)
	if err != nil {
		return store.Run{}, err
	}
	return p.job.Store.FindRun(ctx, merged.RunID)
}

// work runs the trials, and returns what stopped them early.
func (p *planner) work(ctx context.Context) error {
	run := p.job.Run
	remaining, err := p.job.Remaining(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(p.cmd.ErrOrStderr(), "run %s: %d trials to do\n", run.ID, remaining)
	for _, model := range run.Models {
		if run.Repeat > 1 && model.Options.Temperature == 0 {
			warn(p.cmd, "%s runs at temperature 0, so repeats add little; raise --temperature to see its variation", model.Name)
		}
	}
	shown := newProgress(p.cmd.ErrOrStderr(), remaining)
	p.job.OnStored = shown.observe
	err = p.job.Do(ctx)
	shown.finish()
	if err == nil && shown.done < remaining {
		warn(p.cmd, "the time budget ended the run; finish it with --resume %s", run.ID)
	}
	return errors.Join(err, p.job.Store.FinishRun(ctx, run.ID))
}

func (p *planner) conclude(ctx context.Context, stopped error) error {
	st := p.job.Store
	run, err := st.FindRun(ctx, p.job.Run.ID)
	if err != nil {
		return errors.Join(stopped, err)
	}
	input := report.Input{Store: st, Run: run}
	if p.baseline != "" {
		verdict, err := gate.Judge(ctx, p.base, gate.Side{Store: st, Run: run}, p.config.Gate, gate.Options{UseExtraTries: p.job.ConfirmMustPass})
		if err != nil {
			return err
		}
		input.Verdict = &verdict
	}
	format := "text"
	if p.json {
		format = "json"
	}
	err = report.Write(ctx, p.cmd.OutOrStdout(), format, input)
	if p.out != "" {
		err = errors.Join(err, writeBundle(ctx, st, run.ID, p.out))
	}
	if p.push != "" && !errors.Is(stopped, context.Canceled) {
		err = errors.Join(err, pushRun(ctx, st, run.ID, p.push))
	}
	// The first code in the chain wins: a failed push must not hide a failed gate.
	return errors.Join(runStatus(run, stopped, input.Verdict), err)
}

func runStatus(run store.Run, stopped error, verdict *gate.Verdict) error {
	if errors.Is(stopped, context.Canceled) {
		stopped = errors.New("interrupted")
	}
	tooManyErrors := run.Errors*100 > run.Done*gate.MaxErrorPercent
	switch {
	case stopped != nil:
		return exitError{exitInconclusive, fmt.Errorf("%w; every finished trial is kept, and --resume %s does the rest", stopped, run.ID)}
	case tooManyErrors && run.ReplayOf != "":
		return exitError{exitInconclusive, fmt.Errorf("%d of %d trials could not be replayed", run.Errors, run.Done)}
	case tooManyErrors:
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
