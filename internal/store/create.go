package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
)

// The reasons for which a run cannot join the one that has its id.
var (
	ErrRunExists    = errors.New("is already in the database")
	ErrIncompatible = errors.New("differs from the stored run with that id")
)

// CreateRun stores a run, or one more shard of it, with that shard's cases, and
// claims it for this process until FinishRun. The run stays hidden until its
// cases are all stored. If the same shard is there already, the error is
// ErrRunExists, and Claim resumes it.
func (s *Store) CreateRun(ctx context.Context, run record.Run, cases iter.Seq2[*dataset.Case, error]) error {
	if err := bundle.CheckRun(run); err != nil {
		return err
	}
	var key runKey
	err := s.write(ctx, func(tx *txn) (err error) {
		if key, err = s.findOrAddRun(tx, run); err != nil {
			return err
		}
		stored, _, err := loadRun(tx, run.ID)
		if err != nil {
			return err
		}
		if stored.ready && slices.ContainsFunc(shardsOf(run), func(n int) bool { return slices.Contains(shardsOf(stored.Run), n) }) {
			return fmt.Errorf("%s %w", describeShards(run), ErrRunExists)
		}
		return s.claim(tx, key, run)
	})
	if err != nil {
		return err
	}
	if err = s.addCases(ctx, key, cases); err == nil {
		err = s.write(ctx, func(tx *txn) error { return s.publish(tx, run) })
	}
	if err != nil {
		return errors.Join(err, s.discardRun(context.WithoutCancel(ctx), run.ID))
	}
	return nil
}

// shardsOf numbers a run that was not split as shard 0.
func shardsOf(run record.Run) []int {
	if run.ShardCount == 0 {
		return []int{0}
	}
	return run.Shards
}

func describeShards(run record.Run) string {
	if len(run.Shards) == 1 {
		return fmt.Sprintf("shard %d/%d of run %s", run.Shards[0], run.ShardCount, run.ID)
	}
	return "run " + run.ID
}

// storedRun is a run's row, hidden or not.
type storedRun struct {
	record.Run
	key       runKey
	ready     bool
	updatedAt int64
}

func loadRun(tx *txn, runID string) (run storedRun, found bool, err error) {
	var body []byte
	found, err = tx.scan(`SELECT id, ready, updated_at, record FROM runs WHERE uid = ?`, []any{runID},
		&run.key, &run.ready, &run.updatedAt, &body)
	if found {
		err = json.Unmarshal(body, &run.Run)
	}
	return run, found, err
}

// findOrAddRun returns the stored run with that id if it is compatible, or else adds a hidden one.
func (s *Store) findOrAddRun(tx *txn, run record.Run) (runKey, error) {
	stored, found, err := loadRun(tx, run.ID)
	if err != nil {
		return 0, err
	}
	if found {
		conflict := compatible(stored.Run, run)
		if conflict == nil || stored.ready || stored.updatedAt >= s.staleBefore() {
			return stored.key, conflict
		}
		// The process that created it was killed while the run was still hidden.
		if err := deleteRun(tx, stored.key); err != nil {
			return 0, err
		}
	}
	id, _, err := tx.insert(`INSERT INTO runs (uid, record, updated_at) VALUES (?, ?, ?)`,
		run.ID, jsonval.Encode(run), s.now().UnixMicro())
	if err != nil {
		return 0, err
	}
	return runKey(id), addArms(tx, runKey(id), run)
}

func addArms(tx *txn, key runKey, run record.Run) error {
	choices := map[choice]bool{}
	for _, model := range run.Models {
		for _, policy := range run.Policies {
			settings := jsonval.Encode([]any{model.Options, model.Retries, model.TemplateHash, policy})
			err := tx.exec(`INSERT INTO arms (run, model, policy, digest, server_version, settings_hash, constrained)
				VALUES (?, ?, ?, ?, ?, ?, ?)`,
				key, model.Name, policy.Name, model.Digest, model.ServerVersion, jsonval.Hash([]byte(settings)), model.Constrained)
			if err != nil {
				return err
			}
			choices[choice{dimension: byModel, value: model.Name}] = true
			choices[choice{dimension: byPolicy, value: policy.Name}] = true
		}
	}
	return addChoices(tx, key, choices)
}

// publish records that the run's shards are present, and makes the run visible.
// The record is that of the shard which started first, whichever arrived first.
func (s *Store) publish(tx *txn, run record.Run) error {
	stored, found, err := loadRun(tx, run.ID)
	if !found || err != nil {
		return cmp.Or(err, runNotFound(run.ID))
	}
	if stored.ready {
		first, second := stored.Run, run
		if second.StartedAt.Before(first.StartedAt) {
			first, second = second, first
		}
		run = first
		run.Label = cmp.Or(first.Label, second.Label)
		run.Shards = slices.Concat(first.Shards, second.Shards)
	}
	run.Shards = slices.Compact(slices.Sorted(slices.Values(run.Shards)))
	return tx.exec(`UPDATE runs SET record = ?, label = ?, started_at = ?, cases_hash = ?, tools_hash = ?,
		planned = ?, all_shards = ?, ready = 1 WHERE id = ?`,
		jsonval.Encode(run), run.Label, run.StartedAt.UnixMicro(), run.CasesHash, run.ToolsHash,
		run.Planned(), len(run.Shards) >= run.ShardCount, stored.key)
}

// discardRun releases a run whose cases could not be stored, and deletes it unless
// another shard uses it.
func (s *Store) discardRun(ctx context.Context, runID string) error {
	return s.write(ctx, func(tx *txn) error {
		stored, found, err := loadRun(tx, runID)
		if !found || err != nil {
			return err
		}
		if err := s.release(tx, stored.key); err != nil {
			return err
		}
		shared, err := tx.scan(`SELECT 1 FROM workers WHERE run = ?`, []any{stored.key}, new(int))
		if shared || stored.ready || err != nil {
			return err
		}
		return deleteRun(tx, stored.key)
	})
}

func deleteRun(tx *txn, key runKey) error {
	first, last := key.trialRange()
	if err := deleteTranscripts(tx, first, last); err != nil {
		return err
	}
	return tx.execAll([]any{key, first, last, first.block(), last.block()},
		`DELETE FROM trials WHERE id BETWEEN ?2 AND ?3`,
		`DELETE FROM facets WHERE block BETWEEN ?4 AND ?5`,
		`DELETE FROM case_tallies WHERE run_case IN (SELECT id FROM run_cases WHERE run = ?1)`,
		`DELETE FROM choices WHERE run = ?1`,
		`DELETE FROM runs WHERE id = ?1`)
}
