package web

import (
	"context"
	"slices"

	"github.com/a-h/templ"

	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

// modelPage is one model, with the detail of one of its policies.
type modelPage struct {
	scope
	name string
	// policies is empty if the run has no trials of the model.
	policies view.Board
	chosen   metrics.Result
}

func (s *site) model(ctx context.Context, sc scope) (string, templ.Component, error) {
	page := modelPage{scope: sc, name: sc.query.get("model")}
	if page.name == "" {
		page.name = sc.run.Models[0].Name
		if len(sc.results) > 0 {
			page.name = sc.results[0].Model
		}
	}
	page.policies = sc.board(page.name, "")
	if len(page.policies.Results) > 0 {
		chosen, err := s.withTools(ctx, sc, page.name, sc.policy(page.name))
		if err != nil {
			return "", nil, err
		}
		page.chosen = chosen.results[0]
	}
	return page.name, modelView(page), nil
}

func (p modelPage) fieldsOf(tool string) []metrics.FieldResult {
	return slices.DeleteFunc(slices.Clone(p.chosen.Fields), func(field metrics.FieldResult) bool { return field.Tool != tool })
}

// narrowed is the query of the chosen model and policy.
func (p modelPage) narrowed() params {
	return p.runQuery().with("model", p.name, "policy", p.chosen.Policy)
}

// per writes a total as a mean, or a dash where there is nothing to divide by.
func per(total float64, n int, format func(float64) string) string {
	if n == 0 {
		return view.Absent
	}
	return format(total / float64(n))
}
