package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/record"
)

// AddTrials commits trials and their roll-ups in one transaction. A trial whose
// key is stored already is skipped, unless the stored one ended in error: then
// it takes that one's place. It works after ctx is cancelled, as it is on Ctrl-C.
func (s *Store) AddTrials(ctx context.Context, runID string, trials []record.Trial) error {
	rows, err := newTrialRows(trials)
	if len(rows) == 0 || err != nil {
		return err
	}
	return s.write(context.WithoutCancel(ctx), func(tx *txn) error {
		_, err := s.insertTrials(tx, runID, rows)
		return err
	})
}

// trialRow is a trial that is encoded before the transaction, to keep that short.
type trialRow struct {
	*record.Trial
	// transcript is empty for a pruned trial.
	transcript, words string
	tally             []byte
	issues            []issueRow
	kinds             kindMarks
}

func newTrialRows(trials []record.Trial) ([]trialRow, error) {
	rows := make([]trialRow, len(trials))
	var words wordList
	for i := range trials {
		trial := &trials[i]
		rows[i] = trialRow{Trial: trial, tally: encode(&trial.Tally, (*codec).tally)}
		if trial.Pruned() {
			continue
		}
		transcript, err := json.Marshal(&trial.Transcript)
		if err != nil {
			return nil, fmt.Errorf("transcript of case %q: %w", trial.Case, err)
		}
		rows[i].transcript, rows[i].words = string(transcript), words.ofTrial(trial)
		rows[i].issues = issuesOf(trial.Transcript)
		rows[i].kinds = kindMarksOf(rows[i].issues)
	}
	return rows, nil
}

type (
	caseName struct{ suite, id string }
	armName  struct{ model, policy string }
)

// batchCase is what a trial takes from its case.
type batchCase struct {
	id     int64
	replay bool
	tags   []string
	words  string
}

// batch gathers what one transaction's trials add to the derived tables, so that
// each derived row is written once.
type batch struct {
	tx       *txn
	run      runKey
	numbered int64
	pruned   bool
	// done and errors are the changes to the run's counts.
	done, errors int
	merged       Merged

	arms     map[armName]int64
	cases    map[caseName]*batchCase
	clusters map[clusterKey]*cluster
	facets   facetSet
	issues   map[issueKey]*exampleCount
	misses   map[missKey]*exampleCount
}

func newBatch(tx *txn) *batch {
	return &batch{
		tx: tx, arms: map[armName]int64{}, cases: map[caseName]*batchCase{}, clusters: map[clusterKey]*cluster{},
		issues: map[issueKey]*exampleCount{}, misses: map[missKey]*exampleCount{},
	}
}

