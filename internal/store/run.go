package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"toolmend/internal/record"
)

// StaleAfter is how long a run may go without a heartbeat before it has died.
const StaleAfter = 30 * time.Second

// Latest is the reference to the run that started last.
const Latest = "latest"

// statusColumn is the status of run r. It takes staleBefore as parameter 1.
const statusColumn = `CASE
	WHEN EXISTS (SELECT 1 FROM workers WHERE run = r.id AND beat_at >= ?1) THEN 'running'
	WHEN r.all_shards AND r.done >= r.planned THEN 'complete'
	WHEN EXISTS (SELECT 1 FROM workers WHERE run = r.id) THEN 'died'
	ELSE 'incomplete' END`

const (
	selectRuns  = `SELECT r.record, ` + statusColumn + `, r.done, r.errors, r.updated_at, r.pruned FROM runs r WHERE r.ready`
	newestFirst = ` ORDER BY r.started_at DESC, r.id DESC`
)

func (s *Store) staleBefore() int64 { return s.now().Add(-StaleAfter).UnixMicro() }

func scanRun(rows *sql.Rows) (record.StoredRun, error) {
	var run record.StoredRun
	var body []byte
	var updated int64
	if err := rows.Scan(&body, &run.Status, &run.Done, &run.Errors, &updated, &run.Pruned); err != nil {
		return run, err
	}
	run.UpdatedAt = timeOf(updated)
	err := json.Unmarshal(body, &run.Run)
	return run, err
}

// FindRun takes an id, a label for the newest run that has it, or "latest".
func (s *Store) FindRun(ctx context.Context, ref string) (record.StoredRun, error) {
	conditions := []string{` AND r.uid = ?2`, ` AND r.label = ?2 AND ?2 != ''`}
	if ref == Latest {
		conditions = []string{` AND ?2 = ?2`}
	}
	for _, condition := range conditions {
		runs, err := allRows(ctx, s.db, scanRun, selectRuns+condition+newestFirst+` LIMIT 1`, s.staleBefore(), ref)
		if err != nil {
			return record.StoredRun{}, err
		}
		if len(runs) > 0 {
			return runs[0], nil
		}
	}
	return record.StoredRun{}, runNotFound(ref)
}

func runNotFound(ref string) error { return fmt.Errorf("run %q %w", ref, ErrNotFound) }

// RunQuery selects a page of runs.
type RunQuery struct {
	// Label and Model, if set, keep the runs that have them.
	Label, Model string
	// Before is the id of a run. Only those that come after it in the list are kept.
	Before string
	// Limit of 0 means every run.
	Limit int
}

// Runs lists runs, the newest first.
func (s *Store) Runs(ctx context.Context, query RunQuery) ([]record.StoredRun, error) {
	return allRows(ctx, s.db, scanRun, selectRuns+`
		AND (?2 = '' OR r.label = ?2)
		AND (?3 = '' OR EXISTS (SELECT 1 FROM arms WHERE run = r.id AND model = ?3))
		AND (?4 = '' OR (r.started_at, r.id) < (SELECT started_at, id FROM runs WHERE uid = ?4))`+newestFirst+` LIMIT +?5`,
		s.staleBefore(), query.Label, query.Model, query.Before, sqlLimit(query.Limit))
}

// RecentRuns lists the newest runs first.
func (s *Store) RecentRuns(ctx context.Context, limit int) ([]record.RunHeading, error) {
	return allRows(ctx, s.db, func(rows *sql.Rows) (run record.RunHeading, err error) {
		var started int64
		err = rows.Scan(&run.ID, &run.Label, &started, &run.Cases)
		run.StartedAt = timeOf(started)
		return run, err
	}, `SELECT r.uid, r.label, r.started_at, coalesce(r.record ->> '$.cases', 0) FROM runs r WHERE r.ready`+newestFirst+` LIMIT +?`, sqlLimit(limit))
}

// sqlLimit turns a limit of 0 into SQLite's word for none.
func sqlLimit(limit int) int {
	if limit <= 0 {
		return -1
	}
	return limit
}

// runKey is a run's number within one database.
type runKey int64

// serialBits is the width of the serial number in a TrialID.
const serialBits = 32

// trialRange bounds the ids of the run's trials, both ends included.
func (k runKey) trialRange() (first, last TrialID) {
	first = TrialID(k) << serialBits
	return first, first + 1<<serialBits - 1
}

func findKey(ctx context.Context, q querier, runID string) (runKey, error) {
	var key runKey
	found, err := scanRow(ctx, q, `SELECT id FROM runs WHERE uid = ?`, []any{runID}, &key)
	if !found && err == nil {
		return 0, runNotFound(runID)
	}
	return key, err
}

// Remaining counts the trials of the stored shards that are not done, or ended in error.
func (s *Store) Remaining(ctx context.Context, runID string) (int, error) {
	run, err := s.FindRun(ctx, runID)
	if err != nil {
		return 0, err
	}
	err = s.db.QueryRowContext(ctx,
		`SELECT count(*) FROM run_cases WHERE run = (SELECT id FROM runs WHERE uid = ?)`, run.ID).Scan(&run.Cases)
	return run.Planned() - run.Done + run.Errors, err
}
