// Package gate decides whether a run is worse than its baseline.
//
// Judge reads both runs case by case into pairings, one for each model and
// policy, and decide tests those. must_pass cases and limits are judged beside
// them, and the Verdict weighs all three. docs/gate.md has the method.
package gate

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/dustin/go-humanize/english"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// Records is what the gate reads of stored runs.
type Records interface {
	// CaseRows yields a run's cases in order of suite and id.
	CaseRows(ctx context.Context, runID string, arms []Arm, withPlaces bool) iter.Seq2[record.CaseRow, error]
	Case(ctx context.Context, runID, suite, id string) (*dataset.Case, error)
	// These three are in order of repeat. Repeats leaves the transcripts out.
	Repeats(ctx context.Context, runID, suite, id string, arm Arm) ([]record.Trial, error)
	RepeatsInFull(ctx context.Context, runID, suite, id string, arm Arm) ([]record.Trial, error)
	CaseTrials(ctx context.Context, runID, suite, id, model string) ([]record.Trial, error)
	ResultsFor(ctx context.Context, runID string, kind record.CaseKind, detail record.Detail) ([]metrics.Result, error)
}

// Side is one of the runs that are compared.
type Side struct {
	Store Records
	Run   record.StoredRun
}

// Options say what a judgement covers. With the same Kind, a pair of runs has one verdict.
type Options struct {
	Kind record.CaseKind
	// Reasons is how many flips of each direction, in each comparison, are given their Reason.
	Reasons int
}

// judge is the state of one judgement.
type judge struct {
	Verdict
	*join
	reasons  int
	pairings []*pairing
	edits    caseChanges
	// obstacles are the reasons why the runs can neither pass nor fail.
	obstacles []string
}

func newJudge(runs *join, alpha float64, options Options) *judge {
	return &judge{Verdict: newVerdict(alpha), join: runs, reasons: options.Reasons, edits: newCaseChanges()}
}

func (j *judge) obstacle(format string, args ...any) {
	j.obstacles = append(j.obstacles, fmt.Sprintf(format, args...))
}

// Judge compares next with base, which is nil on a first night.
func Judge(ctx context.Context, base *Side, next Side, settings config.Gate, options Options) (Verdict, error) {
	j := newJudge(&join{sides: [2]*Side{base, &next}, kind: options.Kind}, settings.Level(), options)
	err := j.judgeRun(ctx, settings)
	if err == nil && base != nil {
		err = j.compare(ctx)
	}
	if err != nil {
		return Verdict{}, err
	}
	j.conclude(j.obstacles)
	return j.Verdict, nil
}

// JudgeAlone judges the must_pass cases and limits of a run for which no baseline
// was named. Such a run may be a quick look at some cases or at another model, so
// a limit that cannot be checked on it is only a warning. The verdict is nil if there
// is nothing to judge.
func JudgeAlone(ctx context.Context, side Side, settings config.Gate) (_ *Verdict, warnings []string, _ error) {
	j := newJudge(&join{sides: [2]*Side{nil, &side}}, settings.Level(), Options{})
	partial := side.Run.Status != record.Complete
	if len(settings.Limits) > 0 && (partial || side.Run.Selection.Narrows()) {
		settings.Limits = nil
		j.warn("the limits were not checked, as the run covers only some of the cases")
	}
	if err := j.judgeRun(ctx, settings); err != nil {
		return nil, nil, err
	}
	j.Limits = slices.DeleteFunc(j.Limits, func(check LimitCheck) bool {
		if check.Status == Inconclusive {
			j.warn("%s", check)
		}
		return check.Status == Inconclusive
	})
	if len(j.MustPass)+len(j.Limits) == 0 {
		return nil, j.Warnings, nil
	}
	if partial {
		j.obstacles = nil
		j.warn("the run is incomplete, so only the must_pass cases that it reached were judged")
	}
	if j.conclude(j.obstacles); j.Status == Pass {
		j.Summary = "no must_pass case or limit is broken; no baseline was named"
	}
	return &j.Verdict, nil, nil
}

