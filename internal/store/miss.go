package store

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// MissQuery selects the misses of one run. Empty fields select all.
type MissQuery struct {
	Run, Model, Policy string
	Cases              record.CaseKind
	Tool, Field        string
	Kind               grade.MissKind
	// Limit is the number of groups, and Examples that of each one's examples. 0 means 20.
	Limit, Examples int
}

// MissGroup is the misses of one kind at one place.
type MissGroup struct {
	metrics.MissCount
	// Examples has the commonest first.
	Examples []MissExample `json:"examples"`
}

// MissExample counts the misses that have the same expected and actual value.
type MissExample struct {
	grade.Miss
	Count   int     `json:"count"`
	Example TrialID `json:"example"`
	// Key finds their trials, as TrialFilter.MissKey.
	Key string `json:"key"`
}

// Misses lists the commonest misses. Those of kind wrong_tool say which tool was
// chosen for which. It reads their counts, never the transcripts.
func (s *Store) Misses(ctx context.Context, query MissQuery) (groups []MissGroup, err error) {
	const scope = ` m ON m.arm = a.id WHERE ` + chosenArms + ` AND ?4 IN ('', m.cases)`
	err = s.read(ctx, func(q querier) error {
		key, err := findKey(ctx, q, query.Run)
		if err != nil {
			return err
		}
		groups, err = allRows(ctx, q, func(rows *sql.Rows) (g MissGroup, err error) {
			err = rows.Scan(&g.Tool, &g.Field, &g.Kind, &g.Count)
			return g, err
		}, `SELECT tool, field, kind, sum(count) FROM arms a CROSS JOIN miss_totals`+scope+`
			AND (?5 = '' OR tool = ?5) AND (?6 = '' OR field = ?6) AND (?7 = '' OR kind = ?7)
			GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT +?8`,
			key, query.Model, query.Policy, query.Cases, query.Tool, query.Field, query.Kind, cmp.Or(query.Limit, topRows))
		for i := 0; i < len(groups) && err == nil; i++ {
			g := &groups[i]
			g.Examples, err = allRows(ctx, q, func(rows *sql.Rows) (e MissExample, err error) {
				e.Miss = grade.Miss{Tool: g.Tool, Field: g.Field, Kind: grade.MissKind(g.Kind)}
				err = rows.Scan(&e.Expected, &e.Actual, &e.Pattern, &e.Detail, &e.Count, &e.Example)
				e.Key = MissKey(e.Miss)
				return e, err
			}, `SELECT expected, actual, pattern, detail, sum(count), min(example) FROM arms a CROSS JOIN miss_values`+scope+`
				AND tool = ?5 AND field = ?6 AND kind = ?7 GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, pattern = '', 1, 2, 3, 4 LIMIT +?8`,
				key, query.Model, query.Policy, query.Cases, g.Tool, g.Field, g.Kind, cmp.Or(query.Examples, topRows))
		}
		return err
	})
	return groups, err
}

// loadMisses gives each arm's misses, the commonest first.
func loadMisses(ctx context.Context, q querier, run runKey, kind record.CaseKind, detail record.Detail) (map[int64][]metrics.MissCount, error) {
	misses := map[int64][]metrics.MissCount{}
	var arm int64
	var m metrics.MissCount
	return misses, eachRow(ctx, q, func(rows *sql.Rows) error {
		err := rows.Scan(&arm, &m.Tool, &m.Field, &m.Kind, &m.Count)
		misses[arm] = append(misses[arm], m)
		return err
	}, `SELECT arm, tool, field, kind, sum(count) FROM miss_totals WHERE arm IN (SELECT id FROM arms a WHERE `+chosenArms+`)
		AND ?4 IN ('', cases) AND ?5 IN ('', tool) GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 2, 3, 4`, run, detail.Model, detail.Policy, kind, detail.Tool)
}

// MissKey is the MissExample.Key of a miss.
func MissKey(m grade.Miss) string {
	return jsonval.Hash([]byte(strings.Join([]string{m.Tool, m.Field, string(m.Kind), m.Expected, m.Actual, string(m.Pattern), m.Detail}, "\x00")))
}

func encodeMisses(misses []grade.Miss) string {
	if len(misses) == 0 {
		return ""
	}
	return jsonval.Encode(misses)
}

type missKey struct {
	arm   int64
	cases record.CaseKind
	grade.Miss
}

func (b *batch) countMisses(id TrialID, c *cluster, misses []grade.Miss) {
	for _, miss := range misses {
		key := missKey{c.key.arm, kindOf(c.replay), miss}
		if b.misses[key] == nil {
			b.misses[key] = &exampleCount{example: id}
		}
		b.misses[key].count++
	}
}

func (b *batch) flushMisses() error {
	const add = ` ON CONFLICT DO UPDATE SET count = count + excluded.count`
	for key, seen := range b.misses {
		err := b.tx.execAll([]any{
			key.arm, key.Tool, key.Field, string(key.Kind), string(key.cases), seen.count,
			key.Expected, key.Actual, string(key.Pattern), key.Detail, int64(seen.example),
		}, `INSERT INTO miss_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6)`+add,
			`INSERT INTO miss_values VALUES (?1, ?2, ?3, ?4, ?5, ?7, ?8, ?9, ?10, ?6, ?11)`+add)
		if err != nil {
			return err
		}
	}
	return nil
}
