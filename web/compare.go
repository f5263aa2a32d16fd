package web

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/labstack/echo/v4"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/text/sheet"
)

// The two ways to compare: whole runs, or one model and policy with another.
const (
	byRuns = "runs"
	byRows = "rows"
)

// The two sides of a comparison.
const (
	baseSide = "base"
	newSide  = "new"
)

// How many flipped cases of each direction a comparison lists. A page of two runs has many comparisons.
const (
	flipsOfRuns = 4
	flipsOfRows = 200
	// reasonsOfRows is how many of flipsOfRows show their reason, which takes a query each.
	reasonsOfRows = 25
)

// comparePage sets the scope's run against a base.
type comparePage struct {
	scope
	by   string
	base record.StoredRun
	// verdict is the gate's, for two whole runs.
	verdict     *gate.Verdict
	settings    config.Gate
	comparisons []gate.Comparison
}

func (s *site) compare(c echo.Context) error {
	page, err := s.loadComparison(c)
	if errors.Is(err, errNoRuns) {
		return s.welcome(c, "/compare")
	} else if err != nil {
		return err
	}
	f := frame{Title: "Compare", Section: "/compare", NavQuery: page.navQuery(), State: jsonval.Encode(page.settings)}
	return s.page(c, f.reloadOnChange(page.run, page.base), compareView(page))
}

func (s *site) loadComparison(c echo.Context) (p comparePage, err error) {
	ctx := c.Request().Context()
	if p.scope, err = s.loadScope(c, record.Detail{None: true}); err != nil {
		return p, err
	}
	if p.by, err = oneOf(p.query, "by", []string{byRuns, byRows}); err != nil {
		return p, err
	}
	if p.by == "" && len(p.query.only("model", "policy", "base_model", "base_policy")) > 0 {
		p.by = byRows
	}
	if ref := p.query.get("base"); ref != "" {
		p.base, err = s.findRun(ctx, ref)
	} else if p.by != byRows {
		p.base, err = s.defaultBase(ctx, p.run)
	}
	if err != nil {
		return p, err
	}
	if p.by == "" && p.base.ID == "" {
		p.by = byRows
	}
	if p.by = cmp.Or(p.by, byRuns); p.by == byRows {
		return p, s.compareRows(ctx, &p)
	}
	if p.base.ID == "" {
		return p, nil
	}
	if p.settings, err = s.gateSettings(); err != nil {
		return p, err
	}
	verdict, err := s.pairRuns(ctx, p.base, p.run, p.kind, p.settings)
	p.verdict, p.comparisons = &verdict, verdict.Comparisons
	return p, err
}

// compareRows sets the best row against the next best, unless the query names others.
func (s *site) compareRows(ctx context.Context, p *comparePage) error {
	baseResults := p.results
	if p.base.ID == "" {
		p.base = p.run
	} else {
		results, err := s.Store.ResultsFor(ctx, p.base.ID, p.kind, record.Detail{None: true})
		if err != nil {
			return err
		}
		baseResults = metrics.Rank(results)
	}
	next := pickArm(p.results, p.query.get("model"), p.query.get("policy"), gate.Arm{})
	avoid := next
	if p.base.ID != p.run.ID {
		avoid = gate.Arm{}
	}
	base := pickArm(baseResults, p.query.get("base_model"), p.query.get("base_policy"), avoid)
	comparison, err := s.pairRows(ctx, s.row(p.base, base), s.row(p.run, next), p.kind)
	p.comparisons = []gate.Comparison{comparison}
	return err
}

// pickArm completes a model and a policy, either of which may be empty, from the best result that fits.
func pickArm(ranked []metrics.Result, model, policy string, avoid gate.Arm) gate.Arm {
	picked := gate.Arm{Model: model, Policy: policy}
	for _, result := range ranked {
		if (model == "" || model == result.Model) && (policy == "" || policy == result.Policy) {
			if picked = armOf(result); picked != avoid {
				break
			}
		}
	}
	return picked
}

// permalink is the query that still gives this comparison after later runs.
func (p comparePage) permalink() params {
	if p.by == byRows {
		return p.narrowedTo(p.comparisons[0])
	}
	return p.runQuery().with("by", byRuns, "base", p.base.ID)
}