// judgeRun judges all that needs no baseline, and gathers the pairings.
func (j *judge) judgeRun(ctx context.Context, settings config.Gate) error {
	if err := settings.Check(); err != nil {
		return err
	}
	toolLimits := slices.ContainsFunc(settings.Limits, func(l config.Limit) bool { return l.Tool != "" })
	results, err := j.checkHealth(ctx, "the run", j.sides[nextSide], record.Detail{None: !toolLimits})
	if err != nil {
		return err
	}
	states, err := j.readCases(ctx)
	for i, stored := range results {
		// Limits go by today's rule too, unless some transcripts are gone.
		for _, r := range states {
			if r.Arm == (Arm{Model: stored.Model, Policy: stored.Policy}) && r.regraded.Trials == stored.Trials {
				results[i] = r.regraded.Result(r.Model, r.Policy)
			}
		}
	}
	j.Limits = checkLimits(settings.Limits, results)
	return err
}

// checkProgress reports whether a run is whole and has few errors, and notes an obstacle if not.
func (j *judge) checkProgress(name string, run record.StoredRun) bool {
	switch missing := run.MissingShards(); {
	case len(missing) > 0:
		j.obstacle("%s is incomplete: it lacks %d of its %d shards", name, len(missing), run.ShardCount)
	case run.Status != record.Complete:
		j.obstacle("%s is incomplete: %d of %d trials are done", name, run.Done, run.Planned())
	case run.TooManyErrors():
		j.obstacle("%d of %d trials of %s ended in error", run.Errors, run.Done, name)
	default:
		return true
	}
	return false
}

// checkHealth notes an outage or a run that is not whole, and returns the run's results.
func (j *judge) checkHealth(ctx context.Context, name string, side *Side, detail record.Detail) ([]metrics.Result, error) {
	results, err := side.Store.ResultsFor(ctx, side.Run.ID, j.kind, detail)
	if err != nil || !j.checkProgress(name, side.Run) {
		return results, err
	}
	if len(results) == 0 {
		j.obstacle("%s has no trials to judge", name)
	}
	// Among many models and policies, the outage of one is a small share of the run.
	for _, r := range results {
		if r.Errors()*2 > r.Trials {
			j.obstacle("%d of %d trials of %s ended in error in %s", r.Errors(), r.Trials, Arm{Model: r.Model, Policy: r.Policy}, name)
		}
	}
	return results, nil
}

func (j *judge) compare(ctx context.Context) error {
	base, next := j.sides[baseSide].Run, j.sides[nextSide].Run
	j.Baseline = baselineOf(base)
	if _, err := j.checkHealth(ctx, "the baseline", j.sides[baseSide], record.Detail{None: true}); err != nil {
		return err
	}
	for _, arm := range base.Arms() {
		if !slices.Contains(j.arms[baseSide], arm) {
			j.OnlyBase = append(j.OnlyBase, arm)
		}
	}
	if base.ID == next.ID {
		j.warn("the run and its baseline have the same id, so it may be compared with itself")
	}
	if base.Repeat != next.Repeat {
		j.warn("only the first %s of each case can be paired", english.Plural(min(base.Repeat, next.Repeat), "repeat", ""))
	}

	paired := slices.DeleteFunc(slices.Clone(j.pairings), func(p *pairing) bool { return p.Cases == 0 })
	switch {
	case len(j.pairings) == 0:
		j.obstacle("the baseline has no model and policy in common with the run")
	case len(paired) == 0:
		j.obstacle("the baseline has no finished case in common with the run")
	case len(paired) < len(j.pairings):
		j.obstacle("errors left a model and policy with no finished case in common with the baseline")
	}
	if err := j.testPairings(ctx, paired); err != nil {
		return err
	}
	return j.listChanges(ctx)
}

// testPairings turns pairings into the verdict's comparisons.
func (j *judge) testPairings(ctx context.Context, pairings []*pairing) error {
	if j.RightLeftOut = j.gradedDifferently; j.RightLeftOut {
		j.warn("a pruned run was graded by another rule or other expectations, and has no transcripts to grade again, " +
			"so the right rate is left out: adopt a newer baseline")
		for _, p := range pairings {
			p.leaveOut(metrics.Right)
		}
	}
	decide(pairings, j.Alpha)
	if err := j.findCulprits(ctx, pairings); err != nil {
		return err
	}
	for _, p := range pairings {
		if p.failureMixChanged {
			j.warn("%s: correction success fell, but only because the failed calls are different ones: no more of them stay failed", p.Name())
		}
		if err := j.explainFlips(ctx, &p.Comparison, j.reasons); err != nil {
			return err
		}
		j.Comparisons = append(j.Comparisons, p.Comparison)
	}
	return nil
}