func (b *batch) flush() error {
	for _, flush := range []func() error{b.flushRollups, b.flushFacets, b.flushIssues, b.flushMisses} {
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) insertTrials(tx *txn, runID string, rows []trialRow) (Merged, error) {
	b := newBatch(tx)
	found, err := tx.scan(`SELECT id, numbered FROM runs WHERE uid = ?`, []any{runID}, &b.run, &b.numbered)
	if !found || err != nil {
		return Merged{}, cmp.Or(err, runNotFound(runID))
	}
	for _, row := range rows {
		if err := b.add(row); err != nil {
			return Merged{}, err
		}
	}
	if b.merged.Added == 0 {
		return b.merged, nil
	}
	if err := b.flush(); err != nil {
		return Merged{}, err
	}
	return b.merged, tx.exec(`UPDATE runs SET numbered = ?, done = done + ?, errors = errors + ?,
		pruned = pruned OR ?, updated_at = ? WHERE id = ?`, b.numbered, b.done, b.errors, b.pruned, s.now().UnixMicro(), b.run)
}

// locate finds a trial's case, and the cluster that it adds to.
func (b *batch) locate(key record.TrialKey) (*batchCase, *cluster, error) {
	arm, err := b.arm(armName{key.Model, key.Policy})
	if err != nil {
		return nil, nil, err
	}
	c, err := b.findCase(caseName{key.Suite, key.Case})
	if err != nil {
		return nil, nil, err
	}
	cluster, err := b.cluster(clusterKey{c.id, arm}, c.replay)
	return c, cluster, err
}

func (b *batch) add(row trialRow) error {
	c, cluster, err := b.locate(row.TrialKey)
	if err != nil {
		return err
	}
	first, _ := b.run.trialRange()
	id := first + TrialID(b.numbered)
	added, err := b.insert(id, cluster.key, row)
	if err == nil && !added {
		if added, err = b.removeErrorTrial(cluster, row); added {
			_, err = b.insert(id, cluster.key, row)
		}
	}
	if !added || err != nil {
		return err
	}
	b.numbered++
	b.merged.Added++
	b.count(id, c, cluster, row)
	if row.transcript == "" {
		b.pruned = true
		return nil
	}
	if err := b.tx.exec(`INSERT INTO transcripts VALUES (?, ?)`, int64(id), row.transcript); err != nil {
		return err
	}
	return b.tx.exec(`INSERT INTO trial_words (rowid, words) VALUES (?, ?)`, int64(id), c.words+row.words)
}

func (b *batch) count(id TrialID, c *batchCase, cluster *cluster, row trialRow) {
	if row.Extra {
		return
	}
	b.done++
	cluster.added = append(cluster.added, row)
	if row.Transcript.Outcome == loop.Error {
		b.errors++
		row.issues, row.kinds = nil, nil
	}
	b.facets.addTrial(id, c, row)
	b.countIssues(id, cluster, row.issues)
	b.countMisses(id, cluster, row.Misses)
}

func (b *batch) insert(id TrialID, key clusterKey, row trialRow) (bool, error) {
	var flags []string
	for _, flag := range row.Transcript.Flags {
		flags = append(flags, string(flag))
	}
	issue := ""
	if len(row.issues) > 0 {
		issue = row.issues[0].message
	}
	_, added, err := b.tx.insert(`INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		int64(id), key.runCase, key.arm, row.Repeat, row.Extra, row.FinishedAt.UnixMicro(), string(row.Transcript.Outcome),
		string(row.Grade), strings.Join(flags, " "), row.Reason, row.Transcript.Detail, issue, row.tally, encodeMisses(row.Misses))
	return added, err
}

// removeErrorTrial removes the stored trial that has row's key, if it ended in error
// and row is better or later. Bundles therefore merge the same in any order.
func (b *batch) removeErrorTrial(cluster *cluster, row trialRow) (removed bool, err error) {
	var id TrialID
	var outcome loop.Outcome
	var extra bool
	var finished int64
	_, err = b.tx.scan(`SELECT id, outcome, extra, finished_at FROM trials WHERE run_case = ? AND arm = ? AND repeat = ?`,
		[]any{cluster.key.runCase, cluster.key.arm, row.Repeat}, &id, &outcome, &extra, &finished)
	if err != nil {
		return false, err
	}
	failed := row.Transcript.Outcome == loop.Error
	if outcome != loop.Error || (failed && row.FinishedAt.UnixMicro() <= finished) {
		if !failed && row.FinishedAt.UnixMicro() != finished {
			b.merged.Conflicts++
		}
		b.merged.Skipped++
		return false, nil
	}
	if !extra {
		b.done--
		b.errors--
		undo := metrics.Tally{Trials: -1, Outcomes: map[string]int{string(loop.Error): -1}}
		cluster.added = append(cluster.added, trialRow{Trial: &record.Trial{Tally: undo}})
		b.facets.add(id, facet{dimension: byRemoval}, 0)
	}
	if err := deleteTranscripts(b.tx, id, id); err != nil {
		return false, err
	}
	err = b.tx.exec(`DELETE FROM trials WHERE id = ?`, id)
	return err == nil, err
}

func (b *batch) arm(name armName) (int64, error) {
	if id, ok := b.arms[name]; ok {
		return id, nil
	}
	var id int64
	found, err := b.tx.scan(`SELECT id FROM arms WHERE run = ? AND model = ? AND policy = ?`, []any{b.run, name.model, name.policy}, &id)
	if !found || err != nil {
		return 0, cmp.Or(err, fmt.Errorf("the run has no model %q under policy %q", name.model, name.policy))
	}
	b.arms[name] = id
	return id, nil
}

func (b *batch) findCase(name caseName) (*batchCase, error) {
	if c := b.cases[name]; c != nil {
		return c, nil
	}
	c := &batchCase{}
	var tags []byte
	var prompt string
	found, err := b.tx.scan(`SELECT rc.id, c.replay, c.tags, c.prompt FROM run_cases rc JOIN cases c ON c.id = rc.content
		WHERE rc.run = ? AND rc.suite = ? AND rc.name = ?`, []any{int64(b.run), name.suite, name.id}, &c.id, &c.replay, &tags, &prompt)
	if !found || err != nil {
		return nil, cmp.Or(err, caseNotFound(name.suite, name.id))
	}
	if len(tags) > 0 {
		if err := json.Unmarshal(tags, &c.tags); err != nil {
			return nil, err
		}
	}
	c.words = wordsOf(name.id, prompt)
	b.cases[name] = c
	return c, nil
}
