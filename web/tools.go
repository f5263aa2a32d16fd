package web

import (
	"context"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolmend/internal/grade"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

const topTools = 10

// toolsPage ranks the tools and fields of one model and policy, and maps those of every model.
type toolsPage struct {
	scope
	focus              metrics.Result
	rate               metrics.Measure
	rates              []option
	misses, confusions []store.MissGroup
}

func (s *site) tools(ctx context.Context, sc scope) (_ string, _ templ.Component, err error) {
	p := toolsPage{scope: sc}
	if p.rate, p.rates, err = sc.rateTabs(metrics.OfField); err != nil || len(sc.results) == 0 {
		return "Tools and fields", toolsView(p), err
	}
	p.focus = sc.chosen()
	if p.scope, err = s.withTools(ctx, sc, "", p.focus.Policy); err != nil {
		return "", nil, err
	}
	if p.misses, err = s.misses(ctx, sc, p.focus, store.MissQuery{Limit: topFields, Examples: 1}); err != nil {
		return "", nil, err
	}
	p.confusions, err = s.misses(ctx, sc, p.focus, store.MissQuery{Kind: grade.MissWrongTool, Limit: topTools, Examples: 3})
	return "Tools and fields", toolsView(p), err
}

// misses answers a query for one result of the scope.
func (s *site) misses(ctx context.Context, sc scope, of metrics.Result, query store.MissQuery) ([]store.MissGroup, error) {
	query.Run, query.Cases, query.Model, query.Policy = sc.run.ID, sc.kind, of.Model, of.Policy
	return s.Store.Misses(ctx, query)
}

func (s *site) missesTable(c echo.Context) (table, error) {
	sc, err := s.loadScope(c, record.Detail{None: true})
	if err != nil {
		return table{}, err
	}
	of := metrics.Result{Model: sc.query.get("model"), Policy: sc.query.get("policy")}
	groups, err := s.misses(c.Request().Context(), sc, of, store.MissQuery{Tool: sc.query.get("tool"), Field: sc.query.get("field")})
	body := struct {
		Misses []store.MissGroup `json:"misses"`
	}{append([]store.MissGroup{}, groups...)}
	return table{body, func(w sheet.Writer) error {
		w.Row("tool", "field", "kind", "expected", "actual", "pattern", "count")
		for _, group := range groups {
			for _, e := range group.Examples {
				w.Row(e.Tool, e.Field, e.Kind, e.Expected, e.Actual, e.Pattern, e.Count)
			}
		}
		return nil
	}}, err
}