func (p comparePage) narrowedTo(c gate.Comparison) params {
	return p.runQuery().with("by", byRows, "base", p.base.ID,
		"base_model", c.Base.Model, "base_policy", c.Base.Policy, "model", c.New.Model, "policy", c.New.Policy)
}

// trialsOfSide leads to the trials that one side has in a paired rate.
func (p comparePage) trialsOfSide(c gate.Comparison, side string, rate metrics.Measure, narrow ...string) string {
	run, arm, otherRun, other := p.run, c.New, p.base, c.Base
	if side == baseSide {
		run, arm, otherRun, other = otherRun, other, run, arm
	}
	return params(nil).at("/trials", append([]string{
		"run", run.ID, "cases", string(p.kind), "model", arm.Model, "policy", arm.Policy,
		"side", side, "paired", string(rate), "other_run", otherRun.ID, "other_model", other.Model, "other_policy", other.Policy,
	}, narrow...)...)
}

func (p comparePage) flipsShown() int {
	if p.by == byRuns {
		return flipsOfRuns
	}
	return flipsOfRows
}

func (p comparePage) mixesConstrained(c gate.Comparison) bool {
	return modelNamed(p.base, c.Base.Model).Constrained != modelNamed(p.run, c.New.Model).Constrained
}

// points has a true minus sign, which is as wide as a plus.
func points(difference float64) string {
	return strings.Replace(view.Points(difference), "-", "−", 1)
}

// judged is false where the gate tested nothing, so a change must not be called noise.
func (p comparePage) judged() bool { return p.verdict == nil || p.verdict.Comparable }

// axisLimit is how far the bars of a page extend to each side of zero. They share the scale.
func (p comparePage) axisLimit() float64 {
	reach := 0.1
	for _, comparison := range p.comparisons {
		for _, rate := range comparison.Rates {
			reach = max(reach, -rate.Low, rate.High)
		}
	}
	return reach
}

func (s *site) compareTable(rows func(sheet.Writer, []gate.Comparison)) func(echo.Context) (table, error) {
	return func(c echo.Context) (table, error) {
		p, err := s.loadComparison(c)
		if err == nil && p.base.ID == "" {
			err = notFound("no run comes before %q: name a base", p.run.ID)
		}
		body := struct {
			Base        string            `json:"base"`
			Run         string            `json:"run"`
			Status      gate.Status       `json:"status,omitempty"`
			Summary     string            `json:"summary,omitempty"`
			Comparisons []gate.Comparison `json:"comparisons"`
		}{Base: p.base.ID, Run: p.run.ID, Comparisons: p.comparisons}
		if p.verdict != nil {
			body.Status, body.Summary = p.verdict.Status, p.verdict.Summary
		}
		return table{body, func(w sheet.Writer) error { rows(w, p.comparisons); return nil }}, err
	}
}

func differenceRows(w sheet.Writer, comparisons []gate.Comparison) {
	w.Row("base_model", "base_policy", "model", "policy", "rate", "base_k", "base_n", "new_k", "new_n", "change", "low", "high", "p_corrected", "direction")
	for _, c := range comparisons {
		for _, r := range c.Rates {
			w.Row(c.Base.Model, c.Base.Policy, c.New.Model, c.New.Policy, r.Rate, r.Base.K, r.Base.N, r.New.K, r.New.N, r.Change, r.Low, r.High, r.PCorrected, r.Direction)
		}
	}
}

func flipRows(w sheet.Writer, comparisons []gate.Comparison) {
	w.Row("base_model", "base_policy", "model", "policy", "suite", "case", "direction", "rate", "base_k", "base_n", "new_k", "new_n")
	for _, c := range comparisons {
		for _, flip := range c.Flips {
			for _, r := range flip.Rates {
				w.Row(c.Base.Model, c.Base.Policy, c.New.Model, c.New.Policy, flip.Suite, flip.Case, flip.Direction, r.Rate, r.Base.K, r.Base.N, r.New.K, r.New.N)
			}
		}
	}
}
