package store

import (
	"context"
	"database/sql"
	"iter"
	"slices"

	"toolmend/internal/jsonval"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// CaseRows yields every case of a run in order of suite and case, with the
// counts of the given arms. Their Places take the most time, and are optional.
func (s *Store) CaseRows(ctx context.Context, runID string, arms []record.Arm, withPlaces bool) iter.Seq2[record.CaseRow, error] {
	reader := countsReader{withPlaces: withPlaces, names: map[string]string{}}
	return pages(func(last record.CaseRow) (page []record.CaseRow, err error) {
		err = s.read(ctx, func(q querier) error {
			key, err := findKey(ctx, q, runID)
			if err != nil {
				return err
			}
			var ids []int64
			var row record.CaseRow
			var id int64
			err = eachRow(ctx, q, func(rows *sql.Rows) error {
				err := rows.Scan(&id, &row.Suite, &row.Case, &row.CaseHash, &row.ToolsHash, &row.MustPass, &row.Replay)
				row.Arms = make([]*metrics.CaseCounts, len(arms))
				page, ids = append(page, row), append(ids, id)
				return err
			}, `SELECT rc.id, rc.suite, rc.name, c.hash, ts.hash, c.must_pass, c.replay
				FROM run_cases rc CROSS JOIN cases c ON c.id = rc.content CROSS JOIN tool_sets ts ON ts.id = rc.tool_set
				WHERE rc.run = ? AND (rc.suite, rc.name) > (?, ?) ORDER BY rc.suite, rc.name LIMIT +?`, key, last.Suite, last.Case, batchRows)
			if err != nil || len(page) == 0 {
				return err
			}
			return reader.fill(ctx, q, key, arms, ids, page)
		})
		return page, err
	})
}

// slabSize is how many CaseCounts are allocated at once.
const slabSize = 64

// countsReader decodes tallies as CaseCounts, with few allocations.
type countsReader struct {
	withPlaces bool
	// names holds one copy of each tool, field, outcome and grade.
	names map[string]string
	// counts and places are allocated in bulk, and handed out from the front.
	counts []metrics.CaseCounts
	places []metrics.PlaceCounts
}

// fill sets the Arms of a page, whose cases have those ids.
func (r *countsReader) fill(ctx context.Context, q querier, key runKey, arms []record.Arm, ids []int64, page []record.CaseRow) error {
	slots := map[int64][]int{}
	var wanted []int64
	err := eachRow(ctx, q, func(rows *sql.Rows) error {
		var id int64
		var arm record.Arm
		err := rows.Scan(&id, &arm.Model, &arm.Policy)
		for i := range arms {
			if arms[i] == arm {
				slots[id], wanted = append(slots[id], i), append(wanted, id)
			}
		}
		return err
	}, `SELECT id, model, policy FROM arms WHERE run = ?`, key)
	if err != nil || len(wanted) == 0 {
		return err
	}
	clear(r.names)
	var index, arm int64
	var tally sql.RawBytes
	return eachRow(ctx, q, func(rows *sql.Rows) error {
		if err := rows.Scan(&index, &arm, &tally); err != nil {
			return err
		}
		counts, err := r.decode(tally)
		for _, slot := range slots[arm] {
			page[index].Arms[slot] = counts
		}
		return err
		// The + makes SQLite scan a case's tallies, which is quicker than a seek for each arm.
	}, `SELECT rc.key, ct.arm, ct.tally FROM json_each(?1) rc CROSS JOIN case_tallies ct ON ct.run_case = rc.value
		WHERE +ct.arm IN (SELECT value FROM json_each(?2))`, jsonval.Encode(ids), jsonval.Encode(wanted))
}

// decode follows the layout of codec.tally.
func (r *countsReader) decode(data []byte) (*metrics.CaseCounts, error) {
	if len(r.counts) == 0 {
		r.counts = make([]metrics.CaseCounts, slabSize)
	}
	c, t := new(newDecoder(data)), &r.counts[0]
	r.counts = r.counts[1:]
	var unused metrics.RetryTally
	c.ints(&t.Trials, new(int))
	c.rateCounts(&t.RateCounts, metrics.OfResult)
	for range c.length(0) {
		t.NoteOutcome(r.name(c), c.number())
	}
	for range c.length(0) {
		t.NoteGrade(r.name(c), c.number())
	}
	if !r.withPlaces {
		return t, c.err()
	}
	c.skipCounts()
	c.cost(&unused.Cost)
	c.cost(&unused.Cost)
	for range c.length(0) {
		c.count(&unused.Healed)
		c.cost(&unused.Cost)
	}
	if cap(r.places) < slabSize/4 {
		r.places = make([]metrics.PlaceCounts, 0, 4*slabSize)
	}
	for range c.length(0) {
		tool := r.name(c)
		r.addPlace(c, tool, "", metrics.OfTool)
		c.skipCounts()
		for range c.length(0) {
			r.addPlace(c, tool, r.name(c), metrics.OfField)
		}
	}
	t.Places, r.places = slices.Clip(r.places), r.places[len(r.places):]
	return t, c.err()
}

// addPlace leaves out a field without a name, which would pass for its tool.
func (r *countsReader) addPlace(c *codec, tool, field string, level metrics.Level) {
	r.places = append(r.places, metrics.PlaceCounts{Tool: tool, Field: field})
	last := len(r.places) - 1
	if c.rateCounts(&r.places[last].RateCounts, level); level == metrics.OfField && field == "" {
		r.places = r.places[:last]
	}
}

func (r *countsReader) name(c *codec) string {
	text := c.text()
	name, known := r.names[string(text)]
	if !known {
		name = string(text)
		r.names[name] = name
	}
	return name
}
