package web

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"

	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
)

const topFields = 7

// overviewPage says what to ship, where right answers are lost, and what to try next.
type overviewPage struct {
	scope
	ship *shipAdvice
	// focus is the result whose losses are shown: the one to ship, unless the query names another.
	focus metrics.Result
	// fields has the focus alone, with its tools and fields.
	fields scope
	misses []store.MissGroup
	steps  []nextStep
	// tune is the command that looks for a gain in the suite of the commonest miss.
	tune  string
	chart trend
}

func (s *site) overview(ctx context.Context, sc scope) (string, templ.Component, error) {
	p := overviewPage{scope: sc}
	if len(sc.results) == 0 {
		return "Overview", overviewView(p), nil
	}
	err := concurrently(
		func() (err error) { p.chart, err = s.loadTrend(ctx, sc, "/", view.Target{}); return err },
		func() error { return s.explainRun(ctx, &p) },
	)
	return "Overview", overviewView(p), err
}

// concurrently runs a page's queries at once.
func concurrently(queries ...func() error) error {
	var group errgroup.Group
	for _, query := range queries {
		group.Go(func() (err error) {
			// The middleware does not recover a panic in another goroutine.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			return query()
		})
	}
	return group.Wait()
}

func (s *site) explainRun(ctx context.Context, p *overviewPage) (err error) {
	if p.ship, err = s.adviseShipping(ctx, p.scope); err != nil {
		return err
	}
	p.focus = p.chosen()
	if p.ship != nil && len(p.query.only("model", "policy")) == 0 {
		p.focus = p.ship.pick
	}
	if p.fields, err = s.withTools(ctx, p.scope, p.focus.Model, p.focus.Policy); err != nil {
		return err
	}
	if p.steps, err = s.nextSteps(ctx, p.scope, p.focus); err != nil {
		return err
	}
	if p.misses, err = s.misses(ctx, p.scope, p.focus, store.MissQuery{Limit: topFields, Examples: 1}); err != nil || len(p.misses) == 0 {
		return err
	}
	p.tune, err = s.tuneCommand(ctx, p.scope, p.focus, p.misses[0])
	return err
}

// tuneCommand tunes a suite in which that miss occurred.
func (s *site) tuneCommand(ctx context.Context, sc scope, of metrics.Result, miss store.MissGroup) (string, error) {
	example, err := s.Store.Trial(ctx, miss.Examples[0].Example)
	return sc.commands.tune(sc.run, example.Trial.Suite, armOf(of)), err
}

// focusOn is the address of this page with another result's losses.
func (p overviewPage) focusOn(result metrics.Result) string {
	return p.query.at("/", "model", result.Model, "policy", result.Policy)
}
