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
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

// schemasShown bounds a page where cases bring many schemas under one name.
const schemasShown = 3

func toolsMap(_ context.Context, sc scope) (string, templ.Component, error) {
	measure, err := sc.query.measure(view.CallMeasures)
	return "Tools and fields", toolsView(sc, sc.policy(""), measure), err
}

// placePage is about one tool, or about one of its fields, under one policy.
type placePage struct {
	scope
	tool, field string
	settings    config.Policy
	// rows has each model, and model names the one whose issues are listed.
	rows    []placeRow
	model   string
	chart   trend
	issues  store.FieldDetail
	schemas []schemaViews
}

// placeRow is one model's rates at a place. A field has only the CallRates.
type placeRow struct {
	result metrics.Result
	metrics.ToolResult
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
	policy := sc.policy("")
	p.settings = sc.run.Policies[slices.Index(policyNames(sc.run), policy)]
	for _, result := range sc.board("", policy).Results {
		p.rows = append(p.rows, placeRow{result, ratesAt(result, p.tool, p.field)})
	}
	if p.model = sc.query.get("model"); !slices.Contains(modelNames(sc.run), p.model) {
		p.model = sc.run.Models[0].Name
		if len(p.rows) > 0 {
			p.model = slices.MaxFunc(p.rows, func(a, b placeRow) int { return a.Failures() - b.Failures() }).result.Model
		}
	}

	if p.chart, err = s.loadTrend(ctx, sc, p.path(), view.Target{Policy: policy, Tool: p.tool, Field: p.field}); err != nil {
		return "", nil, err
	}
	if p.issues, err = s.Store.FieldDetail(ctx, issuesQuery(sc, p.narrowed())); err != nil {
		return "", nil, err
	}
	sets, err := s.Store.ToolSets(ctx, sc.run.ID, p.tool)
	p.describe(sets, contract.View{Stripped: modelNamed(sc.run, p.model).StripsSchemas, Revealed: p.settings.Reveal})
	return cmp.Or(p.field, p.tool), placeView(p), err
}

func ratesAt(result metrics.Result, tool, field string) metrics.ToolResult {
	for _, t := range result.Tools {
		if t.Tool == tool && field == "" {
			return t
		}
	}
	for _, f := range result.Fields {
		if f.Tool == tool && f.Field == field {
			return metrics.ToolResult{CallRates: f.CallRates}
		}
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

func (p placePage) path() string {
	if p.field == "" {
		return "/tool"
	}
	return "/field"
}

// whole is the query of the place under the page's policy, and narrowed that of its chosen model too.
func (p placePage) whole() params {
	return p.pinned().with("policy", p.settings.Name, "tool", p.tool, "field", p.field)
}

func (p placePage) narrowed() params { return p.whole().with("model", p.model) }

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
	sc, err := s.loadScope(c, store.Detail{None: true})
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
