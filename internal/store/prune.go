package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"toolmend/internal/record"
)

// PruneOptions say which runs keep their transcripts. A run keeps them if either
// option says so, and while it is running.
type PruneOptions struct {
	// Before, if set, spares the runs that started at that time or later.
	Before time.Time
	// Keep spares that many of the newest runs.
	Keep int
	// DryRun only reports what would go.
	DryRun bool
}

// Pruned says what Prune removed.
type Pruned struct {
	Runs        []string
	Transcripts int
	// Bytes is by how much the database shrank.
	Bytes int64
}

// Prune drops transcripts, with their search text and their bad values, and
// gives the space back. Rates, filters, cases and pairing stay. It works in
// short transactions, and one that was interrupted can simply be repeated.
func (s *Store) Prune(ctx context.Context, options PruneOptions) (pruned Pruned, err error) {
	runs, err := s.Runs(ctx, RunQuery{})
	if err != nil {
		return pruned, err
	}
	before, err := s.size(ctx)
	if err != nil {
		return pruned, err
	}
	for _, run := range slices.Backward(runs[min(max(options.Keep, 0), len(runs)):]) {
		if run.Status == record.Running || (!options.Before.IsZero() && !run.StartedAt.Before(options.Before)) {
			continue
		}
		count, err := s.pruneRun(ctx, run.ID, options.DryRun)
		if err != nil {
			return pruned, err
		}
		if count > 0 {
			pruned.Runs = append(pruned.Runs, run.ID)
			pruned.Transcripts += count
		}
	}
	if options.DryRun {
		return pruned, nil
	}
	if err := s.shrink(ctx); err != nil {
		return pruned, err
	}
	after, err := s.size(ctx)
	pruned.Bytes = max(before-after, 0)
	return pruned, err
}

func (s *Store) size(ctx context.Context) (bytes int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&bytes)
	return bytes, err
}

func (s *Store) pruneRun(ctx context.Context, runID string, dryRun bool) (count int, err error) {
	key, err := findKey(ctx, s.db, runID)
	if err != nil {
		return 0, err
	}
	first, last := key.trialRange()
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM transcripts WHERE trial BETWEEN ? AND ?`, first, last).Scan(&count)
	if count == 0 || dryRun || err != nil {
		return count, err
	}
	// The counts by kind stay, in rows that have no values and no example.
	const ofRun = `arm IN (SELECT id FROM arms WHERE run = ?1) AND example != 0`
	err = s.write(ctx, func(tx *txn) error {
		return tx.execAll([]any{key},
			`UPDATE runs SET pruned = 1 WHERE id = ?1`,
			`INSERT INTO issue_counts SELECT arm, tool, field, replay, kind, hidden, '', '', fate, '', sum(count), 0
				FROM issue_counts WHERE `+ofRun+` GROUP BY arm, tool, field, replay, kind, hidden, fate
				ON CONFLICT DO UPDATE SET count = count + excluded.count`,
			`DELETE FROM issue_counts WHERE `+ofRun)
	})
	if err != nil {
		return 0, err
	}
	return count, s.inSteps(ctx, func(tx *txn) (more bool, err error) {
		var end int64
		_, err = tx.scan(`SELECT coalesce(max(trial), 0) FROM (
			SELECT trial FROM transcripts WHERE trial BETWEEN ? AND ? ORDER BY trial LIMIT 4096)`, []any{first, last}, &end)
		if end == 0 || err != nil {
			return false, err
		}
		return true, deleteTranscripts(tx, first, TrialID(end))
	})
}

func deleteTranscripts(tx *txn, first, last TrialID) error {
	return tx.execAll([]any{first, last},
		`DELETE FROM trial_words WHERE rowid IN (SELECT trial FROM transcripts WHERE trial BETWEEN ? AND ?)`,
		`DELETE FROM transcripts WHERE trial BETWEEN ? AND ?`)
}

// shrink clears deleted words out of the search index, and cuts the free pages
// off the end of the file.
func (s *Store) shrink(ctx context.Context) error {
	const pagesPerStep = 2000
	changes := func(tx *txn, query, counter string) (int, error) {
		var before, after int
		_, err := tx.scan(counter, nil, &before)
		if err == nil {
			err = eachRow(ctx, tx, func(*sql.Rows) error { return nil }, query)
		}
		if err == nil {
			_, err = tx.scan(counter, nil, &after)
		}
		return after - before, err
	}
	err := s.inSteps(ctx, func(tx *txn) (bool, error) {
		// FTS5 counts two changes or more for a merge that found work.
		n, err := changes(tx, fmt.Sprintf(`INSERT INTO trial_words (trial_words, rank) VALUES ('merge', %d)`, pagesPerStep), `SELECT total_changes()`)
		return n >= 2, err
	})
	if err != nil {
		return err
	}
	err = s.inSteps(ctx, func(tx *txn) (bool, error) {
		n, err := changes(tx, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pagesPerStep), `PRAGMA freelist_count`)
		return n < 0, err
	})
	if err != nil {
		return err
	}
	// The file shrinks when the log is folded into it. This waits for nobody.
	_, err = s.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	return s.withAdvice(err)
}

// inSteps repeats a transaction while it has more to do. It rests in between,
// because other processes only poll for the lock and would never find it free.
func (s *Store) inSteps(ctx context.Context, step func(tx *txn) (more bool, err error)) error {
	for more := true; more; {
		began := time.Now()
		err := s.write(ctx, func(tx *txn) (err error) {
			more, err = step(tx)
			return err
		})
		if err != nil {
			return err
		}
		time.Sleep(min(time.Since(began)/2, 100*time.Millisecond))
	}
	return nil
}
