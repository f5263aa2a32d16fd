package store

import (
	"context"
	"database/sql"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/grade"
	"toolmend/internal/record"
)

// topRows is the length of the lists of commonest things.
const topRows = 20

// FieldQuery selects the first-attempt issues of one tool in one run.
type FieldQuery struct {
	Run, Tool string
	// Field is empty for all the issues of the tool.
	Field string
	// Model and Policy are optional.
	Model, Policy string
	Cases         record.CaseKind
}

// FieldDetail says what went wrong at a field. Its lists count issues, the
// commonest first. Pruning keeps only Kinds.
type FieldDetail struct {
	Kinds    []KindCount     `json:"kinds"`
	Values   []BadValue      `json:"values"`
	Feedback []FeedbackCount `json:"feedback"`
}

// KindCount counts one kind of issue. Hidden counts those that broke a
// constraint which the model was never shown.
type KindCount struct {
	Kind      chat.Kind `json:"kind"`
	Count     int       `json:"count"`
	Hidden    int       `json:"hidden"`
	Corrected int       `json:"corrected"`
}

// BadValue is a value that was refused. Values are JSON, cut short if long, or
// empty where the field was left out. For an issue of the whole call they are
// its arguments as written, or for an unknown tool its name.
type BadValue struct {
	Sent   string       `json:"sent"`
	Count  int          `json:"count"`
	Became []FinalValue `json:"became"`
}

// FinalValue is one thing that a bad value ended as.
type FinalValue struct {
	Value   string     `json:"value"`
	Fate    grade.Fate `json:"fate"`
	Count   int        `json:"count"`
	Example TrialID    `json:"example"`
}

// FeedbackCount is the line that describes an issue to the model, under the
// policies that give precise feedback.
type FeedbackCount struct {
	Message   string `json:"message"`
	Count     int    `json:"count"`
	Corrected int    `json:"corrected"`
}

// FieldDetail reads the counts of issues, never the transcripts.
func (s *Store) FieldDetail(ctx context.Context, query FieldQuery) (FieldDetail, error) {
	field := `i.field = ?6`
	if query.Field == "" {
		field = `?6 = ?6`
	}
	issues := `WITH issues AS NOT MATERIALIZED (SELECT i.*, iif(i.fate = '` + string(grade.Corrected) + `', i.count, 0) AS corrected
		FROM arms a CROSS JOIN issue_counts i ON i.arm = a.id AND i.tool = ?5 AND ` + field + `
		WHERE ` + chosenArms + ` AND (?4 = '' OR i.replay = (?4 = '` + string(record.ReplayCases) + `'))) `
	var detail FieldDetail
	err := s.read(ctx, func(q querier) error {
		key, err := findKey(ctx, q, query.Run)
		if err != nil {
			return err
		}
		args := []any{key, query.Model, query.Policy, query.Cases, query.Tool, query.Field}
		detail.Kinds, err = allRows(ctx, q, func(rows *sql.Rows) (k KindCount, err error) {
			err = rows.Scan(&k.Kind, &k.Count, &k.Hidden, &k.Corrected)
			return k, err
		}, issues+`SELECT kind, sum(count), sum(hidden * count), sum(corrected) FROM issues GROUP BY 1 ORDER BY 2 DESC, 1`, args...)
		if err != nil {
			return err
		}
		args = append(args, topRows)
		detail.Feedback, err = allRows(ctx, q, func(rows *sql.Rows) (f FeedbackCount, err error) {
			err = rows.Scan(&f.Message, &f.Count, &f.Corrected)
			return f, err
		}, issues+`SELECT message, sum(count), sum(corrected) FROM issues WHERE example != 0 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT +?7`, args...)
		if err != nil {
			return err
		}
		return eachRow(ctx, q, detail.addValue, issues+`,
			top AS (SELECT sent, sum(count) AS total FROM issues WHERE example != 0 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT +?7)
			SELECT sent, total, became, fate, sum(count), max(example) FROM issues JOIN top USING (sent) WHERE example != 0
			GROUP BY sent, became, fate ORDER BY total DESC, sent, 5 DESC, became, fate`, args...)
	})
	return detail, err
}

func (d *FieldDetail) addValue(rows *sql.Rows) error {
	var value BadValue
	var became FinalValue
	if err := rows.Scan(&value.Sent, &value.Count, &became.Value, &became.Fate, &became.Count, &became.Example); err != nil {
		return err
	}
	if len(d.Values) == 0 || d.Values[len(d.Values)-1].Sent != value.Sent {
		d.Values = append(d.Values, value)
	}
	if last := &d.Values[len(d.Values)-1]; len(last.Became) < topRows {
		last.Became = append(last.Became, became)
	}
	return nil
}

// ToolSets returns the run's tool sets that declare a tool, 20 at most. Cases
// may bring their own tools, so one name can have several schemas.
func (s *Store) ToolSets(ctx context.Context, runID, tool string) ([]*contract.Set, error) {
	ids, err := allRows(ctx, s.db, scanOne[int64], `SELECT n.tool_set FROM tool_names n
		JOIN run_tool_sets rs ON rs.tool_set = n.tool_set AND rs.run = (SELECT id FROM runs WHERE uid = ?)
		WHERE n.tool = ? ORDER BY 1 LIMIT +?`, runID, tool, topRows)
	if err != nil {
		return nil, err
	}
	sets := make([]*contract.Set, len(ids))
	for i, id := range ids {
		if sets[i], err = s.toolSet(ctx, id); err != nil {
			return nil, err
		}
	}
	return sets, nil
}
