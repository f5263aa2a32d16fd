package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"strings"

	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// TrialID identifies a trial within one database.
type TrialID int64

func (id TrialID) run() runKey { return runKey(id >> serialBits) }

// storedTrial is a trial as read, before its transcript is parsed.
type storedTrial struct {
	record.Trial
	id         TrialID
	transcript []byte
}

const (
	trialColumns = `t.id, rc.suite, rc.name, a.model, a.policy, t.repeat, t.extra, t.finished_at,
		t.outcome, t.grade, t.flags, t.reason, t.detail, t.tally, t.misses`
	trialTables  = ` trials t JOIN run_cases rc ON rc.id = t.run_case JOIN arms a ON a.id = t.arm `
	selectTrials = `SELECT ` + trialColumns + `, x.transcript FROM` + trialTables + `LEFT JOIN transcripts x ON x.trial = t.id`
	sideBySide   = ` ORDER BY a.model, a.policy, t.repeat`
)

// scanTrialRow reads trialColumns, and the columns after them into more.
func scanTrialRow(rows *sql.Rows, t *record.Trial, id *TrialID, more ...any) (err error) {
	var finished int64
	var flags string
	var tally, misses sql.RawBytes
	err = rows.Scan(append([]any{
		id, &t.Suite, &t.Case, &t.Model, &t.Policy, &t.Repeat, &t.Extra, &finished,
		&t.Transcript.Outcome, &t.Grade, &flags, &t.Reason, &t.Transcript.Detail, &tally, &misses,
	}, more...)...)
	if err != nil {
		return err
	}
	t.FinishedAt = timeOf(finished)
	for flag := range strings.FieldsSeq(flags) {
		t.Transcript.Flags = append(t.Transcript.Flags, loop.Flag(flag))
	}
	if len(misses) > 0 {
		if err := json.Unmarshal(misses, &t.Misses); err != nil {
			return err
		}
	}
	t.Tally, err = decode(tally, (*codec).tally)
	return err
}

func scanStoredTrial(rows *sql.Rows) (t storedTrial, err error) {
	err = scanTrialRow(rows, &t.Trial, &t.id, &t.transcript)
	return t, err
}

// parse leaves a pruned trial with its outcome, flags and detail.
func (t storedTrial) parse() (record.Trial, error) {
	if t.transcript == nil {
		return t.Trial, nil
	}
	t.Transcript = loop.Transcript{}
	err := json.Unmarshal(t.transcript, &t.Transcript)
	return t.Trial, err
}

func scanTrial(rows *sql.Rows) (record.Trial, error) {
	stored, err := scanStoredTrial(rows)
	if err != nil {
		return record.Trial{}, err
	}
	return stored.parse()
}

// CaseTrials returns a case's trials in order of model, policy and repeat. An
// empty model stands for all.
func (s *Store) CaseTrials(ctx context.Context, runID, suite, caseID, model string) ([]record.Trial, error) {
	return allRows(ctx, s.db, scanTrial, selectTrials+`
		WHERE rc.run = (SELECT id FROM runs WHERE uid = ?1) AND rc.suite = ?2 AND rc.name = ?3
		AND (?4 = '' OR a.model = ?4)`+sideBySide, runID, suite, caseID, model)
}

// Trials yields a run's trials, extra tries too, case by case in the order of
// RunCases, and within a case as CaseTrials does.
func (s *Store) Trials(ctx context.Context, runID string) iter.Seq2[record.Trial, error] {
	return func(yield func(record.Trial, error) bool) {
		for c, err := range s.storedCases(ctx, runID) {
			if err != nil {
				yield(record.Trial{}, err)
				return
			}
			for trial, err := range s.trialsOfCase(ctx, c.id) {
				if !yield(trial, err) || err != nil {
					return
				}
			}
		}
	}
}

// trialsOfCase pages even within a case, which may have thousands of repeats.
func (s *Store) trialsOfCase(ctx context.Context, runCase int64) iter.Seq2[record.Trial, error] {
	return func(yield func(record.Trial, error) bool) {
		var last record.Trial
		for {
			page, err := s.trialPage(ctx, runCase, last.TrialKey)
			if err != nil {
				yield(record.Trial{}, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < pageRows {
				return
			}
		}
	}
}

func (s *Store) trialPage(ctx context.Context, runCase int64, after record.TrialKey) ([]record.Trial, error) {
	return allRows(ctx, s.db, scanTrial, `SELECT `+trialColumns+`, x.transcript
		FROM run_cases rc CROSS JOIN arms a ON a.run = rc.run CROSS JOIN trials t ON t.run_case = rc.id AND t.arm = a.id
		LEFT JOIN transcripts x ON x.trial = t.id
		WHERE rc.id = ?1 AND (a.model, a.policy) >= (?2, ?3) AND t.repeat > iif(a.model = ?2 AND a.policy = ?3, ?4, 0)`+
		sideBySide+` LIMIT +?5`, runCase, after.Model, after.Policy, after.Repeat, pageRows)
}
