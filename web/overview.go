package web

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"

	"toolmend/internal/gate"
	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

const topFields = 7

func (s *site) overview(ctx context.Context, sc scope) (string, templ.Component, error) {
	var chart trend
	var group errgroup.Group
	group.Go(func() (err error) {
		// Out here, the middleware would not keep a panic from ending the server.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v\n%s", cause, debug.Stack())
			}
		}()
		chart, err = s.loadTrend(ctx, sc, "/", view.Target{})
		return err
	})
	lead, err := s.leader(ctx, sc)
	err = cmp.Or(group.Wait(), err)
	return "Overview", overviewView(sc, lead, chart), err
}

// lead answers "which model and policy?" in one sentence.
type lead struct {
	sentence string
	// clear means that the data do name a leader.
	clear bool
	// evidence is the address of the comparison behind the sentence.
	evidence string
}

// leader tests the first row against the second, paired by case. Where those
// are policies of one model and too close to call, the model may still lead.
func (s *site) leader(ctx context.Context, sc scope) (lead, error) {
	ranked := slices.DeleteFunc(slices.Clone(sc.results), func(r metrics.Result) bool { return r.Right == nil })
	if len(ranked) == 0 {
		return lead{sentence: "No trial was graded, so nothing can be ranked. Give the cases an expect to get a right rate."}, nil
	}
	name := func(r metrics.Result) string { return r.Model + " with " + r.Policy }
	right := func(r metrics.Result) string { return view.Percent(r.Right.Value()) }
	first := ranked[0]
	if len(ranked) == 1 {
		return lead{sentence: fmt.Sprintf("%s is right in %s of trials, with no other model or policy in this run to compare it with.", name(first), right(first))}, nil
	}

	second := ranked[1]
	rival := name(second)
	if second.Model == first.Model {
		rival = "the same model with " + second.Policy
	}
	result, err := s.beats(ctx, sc, first, second)
	if result.clear || err != nil {
		result.sentence = fmt.Sprintf("%s leads: it is right in %s of trials, against %s for %s.", name(first), right(first), right(second), rival)
		return result, err
	}
	result.sentence = fmt.Sprintf("The data cannot separate %s (%s right) from %s (%s).", name(first), right(first), rival, right(second))
	if i := slices.IndexFunc(ranked, func(r metrics.Result) bool { return r.Model != first.Model }); i > 1 {
		among, err := s.beats(ctx, sc, first, ranked[i])
		if among.clear || err != nil {
			among.sentence = fmt.Sprintf("%s leads, %s right against %s for %s, but the data cannot separate its policies %s and %s.",
				first.Model, right(first), right(ranked[i]), ranked[i].Model, first.Policy, second.Policy)
			return among, err
		}
	}
	return result, nil
}

func (s *site) beats(ctx context.Context, sc scope, winner, loser metrics.Result) (lead, error) {
	comparison, err := s.pairRows(ctx, sc.run, armOf(loser), sc.run, armOf(winner), sc.kind)
	right := comparison.Rate(metrics.Right)
	return lead{
		clear: right != nil && right.Separated() && right.Change > 0,
		evidence: sc.pinned().with("by", byRows, "base_model", loser.Model, "base_policy", loser.Policy,
			"model", winner.Model, "policy", winner.Policy).at("/compare"),
	}, err
}

func armOf(result metrics.Result) gate.Arm {
	return gate.Arm{Model: result.Model, Policy: result.Policy}
}
