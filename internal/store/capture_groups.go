package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

// CaptureGroup is one kind of failure in production, or one kind of doubt about valid calls.
type CaptureGroup struct {
	ID       string `json:"id"`
	Name     string `json:"group"`
	OfDoubts bool   `json:"of_doubts"`
	// Seen counts its steps, and Corrected those in which the failure was
	// corrected or the doubted value changed.
	Seen      int       `json:"seen"`
	Corrected int       `json:"corrected"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Dismissed bool      `json:"dismissed"`
}

// CaptureFilter selects steps. Its zero value selects all.
type CaptureFilter struct {
	// From and To select whole days in UTC, their own included.
	From, To            time.Time
	Model               string
	Outcome, NotOutcome loop.Outcome
	// Tool and Field select the steps with an issue or a doubt there. Issues
	// and Doubts narrow that to one of the two.
	Tool, Field    string
	Issues, Doubts bool
}

// captureConditions needs a column or an alias named day.
const captureConditions = `day BETWEEN ?2 AND ?3 AND ?4 IN ('', model) AND ?5 IN ('', outcome) AND (?6 = '' OR ?6 != outcome)`

func (f CaptureFilter) arguments(group string) []any {
	to := int64(math.MaxInt64)
	if !f.To.IsZero() {
		to = f.To.UnixMicro() / microsPerDay
	}
	return []any{group, f.From.UnixMicro() / microsPerDay, to, f.Model, string(f.Outcome), string(f.NotOutcome)}
}

func (f CaptureFilter) matchesFaults(group, doubts string) bool {
	return f.Tool == "" && !f.Issues && !f.Doubts ||
		slices.ContainsFunc(append(capture.Faults(group), capture.Faults(doubts)...), func(fault capture.Fault) bool {
			return cmp.Or(f.Tool, fault.Tool) == fault.Tool && cmp.Or(f.Field, fault.Field) == fault.Field &&
				(f.Issues == f.Doubts || f.Doubts == fault.IsDoubt())
		})
}

// CaptureGroups lists the groups that have selected steps, with the counts of
// those steps alone, the most frequent first.
func (s *Store) CaptureGroups(ctx context.Context, filter CaptureFilter) ([]CaptureGroup, error) {
	return s.captureGroups(ctx, "", filter)
}

func (s *Store) captureGroups(ctx context.Context, id string, filter CaptureFilter) ([]CaptureGroup, error) {
	type part struct {
		CaptureGroup
		outcome loop.Outcome
		doubts  string
	}
	parts, err := allRows(ctx, s.db, func(rows *sql.Rows) (p part, err error) {
		var first, last int64
		err = rows.Scan(&p.ID, &p.Name, &p.Dismissed, &p.outcome, &p.doubts, &p.Seen, &first, &last)
		p.FirstSeen, p.LastSeen = timeOf(first), timeOf(last)
		return p, err
	}, `SELECT id, name, dismissed, outcome, doubts, sum(seen), min(first_seen), max(last_seen)
		FROM capture_groups g JOIN capture_counts ON in_group = id
		WHERE ?1 IN ('', id) AND `+captureConditions+` AND EXISTS (SELECT 1 FROM captures c WHERE c.in_group = g.id)
		GROUP BY id, outcome, doubts ORDER BY id`, filter.arguments(id)...)
	var groups []CaptureGroup
	for _, p := range parts {
		if !filter.matchesFaults(p.Name, p.doubts) {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].ID != p.ID {
			groups = append(groups, p.CaptureGroup)
			groups[len(groups)-1].Seen = 0
		}
		g := &groups[len(groups)-1]
		g.OfDoubts = p.Name == p.doubts
		if g.Seen += p.Seen; p.outcome.Corrected() || p.outcome == loop.Revised {
			g.Corrected += p.Seen
		}
		g.FirstSeen = slices.MinFunc([]time.Time{g.FirstSeen, p.FirstSeen}, time.Time.Compare)
		g.LastSeen = slices.MaxFunc([]time.Time{g.LastSeen, p.LastSeen}, time.Time.Compare)
	}
	slices.SortFunc(groups, func(a, b CaptureGroup) int {
		return cmp.Or(b.Seen-a.Seen, b.LastSeen.Compare(a.LastSeen), cmp.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(groups, func(g CaptureGroup) bool { return g.Seen == 0 }), err
}

// CaptureGroup finds a group by its id, with the counts of all its steps.
func (s *Store) CaptureGroup(ctx context.Context, id string) (CaptureGroup, error) {
	groups, err := s.captureGroups(ctx, cmp.Or(id, "none"), CaptureFilter{})
	if err == nil && len(groups) == 0 {
		err = fmt.Errorf("the group of failures %.80q was %w; it may be past the retention limit", id, ErrNotFound)
	}
	if err != nil {
		return CaptureGroup{}, err
	}
	return groups[0], nil
}

// DismissGroup hides a group from the inbox, or brings it back. It is still counted.
func (s *Store) DismissGroup(ctx context.Context, id string, dismissed bool) error {
	if _, err := s.CaptureGroup(ctx, id); err != nil {
		return err
	}
	return s.write(ctx, func(tx *txn) error {
		return tx.exec(`UPDATE capture_groups SET dismissed = ? WHERE id = ?`, dismissed, id)
	})
}

// CaptureRow is what a list shows of a capture.
type CaptureRow struct {
	Key, Model string
	At         time.Time
	Outcome    loop.Outcome
	Altered    bool
	doubts     string
}

// GroupCaptures lists a group's latest selected captures, newest first.
func (s *Store) GroupCaptures(ctx context.Context, group CaptureGroup, filter CaptureFilter, limit int) ([]CaptureRow, error) {
	rows, err := allRows(ctx, s.db, func(rows *sql.Rows) (row CaptureRow, err error) {
		var at int64
		err = rows.Scan(&row.Key, &row.Model, &at, &row.Outcome, &row.Altered, &row.doubts)
		row.At = timeOf(at)
		return row, err
	}, `SELECT key, model, at, outcome, altered, doubts FROM (SELECT *, at / ?7 AS day FROM captures WHERE in_group = ?1)
		WHERE `+captureConditions+` ORDER BY at DESC, id DESC`, append(filter.arguments(group.ID), microsPerDay)...)
	var selected []CaptureRow
	for _, row := range rows {
		if len(selected) < limit && filter.matchesFaults(group.Name, row.doubts) {
			selected = append(selected, row)
		}
	}
	return selected, err
}
