package web

import (
	"bytes"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

const (
	apiRoot = "/api/v1/"
	// maxBundle is far above a run of a million trials.
	maxBundle = 2 << 30
)

// table is one set of figures in both its forms.
type table struct {
	body any
	rows func(sheet.Writer) error
}

// serveTable routes /api/v1/NAME to a table's JSON, and /api/v1/NAME.csv to its rows.
func serveTable(e *echo.Echo, name string, load func(echo.Context) (table, error)) {
	e.GET(apiRoot+name, func(c echo.Context) error {
		t, err := load(c)
		return answer(c, t.body, err)
	})
	e.GET(apiRoot+name+".csv", func(c echo.Context) error {
		t, err := load(c)
		if err != nil {
			return err
		}
		// Nothing is sent before all is read, so that a fault cannot pass for a shorter table.
		var file bytes.Buffer
		w := sheet.NewWriter(&file)
		if err := errors.Join(t.rows(w), w.Flush()); err != nil {
			return err
		}
		c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="toolmend-`+name+`.csv"`)
		return c.Blob(http.StatusOK, "text/csv; charset=utf-8", file.Bytes())
	})
}

func answer(c echo.Context, body any, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, body)
}

// receiveRun takes the bundle of `eval run --push`. Sending one again adds nothing.
func (s *site) receiveRun(c echo.Context) error {
	merged, err := s.Store.Merge(c.Request().Context(), c.Request().Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	switch {
	case errors.Is(err, bundle.ErrInvalid), errors.Is(err, bundle.ErrNewer):
		return badRequest("%v", err)
	case errors.Is(err, store.ErrIncompatible):
		return echo.NewHTTPError(http.StatusConflict, err.Error())
	case err != nil:
		return err
	}
	run, err := s.Store.FindRun(c.Request().Context(), merged.RunID)
	return answer(c, struct {
		Run     string        `json:"run"`
		Status  record.Status `json:"status"`
		Added   int           `json:"added"`
		Skipped int           `json:"skipped"`
		Rivals  int           `json:"rivals"`
	}{run.ID, run.Status, merged.Added, merged.Skipped, merged.Conflicts}, err)
}

// resultsTable serves a run's results, narrowed by model, policy, tool and field.
func (s *site) resultsTable(rows func(sheet.Writer, []metrics.Result)) func(echo.Context) (table, error) {
	return func(c echo.Context) (table, error) {
		sc, err := s.loadScope(c, record.Detail{})
		results := append([]metrics.Result{}, sc.board(sc.query.get("model"), sc.query.get("policy")).Results...)
		for i, result := range results {
			results[i] = narrowResult(result, sc.query.get("tool"), sc.query.get("field"))
		}
		body := struct {
			Run     string           `json:"run"`
			Results []metrics.Result `json:"results"`
		}{sc.run.ID, results}
		return table{body, func(w sheet.Writer) error { rows(w, results); return nil }}, err
	}
}

// narrowResult keeps the rows of one tool, or of one field. Empty names keep all.
func narrowResult(r metrics.Result, tool, field string) metrics.Result {
	r.Tools = slices.DeleteFunc(slices.Clone(r.Tools), func(t metrics.ToolResult) bool {
		return field != "" || tool != "" && t.Tool != tool
	})
	r.Fields = slices.DeleteFunc(slices.Clone(r.Fields), func(f metrics.FieldResult) bool {
		return tool != "" && f.Tool != tool || field != "" && f.Field != field
	})
	r.Misses = slices.DeleteFunc(slices.Clone(r.Misses), func(m metrics.MissCount) bool {
		return tool != "" && m.Tool != tool || field != "" && m.Field != field
	})
	return r
}
