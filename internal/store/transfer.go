package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"toolmend/internal/dataset"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
)

// Export writes a run as a bundle. The same trials give the same bytes, in
// whatever order they were stored.
func (s *Store) Export(ctx context.Context, runID string, w io.Writer) error {
	run, err := s.FindRun(ctx, runID)
	if err != nil {
		return err
	}
	out, err := bundle.NewWriter(w, run.Run)
	if err != nil {
		return err
	}
	parser := caseParser{store: s}
	for stored, err := range s.storedCases(ctx, run.ID) {
		if err != nil {
			return err
		}
		c, err := parser.parse(ctx, stored)
		if err != nil {
			return err
		}
		if err := out.WriteCase(c); err != nil {
			return err
		}
		for trial, err := range s.trialsOfCase(ctx, stored.id) {
			if err != nil {
				return err
			}
			if err := out.WriteTrial(trial); err != nil {
				return err
			}
		}
	}
	return out.Close()
}

// Merged says what a bundle's trials did to the database.
type Merged struct {
	RunID string
	// Added counts the trials that were new or replaced an error, and Skipped the rest.
	Added, Skipped int
	// Conflicts counts the skipped trials that differ from the stored ones,
	// because the same shard, or the same run id, was run twice.
	Conflicts int
}

// Merge adds a bundle's run, or its shards, to the database. It reads the whole
// bundle before it writes, so a bad one changes nothing: the error is then
// bundle.ErrInvalid, bundle.ErrNewer or ErrIncompatible. It writes in short
// transactions, and one that was interrupted can simply be repeated.
func (s *Store) Merge(ctx context.Context, r io.Reader) (Merged, error) {
	// Pipes and requests can be read only once.
	spool, err := os.CreateTemp("", "toolmend-*.bundle")
	if err != nil {
		return Merged{}, err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	if err := s.checkBundle(ctx, io.TeeReader(r, spool)); err != nil {
		return Merged{}, err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return Merged{}, err
	}
	in, err := bundle.NewReader(spool)
	if err != nil {
		return Merged{}, err
	}
	return s.storeBundle(ctx, in)
}

// checkBundle reads a whole bundle, and checks that it fits the stored run with its id, if any.
func (s *Store) checkBundle(ctx context.Context, r io.Reader) error {
	in, err := bundle.NewReader(r)
	if err != nil {
		return err
	}
	run := in.Run()
	var key runKey
	var body []byte
	var cases int
	err = s.db.QueryRowContext(ctx, `SELECT id, record, (SELECT count(*) FROM run_cases WHERE run = runs.id)
		FROM runs WHERE uid = ? AND ready`, run.ID).Scan(&key, &body, &cases)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if key != 0 {
		var stored record.Run
		if err := json.Unmarshal(body, &stored); err != nil {
			return err
		}
		if err := compatible(stored, run); err != nil {
			return err
		}
	}
	for item, err := range in.Items() {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if key != 0 && item.Trial == nil {
			known, err := s.checkCase(ctx, key, run, item.Case)
			if err != nil {
				return err
			}
			if !known {
				cases++
			}
		}
	}
	if cases > run.Cases {
		return fmt.Errorf("%s %w: together they hold %d cases, and the run has %d", describeShards(run), ErrIncompatible, cases, run.Cases)
	}
	return nil
}

// checkCase refuses a case that the stored run has in another form.
func (s *Store) checkCase(ctx context.Context, key runKey, run record.Run, c *dataset.Case) (known bool, err error) {
	var hash, tools string
	err = s.db.QueryRowContext(ctx, `SELECT c.hash, ts.hash FROM run_cases rc JOIN cases c ON c.id = rc.content
		JOIN tool_sets ts ON ts.id = rc.tool_set WHERE rc.run = ? AND rc.suite = ? AND rc.name = ?`, key, c.Suite, c.ID).Scan(&hash, &tools)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err == nil && (hash != c.Hash() || tools != toolsHash(c.Tools)) {
		err = fmt.Errorf("%s %w: case %q of suite %q is not the same", describeShards(run), ErrIncompatible, c.ID, c.Suite)
	}
	return true, err
}

func (s *Store) storeBundle(ctx context.Context, in *bundle.Reader) (Merged, error) {
	run := in.Run()
	total := Merged{RunID: run.ID}
	var cases []caseRow
	var trials []record.Trial
	flushed := in.Offset()
	flush := func(last bool) error {
		rows, err := newTrialRows(trials)
		if err != nil {
			return err
		}
		var merged Merged
		err = s.write(ctx, func(tx *txn) error {
			key, err := s.findOrAddRun(tx, run)
			if err != nil {
				return err
			}
			if err := insertCases(tx, key, cases); err != nil {
				return err
			}
			if merged, err = s.insertTrials(tx, run.ID, rows); err != nil || !last {
				return err
			}
			if err := s.publish(tx, run); err != nil {
				return err
			}
			// Use the trials' time and not the merge's, so that a bundle always gives the same report.
			first, end := key.trialRange()
			return tx.exec(`UPDATE runs SET updated_at = coalesce(
				(SELECT max(finished_at) FROM trials WHERE id BETWEEN ? AND ?), started_at) WHERE id = ?`, first, end, key)
		})
		total.Added += merged.Added
		total.Skipped += merged.Skipped
		total.Conflicts += merged.Conflicts
		cases, trials, flushed = cases[:0], trials[:0], in.Offset()
		return err
	}
	for item, err := range in.Items() {
		if err != nil {
			return Merged{}, err
		}
		if item.Trial == nil {
			cases = append(cases, newCaseRow(item.Case))
		} else {
			trials = append(trials, *item.Trial)
		}
		if len(cases)+len(trials) >= batchRows || in.Offset()-flushed >= batchBytes {
			if err := flush(false); err != nil {
				return Merged{}, err
			}
		}
	}
	if err := flush(true); err != nil {
		return Merged{}, err
	}
	return total, nil
}
