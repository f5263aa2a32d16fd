package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// TrendQuery selects the points of a trend. Empty fields select all.
type TrendQuery struct {
	Cases                record.CaseKind
	Label, Model, Policy string
	// Like is the id of a run. Only runs with the same selection of cases, and
	// a model and policy in common with it, are included.
	Like string
	// Until is the id of the last run to include.
	Until string
	// Runs is how many of the newest runs to cover.
	Runs int
	// tool is set by FieldTrend.
	tool string
}

// Change is something that differs from the previous point of a series.
type Change string

// The changes that can explain a step in a trend.
const (
	DigestChanged   Change = "model digest"
	ServerChanged   Change = "server version"
	SchemaChanged   Change = "schema"
	CasesChanged    Change = "case set"
	SettingsChanged Change = "settings"
)

// Point is how one model did under one policy in one run.
type Point struct {
	RunID     string        `json:"run"`
	Label     string        `json:"label,omitempty"`
	StartedAt time.Time     `json:"started_at"`
	Status    record.Status `json:"status"`
	Model     string        `json:"model"`
	Policy    string        `json:"policy"`
	// Headline has only its CallRates in the trend of a tool or a field.
	metrics.Headline
	Constrained bool     `json:"constrained,omitempty"`
	Changes     []Change `json:"changes,omitempty"`
}

// Trend gives the headline rates of each run, model and policy, oldest first.
func (s *Store) Trend(ctx context.Context, query TrendQuery) ([]Point, error) {
	return s.trend(ctx, query, `a.prompt, a.replay`, ``, nil, func(c *codec, sums *metrics.RateSums) bool {
		var trials int
		c.headline(&trials, sums)
		return trials > 0
	})
}

// FieldTrend is Trend for one field, or for the whole tool if field is empty.
// A run in which it never occurred has no point.
func (s *Store) FieldTrend(ctx context.Context, query TrendQuery, tool, field string) ([]Point, error) {
	query.tool = tool
	join := ` CROSS JOIN tool_totals tt ON tt.arm = a.id AND tt.tool = ?4`
	return s.trend(ctx, query, `tt.prompt, tt.replay`, join, []any{tool}, func(c *codec, sums *metrics.RateSums) bool {
		c.fieldSums(field, sums)
		return *sums != metrics.RateSums{}
	})
}

// sumsReader decodes only what a trend needs of a stored value, and reports whether that gives a point.
type sumsReader func(c *codec, sums *metrics.RateSums) (present bool)

// trendDecoder reuses its memory over the thousands of points of a trend.
type trendDecoder struct {
	read      sumsReader
	codec     codec
	sum, part metrics.RateSums
}

func (d *trendDecoder) rates(kind record.CaseKind, prompt, replay []byte) (rates metrics.Headline, present bool, err error) {
	d.sum = metrics.RateSums{}
	for i, data := range [][]byte{prompt, replay} {
		if len(data) == 0 || !kind.Covers(i == 1) {
			continue
		}
		d.codec, d.part = newDecoder(data), metrics.RateSums{}
		present = d.read(&d.codec, &d.part) || present
		if err := d.codec.err(); err != nil {
			return rates, false, err
		}
		d.sum.Merge(&d.part)
	}
	return d.sum.Rates(), present, nil
}

// provenance is what Changes compares.
type provenance struct{ digest, server, tools, cases, settings string }

func (p provenance) changesSince(old provenance) []Change {
	var changes []Change
	note := func(change Change, was, is string) {
		if was != is {
			changes = append(changes, change)
		}
	}
	note(DigestChanged, old.digest, p.digest)
	note(ServerChanged, old.server, p.server)
	note(SchemaChanged, old.tools, p.tools)
	note(CasesChanged, old.cases, p.cases)
	note(SettingsChanged, old.settings, p.settings)
	return changes
}

type trendRun struct {
	key   runKey
	point Point
	provenance
}

func (s *Store) trendRuns(ctx context.Context, q querier, query TrendQuery) ([]trendRun, error) {
	runs, err := allRows(ctx, q, func(rows *sql.Rows) (run trendRun, err error) {
		var started int64
		err = rows.Scan(&run.key, &run.point.RunID, &run.point.Label, &started, &run.point.Status, &run.tools, &run.cases)
		run.point.StartedAt = timeOf(started)
		return run, err
	}, `SELECT r.id, r.uid, r.label, r.started_at, `+statusColumn+`, r.tools_hash, r.cases_hash FROM runs r
		WHERE r.ready AND (?2 = '' OR r.label = ?2) AND `+likeRun+`
		AND (?3 = '' OR (r.started_at, r.id) <= (SELECT started_at, id FROM runs WHERE uid = ?3))`+newestFirst+` LIMIT +?4`,
		s.staleBefore(), query.Label, query.Until, sqlLimit(query.Runs), query.Like)
	slices.Reverse(runs)
	return runs, cmp.Or(err, narrowSchemas(ctx, q, runs, query.tool))
}

func (s *Store) trend(ctx context.Context, query TrendQuery, columns, join string, args []any, read sumsReader) ([]Point, error) {
	decoder := trendDecoder{read: read}
	points := []Point{}
	err := s.read(ctx, func(q querier) error {
		runs, err := s.trendRuns(ctx, q, query)
		if err != nil {
			return err
		}
		keys := make([]runKey, len(runs))
		for i, run := range runs {
			keys[i] = run.key
		}
		previous := map[armName]provenance{}
		var (
			index          int64
			arm            armName
			made           provenance
			constrained    bool
			prompt, replay sql.RawBytes
		)
		return eachRow(ctx, q, func(rows *sql.Rows) error {
			err := rows.Scan(&index, &arm.model, &arm.policy, &made.digest, &made.server, &made.settings, &constrained, &prompt, &replay)
			if err != nil {
				return err
			}
			headline, present, err := decoder.rates(query.Cases, prompt, replay)
			if !present || err != nil {
				return err
			}
			run := &runs[index]
			made.tools, made.cases = run.tools, run.cases
			point := run.point
			point.Model, point.Policy, point.Constrained, point.Headline = arm.model, arm.policy, constrained, headline
			point.Changes = made.changesSince(cmp.Or(previous[arm], made))
			previous[arm] = made
			if len(points) == cap(points) {
				// Points are large, and append's small steps would copy them five times over.
				points = slices.Grow(points, len(points))
			}
			points = append(points, point)
			return nil
			// CROSS JOIN keeps the order of the loops, and so that of the runs.
		}, `SELECT run.key, a.model, a.policy, a.digest, a.server_version, a.settings_hash, a.constrained, `+columns+`
			FROM json_each(?1) run CROSS JOIN arms a ON a.run = run.value`+join+`
			WHERE (?2 = '' OR a.model = ?2) AND (?3 = '' OR a.policy = ?3)`,
			append([]any{jsonval.Encode(keys), query.Model, query.Policy}, args...)...)
	})
	return points, err
}
