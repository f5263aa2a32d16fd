package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// The sizes of a page of trials.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
)

// TrialSummary is a trial as lists show it. Its transcript has only the
// outcome, flags and detail.
type TrialSummary struct {
	ID       TrialID `json:"id"`
	RunID    string  `json:"run"`
	RunLabel string  `json:"run_label,omitempty"`
	record.Trial
	Replay bool `json:"replay"`
	// Prompt is the start of the last user message, and Issue the message of the first issue.
	Prompt string `json:"prompt"`
	Issue  string `json:"issue,omitempty"`
}

// TrialPage is one page of a list.
type TrialPage struct {
	Trials []TrialSummary
	// Total counts the matches on all pages. It is -1 where there are more pages
	// and counting would be slow, across many runs.
	Total int
	// Next is the cursor of the next page, or 0 on the last.
	Next TrialID
}

const selectSummaries = `SELECT ` + trialColumns + `, r.uid, r.label, c.replay, c.prompt, t.issue FROM` + trialTables +
	`JOIN runs r ON r.id = rc.run JOIN cases c ON c.id = rc.content`

func scanSummary(rows *sql.Rows) (t TrialSummary, err error) {
	err = scanTrialRow(rows, &t.Trial, &t.ID, &t.RunID, &t.RunLabel, &t.Replay, &t.Prompt, &t.Issue)
	return t, err
}

// ListTrials lists trials from the newest run to the oldest, and within a run
// from the last stored. The first page has cursor 0, and size 0 is the default.
func (s *Store) ListTrials(ctx context.Context, filter TrialFilter, cursor TrialID, size int) (TrialPage, error) {
	size = min(cmp.Or(max(size, 0), DefaultPageSize), MaxPageSize)
	var page TrialPage
	err := s.read(ctx, func(q querier) error {
		spans, err := runSpans(ctx, q, filter.Run)
		if err != nil {
			return err
		}
		var ids []TrialID
		if ids, page.Total, err = findTrials(ctx, q, spans, filter, cursor, size+1); err != nil {
			return err
		}
		if len(ids) > size {
			ids, page.Next = ids[:size], ids[size-1]
		}
		page.Trials, err = allRows(ctx, q, scanSummary,
			selectSummaries+` JOIN json_each(?) wanted ON wanted.value = t.id ORDER BY wanted.key`, jsonval.Encode(ids))
		return err
	})
	return page, err
}

// countedTrials is how many trials are gone through just to count the matches.
// Tests lower it.
var countedTrials = 32 * blockSize

// findTrials goes through the runs a few at a time, and stops when it has enough.
func findTrials(ctx context.Context, q querier, spans []runSpan, filter TrialFilter, cursor TrialID, limit int) (ids []TrialID, total int, err error) {
	query := matchAll(filter.Text)
	if query == "" && strings.TrimSpace(filter.Text) != "" {
		return nil, 0, nil
	}
	counting := len(firstSpans(spans)) == len(spans)
	if !counting {
		spans = spansBefore(spans, cursor)
	}
	for len(spans) > 0 && len(ids) < limit {
		some := firstSpans(spans)
		spans = spans[len(some):]
		set, err := selectTrialSet(ctx, q, some, filter)
		if err == nil && counting && query != "" {
			set, err = set.matchingText(ctx, q, some, query)
		}
		if err != nil {
			return nil, 0, err
		}
		if counting {
			return set.newest(spansBefore(some, cursor), limit), set.count(), nil
		}
		var more []TrialID
		if query == "" {
			more = set.newest(some, limit-len(ids))
		} else if more, err = set.search(ctx, q, some, query, limit-len(ids)); err != nil {
			return nil, 0, err
		}
		ids = append(ids, more...)
	}
	if cursor == 0 && len(ids) < limit {
		return ids, len(ids), nil
	}
	return ids, -1, nil
}

// firstSpans takes one run, and as many more as fit in countedTrials.
func firstSpans(spans []runSpan) []runSpan {
	trials := 0
	for i, span := range spans {
		if trials += int(span.end - span.first); i > 0 && trials > countedTrials {
			return spans[:i]
		}
	}
	return spans
}

