package web

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"toolmend/internal/gate"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report/view"
	"toolmend/internal/store"
	"toolmend/internal/text/sheet"
)

const (
	usualSpan = 60
	maxSpan   = 1000
	// A chart has at most maxSeries lines, of which shownSeries start switched on.
	maxSeries   = 20
	shownSeries = 5
	// hues and dashes are the counts in the stylesheet. They share no factor,
	// so that no two lines look alike.
	hues, dashes = 5, 4
)

var spans = []option{{"14", "14 runs"}, {"", "60"}, {"365", "365"}}

var changeLetters = map[store.Change]string{
	store.DigestChanged: "M", store.ServerChanged: "V", store.SchemaChanged: "S", store.CasesChanged: "C", store.SettingsChanged: "O",
}

// trend is one rate across runs. Its exported fields are what trend.js draws.
type trend struct {
	Runs   []trendRun    `json:"runs"`
	Series []trendSeries `json:"series"`
	// Link is the page to open, with a run's id added, when a point is clicked.
	Link string `json:"link"`

	path            string
	query, download params
	// label is that of the page's run, to which the trend can be narrowed.
	label    string
	measure  metrics.Measure
	measures []option
	kinds    []store.Change
	// leading is how many of Series start switched on.
	leading int
}

type trendRun struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Date    string   `json:"date"`
	Mark    string   `json:"mark,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Diff is the address of the comparison with the run before.
	Diff string `json:"diff,omitempty"`
}

type trendSeries struct {
	Name string `json:"name"`
	// Points has k, n and the bounds in percent for each run, or nil.
	Points []*[4]int `json:"points"`
	arm    gate.Arm
}

func (t trend) data() string { return jsonval.Encode(t) }

// trendPoints reads the trend that a download's query describes.
func (s *site) trendPoints(ctx context.Context, query params) ([]store.Point, error) {
	span, err := query.number("last", usualSpan, maxSpan)
	if err != nil {
		return nil, err
	}
	kind, err := query.caseKind()
	if err != nil {
		return nil, err
	}
	selection := store.TrendQuery{
		Cases: kind, Label: query.get("label"), Model: query.get("model"), Policy: query.get("policy"),
		Like: query.get("like"), Until: query.get("until"), Runs: span,
	}
	if tool := query.get("tool"); tool != "" {
		return s.Store.FieldTrend(ctx, selection, tool, query.get("field"))
	}
	return s.Store.Trend(ctx, selection)
}

// loadTrend charts a target for the page at path, over the runs that are like
// the page's own. It ends at the newest run, or at the page's own if that is too old to be in the span.
func (s *site) loadTrend(ctx context.Context, sc scope, path string, of view.Target) (t trend, err error) {
	t = trend{Link: sc.query.at(path), path: path, query: sc.query, label: sc.run.Label}
	level := metrics.OfField
	if of.Tool == "" {
		level = metrics.OfResult
	}
	if t.measure, t.measures, err = sc.rateTabs(level); err != nil {
		return t, err
	}
	span, err := sc.query.number("last", usualSpan, maxSpan)
	if err != nil {
		return t, err
	}
	t.download = sc.query.only("cases", "last", "label").with("like", sc.run.ID, "policy", of.Policy, "tool", of.Tool, "field", of.Field)
	if !slices.ContainsFunc(sc.recent[:min(span, len(sc.recent))], func(run record.RunHeading) bool { return run.ID == sc.run.ID }) {
		t.download = t.download.with("until", sc.run.ID)
	}
	points, err := s.trendPoints(ctx, t.download)
	t.plot(points, sc.results)
	return t, err
}

// plot lays points out by run and by series. Each model's best line leads, with
// its line without healing. The other ranked arms follow, and then those of other runs.
func (t *trend) plot(points []store.Point, ranked []metrics.Result) {
	series, previous := map[gate.Arm][]*[4]int{}, map[gate.Arm]string{}
	for i, point := range points {
		if i == 0 || point.RunID != points[i-1].RunID {
			t.Runs = append(t.Runs, newTrendRun(point, points[0], points[len(points)-1]))
		}
		arm := gate.Arm{Model: point.Model, Policy: point.Policy}
		t.noteChanges(point, previous[arm])
		previous[arm] = point.RunID
		if rate := t.measure.InHeadline(point.Headline); rate != nil {
			gap := make([]*[4]int, len(t.Runs)-1-len(series[arm]))
			series[arm] = append(append(series[arm], gap...), &[4]int{rate.K, rate.N, int(math.Round(rate.Low * 100)), int(math.Round(rate.High * 100))})
		}
	}
	add := func(arm gate.Arm) {
		if values := series[arm]; values != nil && len(t.Series) < maxSeries {
			values = append(values, make([]*[4]int, len(t.Runs)-len(values))...)
			t.Series = append(t.Series, trendSeries{view.ClipName(arm.Model, 60) + " · " + view.ClipName(arm.Policy, 30), values, arm})
			delete(series, arm)
		}
	}
	for _, result := range ranked {
		if !slices.ContainsFunc(t.Series, func(s trendSeries) bool { return s.arm.Model == result.Model }) {
			add(armOf(result))
		}
	}
	for _, result := range ranked {
		if result.Policy == view.NoHealing {
			add(armOf(result))
		}
	}
	t.leading = min(max(len(t.Series), 1), shownSeries)
	for _, result := range ranked {
		add(armOf(result))
	}
	for _, point := range slices.Backward(points) {
		add(gate.Arm{Model: point.Model, Policy: point.Policy})
	}
}

func newTrendRun(point, first, last store.Point) trendRun {
	layout := "2 Jan"
	if last.StartedAt.Sub(first.StartedAt).Hours() < 48 {
		layout = "2 Jan 15:04"
	}
	run := trendRun{ID: point.RunID, Name: view.Moment(point.StartedAt), Date: point.StartedAt.UTC().Format(layout)}
	if point.Label != "" {
		run.Name += " · " + view.Clip(point.Label, 40)
	}
	if point.Status != record.Complete {
		run.Name += " (" + string(point.Status) + ")"
	}
	return run
}

func (t *trend) noteChanges(point store.Point, previousRun string) {
	run := &t.Runs[len(t.Runs)-1]
	for _, change := range point.Changes {
		run.Diff = params{}.with("base", previousRun, "run", point.RunID).at("/compare") + "#changes"
		text := string(change) + " changed"
		if change != store.SchemaChanged && change != store.CasesChanged {
			text += " for " + view.ClipName(point.Model, 60)
		}
		if !slices.Contains(run.Changes, text) {
			run.Changes = append(run.Changes, text)
		}
		if letter := changeLetters[change]; !strings.Contains(run.Mark, letter) {
			run.Mark += letter
		}
		if !slices.Contains(t.kinds, change) {
			t.kinds = append(t.kinds, change)
		}
	}
}

func (s *site) trendTable(c echo.Context) (table, error) {
	points, err := s.trendPoints(c.Request().Context(), queryOf(c))
	body := struct {
		Points []store.Point `json:"points"`
	}{points}
	return table{body, func(w sheet.Writer) error {
		w.Row(slices.Concat([]any{"run", "label", "started_at", "status", "model", "policy", "changes"}, headlineHeads())...)
		for _, p := range points {
			w.Row(slices.Concat([]any{p.RunID, p.Label, timeCell(p.StartedAt), p.Status, p.Model, p.Policy, joined(p.Changes, "; ")}, headlineCells(p.Headline))...)
		}
		return nil
	}}, err
}

func joined[T any](values []T, separator string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = fmt.Sprint(value)
	}
	return strings.Join(words, separator)
}
