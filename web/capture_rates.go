package web

import (
	"cmp"
	"slices"

	"github.com/labstack/echo/v4"

	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/production/inbox"
	"toolmend/internal/text/sheet"
)

const productionPath = "/production"

var periods = []option{{"1", "Today"}, {"7", "7 days"}, {"30", "30 days"}, {"", "All time"}}

var productionMeasures = []metrics.Measure{metrics.Validity, metrics.Correction, metrics.Fallback, metrics.Doubted}

type productionPage struct {
	query  params
	models []inbox.ModelRates
	// chosen is the model whose tools and days are shown.
	chosen inbox.ModelRates
	// address is where this server was reached.
	address string
}

func (s *site) productionRates(c echo.Context) ([]inbox.ModelRates, error) {
	since, err := periodStart(queryOf(c))
	if err != nil {
		return nil, err
	}
	return s.Inbox.Rates(c.Request().Context(), since)
}

// productionTable has a row for each model, each of its tools and each of their fields.
func (s *site) productionTable(c echo.Context) (table, error) {
	models, err := s.productionRates(c)
	body := struct {
		Models []inbox.ModelRates `json:"models"`
	}{models}
	return table{body: body, rows: func(w sheet.Writer) error {
		w.Row(append([]any{"model", "tool", "field"}, rateHeads(productionMeasures...)...)...)
		row := func(model, tool, field string, rates metrics.CallRates) {
			w.Row(append([]any{model, tool, field}, rateCells(rates.Validity, rates.Correction, rates.Fallback, rates.Doubted)...)...)
		}
		for _, model := range models {
			row(model.Model, "", "", model.CallRates)
			for _, tool := range model.Tools {
				row(model.Model, tool.Tool, "", tool.CallRates)
			}
			for _, field := range model.Fields {
				row(model.Model, field.Tool, field.Field, field.CallRates)
			}
		}
		return nil
	}}, err
}

func (s *site) production(c echo.Context) error {
	models, err := s.productionRates(c)
	if err != nil {
		return err
	}
	page := productionPage{query: queryOf(c).only("days", "model"), models: models, address: ownAddress(c)}
	if len(models) > 0 {
		page.chosen = models[max(0, slices.IndexFunc(models, func(m inbox.ModelRates) bool { return m.Model == page.query.get("model") }))]
	}
	return s.page(c, frame{Title: "Production", Section: productionPath}, productionView(page))
}

func ownAddress(c echo.Context) string { return c.Scheme() + "://" + c.Request().Host }

func mostFailuresFirst(a, b metrics.CallRates) int {
	doubts := func(rates metrics.CallRates) int { return cmp.Or(rates.Doubted, new(metrics.Rate)).K }
	return cmp.Compare(b.Failures()+doubts(b), a.Failures()+doubts(a))
}

func (p productionPage) tools() []inbox.ToolRates {
	return slices.SortedStableFunc(slices.Values(p.chosen.Tools), func(a, b inbox.ToolRates) int { return mostFailuresFirst(a.CallRates, b.CallRates) })
}

func (p productionPage) fields(tool string) []metrics.FieldResult {
	fields := slices.DeleteFunc(slices.Clone(p.chosen.Fields), func(field metrics.FieldResult) bool { return field.Tool != tool })
	slices.SortStableFunc(fields, func(a, b metrics.FieldResult) int { return mostFailuresFirst(a.CallRates, b.CallRates) })
	return fields
}

func (p productionPage) days() []inbox.DayRates {
	const shown = 30
	return p.chosen.Days[:min(shown, len(p.chosen.Days))]
}

// stepsLink leads to the steps of the page's period in the inbox, if there are any.
func (p productionPage) stepsLink(count int, filter params, pairs ...string) string {
	if count == 0 {
		return ""
	}
	return filter.with("days", p.query.get("days")).at(inboxPath, pairs...)
}

// rateLink leads from a rate to the failed or doubted steps in it.
func (p productionPage) rateLink(measure metrics.Measure, rates metrics.CallRates, filter params) string {
	rate := measure.InCallRates(rates)
	switch {
	case rate == nil:
		return ""
	case measure == metrics.Doubted:
		return p.stepsLink(rate.K, filter, "with", withDoubts)
	case measure == metrics.Fallback:
		return p.stepsLink(rate.K, filter, "with", withIssues, "outcome", string(loop.Fallback))
	case measure == metrics.Correction:
		return p.stepsLink(rate.N, filter, "with", withIssues, "outcome", knownOutcome)
	}
	return p.stepsLink(rate.N-rate.K, filter, "with", withIssues)
}