// spansBefore keeps what the list has after the cursor.
func spansBefore(spans []runSpan, cursor TrialID) []runSpan {
	if cursor == 0 {
		return spans
	}
	i := slices.IndexFunc(spans, func(span runSpan) bool { return span.first.run() == cursor.run() })
	if i < 0 {
		return nil
	}
	spans[i].end = min(spans[i].end, cursor)
	return spans[i:]
}

func (s trialSet) newest(spans []runSpan, limit int) []TrialID {
	var ids []TrialID
	for _, span := range spans {
		for id := span.end - 1; id >= span.first; id-- {
			block := s[id.block()]
			if block == nil {
				id -= id % blockSize
			} else if block.has(uint64(id % blockSize)) {
				if ids = append(ids, id); len(ids) == limit {
					return ids
				}
			}
		}
	}
	return ids
}

// matchingText is the trials of s that match a full-text query.
func (s trialSet) matchingText(ctx context.Context, q querier, spans []runSpan, query string) (trialSet, error) {
	ids, err := s.search(ctx, q, spans, query, math.MaxInt)
	found := trialSet{}
	for _, id := range ids {
		found.block(id.block()).set(uint64(id % blockSize))
	}
	return found, err
}

// search walks the matches of a full-text query backwards until it has enough
// that are in s. Runs that were stored in the order they started, as most are,
// take one query between them.
func (s trialSet) search(ctx context.Context, q querier, spans []runSpan, query string, limit int) ([]TrialID, error) {
	var joined []runSpan
	for i, span := range spans {
		if len(s.newest(spans[i:i+1], 1)) == 0 {
			continue
		}
		if n := len(joined); n > 0 && joined[n-1].first.run() == span.first.run()+1 {
			joined[n-1].first = span.first
		} else {
			joined = append(joined, span)
		}
	}
	var ids []TrialID
	var id int64
	for _, span := range joined {
		err := eachRow(ctx, q, func(rows *sql.Rows) error {
			if err := rows.Scan(&id); err != nil || !s.has(TrialID(id)) {
				return err
			}
			if ids = append(ids, TrialID(id)); len(ids) == limit {
				return errStop
			}
			return nil
		}, `SELECT rowid FROM trial_words WHERE trial_words MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid DESC`,
			query, span.first, span.end)
		if err != nil || len(ids) == limit {
			return ids, err
		}
	}
	return ids, nil
}

// TrialDetail is a trial with its whole transcript and its case.
type TrialDetail struct {
	RunID string
	Trial record.Trial
	Case  *dataset.Case
}

// Trial returns one trial.
func (s *Store) Trial(ctx context.Context, id TrialID) (TrialDetail, error) {
	found, err := allRows(ctx, s.db, scanStoredTrial, selectTrials+` WHERE t.id = ?`, id)
	if len(found) == 0 || err != nil {
		return TrialDetail{}, cmp.Or(err, fmt.Errorf("trial %d %w", id, ErrNotFound))
	}
	var detail TrialDetail
	if detail.Trial, err = found[0].parse(); err != nil {
		return detail, err
	}
	if err := s.db.QueryRowContext(ctx, `SELECT uid FROM runs WHERE id = ?`, id.run()).Scan(&detail.RunID); err != nil {
		return detail, err
	}
	detail.Case, err = s.Case(ctx, detail.RunID, detail.Trial.Suite, detail.Trial.Case)
	return detail, err
}

// RunError is one cause of a run's error trials.
type RunError struct {
	Model   string  `json:"model"`
	Detail  string  `json:"detail"`
	Trials  int     `json:"trials"`
	Example TrialID `json:"example"`
}

// RunErrors lists the commonest causes of a run's error trials, 50 at most.
func (s *Store) RunErrors(ctx context.Context, runID string) ([]RunError, error) {
	key, err := findKey(ctx, s.db, runID)
	if err != nil {
		return nil, err
	}
	first, last := key.trialRange()
	return allRows(ctx, s.db, func(rows *sql.Rows) (e RunError, err error) {
		err = rows.Scan(&e.Model, &e.Detail, &e.Trials, &e.Example)
		return e, err
	}, `SELECT a.model, t.detail, count(*), max(t.id) FROM trials t INDEXED BY error_trials JOIN arms a ON a.id = t.arm
		WHERE t.outcome = 'error' AND t.id BETWEEN ? AND ? AND NOT t.extra GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 50`, first, last)
}
