// Package gate decides whether a run is worse than its baseline.
//
// Judge reads both runs case by case into pairings, one for each model and
// policy. decide tests those, and needs no store. must_pass cases and limits are
// judged beside them, and the Verdict weighs all three. docs/gate.md has the method.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"toolmend/internal/config"
	"toolmend/internal/metrics"
	"toolmend/internal/store"
)

// MaxErrorPercent of a run's trials may end in error before it is inconclusive.
const MaxErrorPercent = 5

// reasonsGiven flips of a comparison are told why they are not right.
const reasonsGiven = 25

// Options tune one judgement.
type Options struct {
	// UseExtraTries requires a must_pass case to have failed its extra tries too.
	UseExtraTries bool
	Kind          store.CaseKind
	// NoReasons leaves the Reason of every flip empty, which saves a query for each.
	NoReasons bool
}

// judge is one call of Judge.
type judge struct {
	Verdict
	Options
	base     *Side
	next     Side
	pairings []*pairing
	cases    caseChanges
	// obstacles are the reasons why the runs can neither pass nor fail.
	obstacles []string
}

// Judge compares next with base, which is nil where there is no baseline yet.
func Judge(ctx context.Context, base *Side, next Side, settings config.Gate, options Options) (Verdict, error) {
	if err := settings.Check(); err != nil {
		return Verdict{}, err
	}
	j := &judge{Verdict: newVerdict(settings.Level()), Options: options, base: base, next: next, cases: newCaseChanges()}
	toolLimits := slices.ContainsFunc(settings.Limits, func(l config.Limit) bool { return l.Tool != "" })
	results, err := j.checkHealth(ctx, "the run", next, store.Detail{None: !toolLimits})
	if err != nil {
		return Verdict{}, err
	}
	j.Limits = checkLimits(settings.Limits, results)
	if err := j.readCases(ctx); err != nil {
		return Verdict{}, err
	}
	if base != nil {
		if err := j.compare(ctx); err != nil {
			return Verdict{}, err
		}
	}
	j.conclude(j.obstacles)
	return j.Verdict, nil
}

// checkHealth notes an outage or a run that is not whole, and returns the run's results.
func (j *judge) checkHealth(ctx context.Context, name string, side Side, detail store.Detail) ([]metrics.Result, error) {
	results, err := side.Store.ResultsFor(ctx, side.Run.ID, j.Kind, detail)
	run := side.Run
	obstacle := func(format string, args ...any) { j.obstacles = append(j.obstacles, fmt.Sprintf(format, args...)) }
	switch missing := run.MissingShards(); {
	case len(missing) > 0:
		obstacle("%s is incomplete: it lacks %d of its %d shards", name, len(missing), run.ShardCount)
	case run.Status != store.Complete:
		obstacle("%s is incomplete: %d of %d trials are done", name, run.Done, run.Planned())
	case run.Errors*100 > run.Done*MaxErrorPercent:
		obstacle("%d of %d trials of %s ended in error", run.Errors, run.Done, name)
	case len(results) == 0:
		obstacle("%s has no trials to judge", name)
	default:
		// Among many models and policies, the outage of one is a small share of the run.
		for _, r := range results {
			if r.Errors()*2 > r.Trials {
				obstacle("%d of %d trials of %s ended in error in %s", r.Errors(), r.Trials, Arm{r.Model, r.Policy}, name)
			}
		}
	}
	return results, err
}

func (j *judge) compare(ctx context.Context) error {
	base, next := j.base.Run, j.next.Run
	j.Baseline = &Baseline{ID: base.ID, Label: base.Label, StartedAt: base.StartedAt}
	if _, err := j.checkHealth(ctx, "the baseline", *j.base, store.Detail{None: true}); err != nil {
		return err
	}
	for _, model := range base.Models {
		for _, policy := range base.Policies {
			if arm := (Arm{model.Name, policy.Name}); !slices.ContainsFunc(j.pairings, func(p *pairing) bool { return p.Base == arm }) {
				j.OnlyBase = append(j.OnlyBase, arm)
			}
		}
	}
	if base.ID == next.ID {
		j.warn("the run and its baseline have the same id, so it may be compared with itself")
	}
	if base.Repeat != next.Repeat {
		j.warn("only the first %s of each case can be paired", plural(min(base.Repeat, next.Repeat), "repeat"))
	}

	paired := slices.DeleteFunc(slices.Clone(j.pairings), func(p *pairing) bool { return p.Cases == 0 })
	switch {
	case len(j.pairings) == 0:
		j.obstacles = append(j.obstacles, "the baseline has no model and policy in common with the run")
	case len(paired) == 0:
		j.obstacles = append(j.obstacles, "the baseline has no finished case in common with the run")
	case len(paired) < len(j.pairings):
		j.obstacles = append(j.obstacles, "errors left a model and policy with no finished case in common with the baseline")
	}
	decide(paired, j.Alpha)
	for _, p := range paired {
		if err := j.report(ctx, p); err != nil {
			return err
		}
	}
	return j.listChanges(ctx)
}

func (j *judge) report(ctx context.Context, p *pairing) error {
	if p.shifted {
		j.warn("%s: correction success fell, but only because the failed calls are different ones: no more of them stay failed", p.Name())
	}
	if !slices.ContainsFunc(p.Rates, func(r RateChange) bool { return r.Detectable != nil || r.Direction != "" }) {
		j.warn("%s: with %s in common, no drop could be counted on to show", p.Name(), plural(p.Cases, "case"))
	}
	for i := range p.Flips[:min(reasonsGiven, len(p.Flips))] {
		flip := &p.Flips[i]
		if flip.Direction != Worse || j.NoReasons {
			break
		}
		trials, err := Row{j.next, p.New}.finished(ctx, flip.CaseID)
		if err != nil {
			return err
		}
		for _, trial := range trials {
			flip.Reason = cmp.Or(flip.Reason, trial.Reason)
		}
	}
	j.Comparisons = append(j.Comparisons, p.Comparison)
	return nil
}

func (j *judge) listChanges(ctx context.Context) error {
	schemas, err := j.cases.schemaChanges(ctx, *j.base, j.next)
	if err != nil {
		return err
	}
	j.Changes = append(setupChanges(j.base.Run.Run, j.next.Run.Run), schemas...)
	j.Edited = sortedCases(j.cases.edited)
	// A case that an unfinished run has not reached was neither added nor removed.
	if j.base.Run.Status == store.Complete {
		j.Added = sortedCases(j.cases.added)
	}
	if j.next.Run.Status == store.Complete {
		j.Removed = sortedCases(j.cases.removed)
	}
	if len(j.Added)+len(j.Removed)+len(j.Edited) > 0 {
		detail := fmt.Sprintf("%d added, %d removed, %d edited", len(j.Added), len(j.Removed), len(j.Edited))
		j.Changes = append(j.Changes, Change{What: "cases", Detail: detail})
	}
	return nil
}
