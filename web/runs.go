package web

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

const runsPerPage = 30

type runsPage struct {
	query params
	runs  []record.StoredRun
	// next is the cursor of the next page, if there is one.
	next string
	// best is each run's row with the highest right rate.
	best map[string]store.Point
}

func (s *site) loadRuns(ctx context.Context, query params, usual int) (p runsPage, err error) {
	size, err := query.number("limit", usual, maxSpan)
	if err != nil {
		return p, err
	}
	p.query = query
	p.runs, err = s.Store.Runs(ctx, store.RunQuery{Label: query.get("label"), Model: query.get("model"), Before: query.get("after"), Limit: size + 1})
	if len(p.runs) > size {
		p.runs, p.next = p.runs[:size], p.runs[size-1].ID
	}
	return p, err
}

func (s *site) runs(c echo.Context) error {
	ctx := c.Request().Context()
	p, err := s.loadRuns(ctx, queryOf(c), runsPerPage)
	if err != nil {
		return err
	}
	if len(p.runs) == 0 && len(p.query) == 0 {
		return s.welcome(c, "/runs")
	}
	if p.best, err = s.bestRows(ctx, p); err != nil {
		return err
	}
	return s.page(c, frame{Title: "Runs", Section: "/runs"}.reloadOnChange(p.runs...), runsView(p))
}

func (s *site) bestRows(ctx context.Context, p runsPage) (map[string]store.Point, error) {
	if len(p.runs) == 0 {
		return nil, nil
	}
	query := store.TrendQuery{Label: p.query.get("label"), Model: p.query.get("model"), Until: p.runs[0].ID, Runs: len(p.runs)}
	if query.Model != "" {
		// Runs without the model lie between those that are listed.
		query.Runs = 0
	}
	points, err := s.Store.Trend(ctx, query)
	best := map[string]store.Point{}
	for _, point := range points {
		if old := best[point.RunID].Right; point.Right != nil && (old == nil || point.Right.Value() > old.Value()) {
			best[point.RunID] = point
		}
	}
	return best, err
}

func (s *site) run(ctx context.Context, sc scope) (string, templ.Component, error) {
	causes, err := s.Store.RunErrors(ctx, sc.run.ID)
	return runName(sc.run), runView(sc, causes), err
}

func (s *site) runJSON(c echo.Context) error {
	run, err := s.findRun(c.Request().Context(), c.QueryParam("run"))
	if err != nil {
		return err
	}
	causes, err := s.Store.RunErrors(c.Request().Context(), run.ID)
	return answer(c, struct {
		record.StoredRun
		Causes []store.RunError `json:"error_causes"`
	}{run, append([]store.RunError{}, causes...)}, err)
}

func (s *site) runsTable(c echo.Context) (table, error) {
	p, err := s.loadRuns(c.Request().Context(), queryOf(c), maxSpan)
	body := struct {
		Runs []record.StoredRun `json:"runs"`
		Next string             `json:"next,omitempty"`
	}{append([]record.StoredRun{}, p.runs...), p.next}
	return table{body, func(w sheet.Writer) error {
		w.Row("run", "label", "started_at", "status", "recorded", "models", "policies", "cases", "planned", "done", "errors", "cases_hash", "tools_hash", "version")
		for _, r := range p.runs {
			w.Row(r.ID, r.Label, timeCell(r.StartedAt), r.Status, isRecorded(r), strings.Join(modelNames(r), " "), strings.Join(policyNames(r), " "),
				r.Cases, r.Planned(), r.Done, r.Errors, r.CasesHash, r.ToolsHash, r.Version)
		}
		return nil
	}}, err
}

// settingsText lists the settings of a policy or a model by their names in toolmend.yaml.
func settingsText(settings any, except string) string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal([]byte(jsonval.Encode(settings)), &values) // Both kinds are structs.
	delete(values, except)
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, key+": "+strings.Trim(string(values[key]), `"`))
	}
	return strings.Join(parts, " · ")
}
