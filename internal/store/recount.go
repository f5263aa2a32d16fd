package store

import (
	"context"
	"database/sql"
	"log/slog"

	"toolmend/internal/dataset"
	"toolmend/internal/metrics"
)

// noticeableRecount is the number of trials from which an upgrade says why it takes a while.
const noticeableRecount = 10_000

// recountRuns computes the counts and misses again for the runs that a migration
// has listed. Each is one transaction, so an interrupted upgrade goes on at the next start.
func (s *Store) recountRuns(ctx context.Context) error {
	type listedRun struct {
		key  runKey
		id   string
		rule int
	}
	trials := 0
	runs, err := allRows(ctx, s.writer, func(rows *sql.Rows) (run listedRun, err error) {
		var done int
		err = rows.Scan(&run.key, &run.id, &run.rule, &done)
		trials += done
		return run, err
	}, `SELECT id, uid, coalesce(record ->> 'grading_rule', 0), done FROM runs WHERE id IN runs_to_recount`)
	if trials >= noticeableRecount {
		slog.Warn("upgrading the database, which is done once", "path", s.path, "trials", trials)
	}
	for i := 0; i < len(runs) && err == nil; i++ {
		err = s.write(ctx, func(tx *txn) error { return s.recountRun(ctx, tx, runs[i].key, runs[i].id, runs[i].rule) })
	}
	return err
}

// recountRun leaves the search index and the counts of issues as they are.
func (s *Store) recountRun(ctx context.Context, tx *txn, key runKey, runID string, rule int) error {
	first, last := key.trialRange()
	kinds, err := storedKindMarks(ctx, tx, first, last)
	if err != nil {
		return err
	}
	const ofRun = ` WHERE arm IN (SELECT id FROM arms WHERE run = ?1)`
	err = tx.execAll([]any{key, first.block(), last.block()},
		`DELETE FROM facets WHERE block BETWEEN ?2 AND ?3`,
		`DELETE FROM case_tallies WHERE run_case IN (SELECT id FROM run_cases WHERE run = ?1)`,
		`DELETE FROM tool_totals`+ofRun+` AND tool IN (SELECT value FROM choices WHERE run = ?1 AND dimension = 'tool')`,
		`DELETE FROM miss_totals`+ofRun, `DELETE FROM miss_values`+ofRun,
		`UPDATE arms SET prompt = NULL, replay = NULL WHERE run = ?1`,
		`DELETE FROM runs_to_recount WHERE run = ?1`)
	for err == nil {
		var page []storedTrial
		page, err = allRows(ctx, tx, scanStoredTrial, selectTrials+` WHERE t.id BETWEEN ? AND ? ORDER BY t.id LIMIT +?`, first, last, batchRows)
		if len(page) == 0 || err != nil {
			break
		}
		first = page[len(page)-1].id + 1
		b := newBatch(tx)
		b.run = key
		cases := map[caseName]*dataset.Case{}
		for _, stored := range page {
			// One unreadable case or transcript must not stop the database from
			// opening. Its trial is counted as a pruned one is.
			name := caseName{stored.Suite, stored.Case}
			if cases[name] == nil {
				cases[name], _ = s.Case(ctx, runID, name.suite, name.id)
			}
			if trial, err := stored.parse(); err == nil {
				stored.Trial = trial
			}
			stored.Recount(cases[name], rule)
			if err := b.replaceCounts(stored, kinds[stored.id]); err != nil {
				return err
			}
		}
		err = b.flush()
	}
	return err
}

func (b *batch) replaceCounts(trial storedTrial, kinds kindMarks) error {
	// The index knows of failures that a pruned trial of format 1 did not count.
	trial.Tally.EachPlace(func(tool, field string, counts *metrics.RateCounts) {
		if counts.Failed.N > 0 && kinds[placeFacet(tool, field).name()] != 0 {
			counts.Failed.K = max(counts.Failed.K, 1)
		}
	})
	c, cluster, err := b.locate(trial.TrialKey)
	if err != nil {
		return err
	}
	row := trialRow{Trial: &trial.Trial, tally: encode(&trial.Tally, (*codec).tally), kinds: kinds}
	b.count(trial.id, c, cluster, row)
	return b.tx.exec(`UPDATE trials SET tally = ?, misses = ? WHERE id = ?`, row.tally, encodeMisses(trial.Misses), int64(trial.id))
}

// storedKindMarks reads the kinds of issue out of the index, since pruned trials have them nowhere else.
func storedKindMarks(ctx context.Context, q querier, first, last TrialID) (map[TrialID]kindMarks, error) {
	kinds := map[TrialID]kindMarks{}
	return kinds, eachRow(ctx, q, func(rows *sql.Rows) error {
		var block TrialID
		var name string
		var members sql.RawBytes
		if err := rows.Scan(&block, &name, &members); err != nil {
			return err
		}
		return eachMember(members, func(offset uint64, m marks) {
			if id := block<<blockBits + TrialID(offset); m&allKindMarks != 0 {
				if kinds[id] == nil {
					kinds[id] = kindMarks{}
				}
				kinds[id][name] = m & allKindMarks
			}
		})
	}, `SELECT block, name, members FROM facets WHERE block BETWEEN ? AND ?`, first.block(), last.block())
}
