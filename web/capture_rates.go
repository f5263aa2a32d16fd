package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"toolmend/internal/metrics"
	"toolmend/internal/production/inbox"
	"toolmend/internal/report/view"
	"toolmend/internal/text/sheet"
)

const productionPath = "/production"

var periods = []option{{"1", "Today"}, {"7", "7 days"}, {"30", "30 days"}, {"", "All time"}}

type productionPage struct {
	query  params
	models []inbox.ModelRates
	// chosen is the model whose tools and days are shown.
	chosen inbox.ModelRates
	// address is where this server was reached.
	address string
}

func (s *site) productionRates(c echo.Context) ([]inbox.ModelRates, error) {
	const mostDays = 36_500
	days, err := params(c.QueryParams()).number("days", mostDays, mostDays)
	if err != nil {
		return nil, err
	}
	return s.Inbox.Rates(c.Request().Context(), time.Now().AddDate(0, 0, 1-days))
}

// productionTable has a row for each model, each of its tools and each of their fields.
func (s *site) productionTable(c echo.Context) (table, error) {
	models, err := s.productionRates(c)
	body := struct {
		Models []inbox.ModelRates `json:"models"`
	}{models}
	return table{body: body, rows: func(w sheet.Writer) error {
		w.Row(append([]any{"model", "tool", "field"}, rateHeads(view.Validity.Key, view.Correction.Key, view.Fallback.Key)...)...)
		row := func(model, tool, field string, rates metrics.CallRates) {
			w.Row(append([]any{model, tool, field}, rateCells(rates.Validity, rates.Correction, rates.Fallback)...)...)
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
	page := productionPage{query: params(c.QueryParams()).only("days", "model"), models: models, address: ownAddress(c)}
	if len(models) > 0 {
		page.chosen = models[max(0, slices.IndexFunc(models, func(m inbox.ModelRates) bool { return m.Model == page.query.get("model") }))]
	}
	return s.page(c, frame{Title: "Production", Section: productionPath}, productionView(page))
}

func ownAddress(c echo.Context) string { return c.Scheme() + "://" + c.Request().Host }

func mostFailuresFirst(a, b metrics.CallRates) int { return cmp.Compare(b.Failures(), a.Failures()) }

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

// failuresLink leads from a row's rates to its failures in the inbox, if it had any.
func failuresLink(rates metrics.CallRates, tool, field string) string {
	if rates.Failures() == 0 {
		return ""
	}
	return params{}.with("tool", tool, "field", field).at(inboxPath)
}
