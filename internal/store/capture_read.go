package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"toolmend/internal/metrics"
	"toolmend/internal/production/capture"
)

// ProductionDay holds the totals of one model's steps on one day, in UTC.
type ProductionDay struct {
	Day    time.Time
	Model  string
	Totals metrics.Totals
}

// ProductionDays lists the days from that of since, oldest first.
func (s *Store) ProductionDays(ctx context.Context, since time.Time) ([]ProductionDay, error) {
	return allRows(ctx, s.db, func(rows *sql.Rows) (day ProductionDay, err error) {
		var number int64
		var data []byte
		if err := rows.Scan(&number, &day.Model, &data); err != nil {
			return day, err
		}
		day.Day = timeOf(number * microsPerDay)
		day.Totals, err = decode(data, (*codec).dayTotals)
		return day, err
	}, `SELECT day, model, totals FROM capture_days WHERE day >= ? ORDER BY day, model`, since.UnixMicro()/microsPerDay)
}

// Capture finds one of a group's captures by its key.
func (s *Store) Capture(ctx context.Context, group, key string) (*capture.Capture, error) {
	var body, specs []byte
	err := s.db.QueryRowContext(ctx, `SELECT body, specs FROM captures c LEFT JOIN capture_tools t ON t.hash = c.tools
		WHERE key = ? AND in_group = ?`, key, group).Scan(&body, &specs)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("the capture %.80q was %w; it may be past the retention limit", key, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	return decodeCapture(body, specs, &s.tools)
}

// CaseStanding is how a case did under one model and policy.
type CaseStanding struct {
	Run, Suite, Model, Policy string
	StartedAt                 time.Time
	Tally                     metrics.Tally
	// CaseHash and ToolsHash identify the case as that run had it.
	CaseHash, ToolsHash string
}

// LatestStandings gives a case's results in the newest run that tried it. A
// case runs under its folder's name or its file's, so it takes both.
func (s *Store) LatestStandings(ctx context.Context, caseID string, suites [2]string) ([]CaseStanding, error) {
	return allRows(ctx, s.db, func(rows *sql.Rows) (standing CaseStanding, err error) {
		var started int64
		var tally []byte
		if err := rows.Scan(&standing.Run, &started, &standing.Suite, &standing.Model, &standing.Policy, &tally, &standing.CaseHash, &standing.ToolsHash); err != nil {
			return standing, err
		}
		standing.StartedAt = timeOf(started)
		standing.Tally, err = decode(tally, (*codec).tally)
		return standing, err
	}, `WITH latest AS (
			SELECT rc.id, r.uid, r.started_at, rc.suite, rc.content, rc.tool_set FROM runs r CROSS JOIN run_cases rc ON rc.run = r.id
			WHERE r.ready AND rc.suite IN (?, ?) AND rc.name = ? AND EXISTS (SELECT 1 FROM case_tallies WHERE run_case = rc.id)
			ORDER BY r.started_at DESC LIMIT 1)
		SELECT uid, started_at, suite, model, policy, tally,
			(SELECT hash FROM cases WHERE id = content), (SELECT hash FROM tool_sets WHERE id = tool_set)
		FROM latest CROSS JOIN case_tallies t ON t.run_case = latest.id CROSS JOIN arms a ON a.id = t.arm ORDER BY a.id`,
		suites[0], suites[1], caseID)
}
