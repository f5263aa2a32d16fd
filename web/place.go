package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/contract/lint"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

// schemasShown bounds a page where cases bring many schemas under one name.
const schemasShown = 3

// placePage is about one tool, or about one of its fields, under one policy.
type placePage struct {
	scope
	tool, field string
	settings    config.Policy
	// rows has each model, and focus is the one whose misses and issues are listed.
	rows       []metrics.Result
	focus      metrics.Result
	misses     []store.MissGroup
	suggestion *suggestion
	chart      trend
	issues     store.FieldDetail
	schemas    []schemaViews
}

// schemaViews is a schema as its author wrote it, and as the model got it.
type schemaViews struct {
	written, shown string
	findings       []lint.Finding
}

func (s *site) place(ctx context.Context, sc scope) (_ string, _ templ.Component, err error) {
	p := placePage{scope: sc, tool: sc.query.get("tool"), field: sc.query.get("field")}
	if p.tool == "" {
		return "", nil, badRequest("name a tool")
	}
	p.settings = policyNamed(sc.run, sc.policy(sc.query.get("model")))
	p.rows, p.focus.Model = sc.board("", p.settings.Name).Results, sc.run.Models[0].Name
	if asked := sc.board(sc.query.get("model"), p.settings.Name).Results; len(asked) == 1 {
		p.focus = asked[0]
	} else if len(p.rows) > 0 {
		p.focus = slices.MaxFunc(p.rows, func(a, b metrics.Result) int {
			return view.WrongOrFailed(p.ratesOf(a).CallRates) - view.WrongOrFailed(p.ratesOf(b).CallRates)
		})
	}
	sets, err := s.Store.ToolSets(ctx, sc.run.ID, p.tool)
	if err != nil {
		return "", nil, err
	}
	p.describe(sets, contract.ViewOf(modelNamed(sc.run, p.focus.Model).ModelInfo, p.settings.Reveal))
	if err := s.checkPlace(ctx, p); err != nil {
		return "", nil, err
	}
	if p.chart, err = s.loadTrend(ctx, sc, placePath(p.field), view.Target{Policy: p.settings.Name, Tool: p.tool, Field: p.field}); err != nil {
		return "", nil, err
	}
	if p.issues, err = s.Store.FieldDetail(ctx, issuesQuery(sc, p.narrowed())); err != nil {
		return "", nil, err
	}
	query := store.MissQuery{Tool: p.tool, Field: p.field, Limit: topFields, Examples: 2}
	if p.field != "" {
		query.Examples = 5
	}
	if p.misses, err = s.misses(ctx, sc, p.focus, query); err == nil && p.field != "" && len(sets) > 0 {
		p.suggestion, err = s.suggest(ctx, p, sets[0].Lookup(p.tool))
	}
	return cmp.Or(p.field, p.tool), placeView(p), err
}

// checkPlace refuses a tool or a field that the run neither declares nor saw in a call.
func (s *site) checkPlace(ctx context.Context, p placePage) error {
	occurs := func(r metrics.Result) bool {
		return p.ratesOf(r).Tool != "" || slices.ContainsFunc(r.Misses, func(m metrics.MissCount) bool { return p.field == "" || m.Field == p.field })
	}
	if len(p.schemas) > 0 || slices.ContainsFunc(p.results, occurs) {
		return nil
	}
	// It may occur only in the other kind of case.
	results, err := s.Store.ResultsFor(ctx, p.run.ID, record.AllCases, record.Detail{Tool: p.tool})
	switch {
	case err != nil || slices.ContainsFunc(results, occurs):
		return err
	case p.field == "":
		return notFound("run %q has no tool %q", p.run.ID, p.tool)
	}
	return notFound("run %q has no tool %q with a field %q", p.run.ID, p.tool, p.field)
}

// ratesOf is a result's row for the place, or zero. A field has only the CallRates.
func (p placePage) ratesOf(result metrics.Result) metrics.ToolResult {
	result = narrowResult(result, p.tool, p.field)
	switch {
	case len(result.Tools) > 0:
		return result.Tools[0]
	case len(result.Fields) > 0:
		return metrics.ToolResult{Tool: p.tool, CallRates: result.Fields[0].CallRates}
	}
	return metrics.ToolResult{}
}

// describe collects the distinct schemas of the place.
func (p *placePage) describe(sets []*contract.Set, shown contract.View) {
	for _, set := range sets {
		tool := set.Lookup(p.tool)
		written := string(tool.FieldSchema(p.field, contract.View{}))
		seen := slices.ContainsFunc(p.schemas, func(s schemaViews) bool { return s.written == written })
		if written == "" || seen || len(p.schemas) == schemasShown {
			continue
		}
		findings := slices.DeleteFunc(lint.Tools(set, shown), func(f lint.Finding) bool {
			return f.Tool != p.tool || p.field != "" && f.Field != p.field
		})
		p.schemas = append(p.schemas, schemaViews{written, string(tool.FieldSchema(p.field, shown)), findings})
	}
}

func placePath(field string) string {
	if field == "" {
		return "/tool"
	}
	return "/field"
}

// whole is the query of the place under the page's policy, and narrowed that of its chosen model too.
func (p placePage) whole() params {
	return p.runQuery().with("policy", p.settings.Name, "tool", p.tool, "field", p.field)
}

func (p placePage) narrowed() params { return p.whole().with("model", p.focus.Model) }

// fields is the heat map of the tool alone.
func (p placePage) fields() view.Board {
	board := p.board("", p.settings.Name)
	for i, result := range board.Results {
		board.Results[i] = narrowResult(result, p.tool, "")
	}
	return board
}

// sendsFeedback reports whether the policy tells the model each issue.
func (p placePage) sendsFeedback() bool {
	return p.settings.Retries > 0 && (p.settings.Feedback == config.Precise || p.settings.Feedback == config.WithSchema)
}

func issuesQuery(sc scope, query params) store.FieldQuery {
	return store.FieldQuery{
		Run: sc.run.ID, Cases: sc.kind, Model: query.get("model"), Policy: query.get("policy"),
		Tool: query.get("tool"), Field: query.get("field"),
	}
}

func (s *site) issuesTable(c echo.Context) (table, error) {
	sc, err := s.loadScope(c, record.Detail{None: true})
	if err != nil {
		return table{}, err
	}
	if sc.query.get("tool") == "" {
		return table{}, badRequest("name a tool")
	}
	detail, err := s.Store.FieldDetail(c.Request().Context(), issuesQuery(sc, sc.query))
	return table{detail, func(w sheet.Writer) error {
		w.Row("list", "item", "became", "fate", "count", "corrected")
		for _, kind := range detail.Kinds {
			w.Row("kind", kind.Kind, nil, nil, kind.Count, kind.Corrected)
		}
		for _, value := range detail.Values {
			for _, became := range value.Became {
				w.Row("value", value.Sent, became.Value, became.Fate, became.Count, nil)
			}
		}
		for _, line := range detail.Feedback {
			w.Row("feedback", line.Message, nil, nil, line.Count, line.Corrected)
		}
		return nil
	}}, err
}
