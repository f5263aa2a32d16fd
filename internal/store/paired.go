package store

import (
	"context"
	"database/sql"
	"iter"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// CaseTally is how one model and policy did on one case.
type CaseTally struct {
	Suite, Case string
	Replay      bool
	// Tally is the sum of the repeats.
	Tally metrics.Tally
}

// ArmTallies yields a tally for each case that an arm has a trial of, in order
// of suite and case. Pruning keeps them.
func (s *Store) ArmTallies(ctx context.Context, runID string, arm record.Arm) iter.Seq2[CaseTally, error] {
	return pages(func(last CaseTally) ([]CaseTally, error) {
		return allRows(ctx, s.db, func(rows *sql.Rows) (t CaseTally, err error) {
			var tally sql.RawBytes
			if err = rows.Scan(&t.Suite, &t.Case, &t.Replay, &tally); err == nil {
				t.Tally, err = decode(tally, (*codec).tally)
			}
			return t, err
		}, `SELECT rc.suite, rc.name, c.replay, ct.tally
			FROM run_cases rc CROSS JOIN case_tallies ct ON ct.run_case = rc.id
				AND ct.arm = (SELECT a.id FROM arms a JOIN runs r ON r.id = a.run WHERE r.uid = ?1 AND a.model = ?2 AND a.policy = ?3)
			CROSS JOIN cases c ON c.id = rc.content
			WHERE rc.run = (SELECT id FROM runs WHERE uid = ?1) AND (rc.suite, rc.name) > (?4, ?5)
			ORDER BY rc.suite, rc.name LIMIT +?6`, runID, arm.Model, arm.Policy, last.Suite, last.Case, batchRows)
	})
}

// repeatsOfCase takes a run's id, a suite, a case, a model and a policy.
const repeatsOfCase = ` FROM run_cases rc CROSS JOIN arms a ON a.run = rc.run CROSS JOIN trials t ON t.run_case = rc.id AND t.arm = a.id
	WHERE rc.run = (SELECT id FROM runs WHERE uid = ?) AND rc.suite = ? AND rc.name = ? AND a.model = ? AND a.policy = ?
	ORDER BY t.repeat`

// Repeats returns an arm's trials of a case in order, and then its extra tries,
// as pruning leaves them: without their transcripts.
func (s *Store) Repeats(ctx context.Context, runID, suite, caseID string, arm record.Arm) ([]record.Trial, error) {
	return allRows(ctx, s.db, scanTrial, `SELECT `+trialColumns+`, NULL`+repeatsOfCase, runID, suite, caseID, arm.Model, arm.Policy)
}

// RepeatsInFull is Repeats with the transcripts.
func (s *Store) RepeatsInFull(ctx context.Context, runID, suite, caseID string, arm record.Arm) ([]record.Trial, error) {
	return allRows(ctx, s.db, scanTrial, `SELECT `+trialColumns+`, (SELECT transcript FROM transcripts WHERE trial = t.id)`+repeatsOfCase,
		runID, suite, caseID, arm.Model, arm.Policy)
}
