package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/production/capture"
)

const (
	// maxCaptureKeys is how many of the latest replies are remembered, so that a resent one counts once.
	maxCaptureKeys = 2_000_000
	// maxDayFields bounds a tool's fields in one day, where an argument is a map with keys of its own.
	maxDayFields = 500
	microsPerDay = int64(24 * time.Hour / time.Microsecond)
)

// Retention limits the captures that are kept. Zero sets no limit.
type Retention struct {
	// Age counts from when a capture was received.
	Age   time.Duration
	Count int
}

// CaptureWriter changes the captures within one transaction.
type CaptureWriter struct {
	tx   *txn
	now  time.Time
	days map[captureDay]*metrics.Totals
	// tools parses stored tool sets.
	tools *contract.Cache
}

type captureDay struct {
	day   int64
	model string
}

// WriteCaptures commits what change does, with the totals and within the retention limits, or none of it.
func (s *Store) WriteCaptures(ctx context.Context, keep Retention, change func(*CaptureWriter) error) error {
	return s.write(ctx, func(tx *txn) error {
		w := &CaptureWriter{tx: tx, now: s.now(), days: map[captureDay]*metrics.Totals{}, tools: &s.tools}
		if err := change(w); err != nil {
			return err
		}
		for key, totals := range w.days {
			if err := tx.exec(`REPLACE INTO capture_days VALUES (?, ?, ?)`, key.day, key.model, encode(totals, (*codec).dayTotals)); err != nil {
				return err
			}
		}
		return w.prune(keep)
	})
}

func (c *codec) dayTotals(t *metrics.Totals) {
	c.totals(t)
	codeMap(c, &t.Tools, (*codec).string, func(c *codec, tool **metrics.ToolTotals) {
		if c.reading {
			*tool = new(metrics.ToolTotals)
		}
		c.toolTotals(*tool)
	})
}

// AddKey notes a reply's key, and reports whether it is new.
func (w *CaptureWriter) AddKey(key string) (bool, error) {
	_, isNew, err := w.tx.insert(`INSERT INTO capture_keys (key, received_at) SELECT ?1, ?2
		WHERE NOT EXISTS (SELECT 1 FROM captures WHERE key = ?1) ON CONFLICT DO NOTHING`, key, w.now.UnixMicro())
	return isNew, err
}

func (w *CaptureWriter) totals(at int64, model string) (*metrics.Totals, error) {
	key := captureDay{at / microsPerDay, model}
	if totals := w.days[key]; totals != nil {
		return totals, nil
	}
	var data []byte
	if _, err := w.tx.scan(`SELECT totals FROM capture_days WHERE day = ? AND model = ?`, []any{key.day, model}, &data); err != nil {
		return nil, err
	}
	totals, err := decode(data, (*codec).dayTotals)
	w.days[key] = &totals
	return &totals, err
}

// Add counts a step by its tally, and stores it if it has a group or waits for a retry. The caller must have redacted it.
func (w *CaptureWriter) Add(c *capture.Capture, tally metrics.Tally) error {
	first := c.First()
	at := first.At.UnixMicro()
	if at <= 0 || first.At.After(w.now) {
		at = w.now.UnixMicro()
	}
	totals, err := w.totals(at, first.ModelName())
	if err != nil {
		return err
	}
	limitFields(totals, tally)
	totals.AddCase(tally)
	name, doubts := capture.Group(first.Calls), capture.DoubtGroup(first.Calls)
	if name == "" && !c.Waits() {
		return nil
	}

	outcome := c.Step().Outcome
	var group, tools sql.NullString
	if name != "" {
		group = sql.NullString{String: jsonval.Hash([]byte(name)), Valid: true}
		tools = sql.NullString{String: toolsHash(first.Tools), Valid: first.Tools != nil}
		err = errors.Join(w.addTools(first.Tools),
			w.tx.exec(`INSERT INTO capture_groups (id, name) VALUES (?, ?) ON CONFLICT DO NOTHING`, group, name),
			w.tx.exec(`INSERT INTO capture_counts VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?6)
				ON CONFLICT DO UPDATE SET seen = seen + 1, first_seen = min(first_seen, ?6), last_seen = max(last_seen, ?6)`,
				group, at/microsPerDay, first.ModelName(), string(outcome), doubts, at))
	} else {
		first.Messages = nil
	}
	body, encodeErr := json.Marshal(c)
	if err = errors.Join(err, encodeErr); err != nil {
		return err
	}
	id, _, err := w.tx.insert(`INSERT INTO captures (key, in_group, tools, model, at, received_at, outcome, altered, doubts, tally, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, first.Key, group, tools, first.ModelName(), at, w.now.UnixMicro(),
		string(outcome), first.Altered, doubts, encode(&tally, (*codec).tally), string(body))
	for _, side := range capture.Sides {
		for _, link := range c.Links(side) {
			if err == nil {
				err = w.tx.exec(`INSERT INTO capture_links VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, string(side), link, id)
			}
		}
	}
	return err
}

// limitFields drops from a tally the new fields that its day has no room for.
func limitFields(totals *metrics.Totals, tally metrics.Tally) {
	for name, tool := range tally.Tools {
		var known map[string]metrics.RateSums
		if totals.Tools[name] != nil {
			known = totals.Tools[name].Fields
		}
		room := maxDayFields - len(known)
		for _, field := range slices.Sorted(maps.Keys(tool.Fields)) {
			if _, isKnown := known[field]; !isKnown {
				if room--; room < 0 {
					delete(tool.Fields, field)
				}
			}
		}
	}
}

func (w *CaptureWriter) addTools(tools *contract.Set) error {
	if tools == nil {
		return nil
	}
	if found, err := w.tx.scan(`SELECT 1 FROM capture_tools WHERE hash = ?`, []any{tools.Hash()}, new(int)); found || err != nil {
		return err
	}
	return w.tx.exec(`INSERT INTO capture_tools VALUES (?, ?)`, tools.Hash(), jsonval.Encode(tools))
}

// Take is a capture.Take. It deletes the capture, and subtracts all that Add counted.
func (w *CaptureWriter) Take(side capture.Side, link string) (*capture.Capture, error) {
	var (
		id, at             int64
		group              sql.NullString
		model, doubts      string
		outcome            loop.Outcome
		tally, body, specs []byte
	)
	found, err := w.tx.scan(`SELECT c.id, at, in_group, model, outcome, doubts, tally, body, specs
		FROM capture_links l CROSS JOIN captures c ON c.id = l.capture LEFT JOIN capture_tools t ON t.hash = c.tools
		WHERE side = ? AND link = ? ORDER BY l.capture DESC LIMIT 1`,
		[]any{string(side), link}, &id, &at, &group, &model, &outcome, &doubts, &tally, &body, &specs)
	if !found {
		return nil, err
	}
	counted, err := decode(tally, (*codec).tally)
	if err != nil {
		return nil, err
	}
	totals, err := w.totals(at, model)
	if err != nil {
		return nil, err
	}
	totals.ReplaceCase(counted, metrics.Tally{})
	taken, err := decodeCapture(body, specs, w.tools)
	return taken, errors.Join(err,
		w.tx.exec(`UPDATE capture_counts SET seen = seen - 1 WHERE (in_group, day, model, outcome, doubts) = (?, ?, ?, ?, ?)`,
			group, at/microsPerDay, model, string(outcome), doubts),
		w.tx.exec(`DELETE FROM captures WHERE id = ?`, id))
}

func decodeCapture(body, specs []byte, cache *contract.Cache) (*capture.Capture, error) {
	c := &capture.Capture{}
	err := json.Unmarshal(body, c)
	if err == nil && len(c.Turns) == 0 {
		err = errDamaged
	}
	if err == nil && specs != nil {
		c.First().Tools, err = cache.Parse(specs)
	}
	return c, err
}

// prune removes the oldest captures, but spares the newest of each group for
// as long as it can, so that one noisy fault does not push out the rare ones.
func (w *CaptureWriter) prune(keep Retention) error {
	var oldest int64
	if keep.Age > 0 {
		oldest = w.now.Add(-keep.Age).UnixMicro()
	}
	_, removed, err := w.tx.insert(`DELETE FROM captures WHERE received_at < ?`, oldest)
	for _, spared := range []string{
		`in_group IS NULL OR EXISTS (SELECT 1 FROM captures newer WHERE newer.in_group = c.in_group AND newer.id > c.id)`, `TRUE`,
	} {
		if err == nil && keep.Count > 0 {
			var more bool
			_, more, err = w.tx.insert(`DELETE FROM captures WHERE id IN (SELECT id FROM captures c WHERE `+spared+`
				ORDER BY id LIMIT max(0, (SELECT count(*) FROM captures) - ?))`, keep.Count)
			removed = removed || more
		}
	}
	if err == nil && removed {
		err = errors.Join(
			w.tx.exec(`DELETE FROM capture_groups WHERE NOT EXISTS (SELECT 1 FROM captures WHERE in_group = capture_groups.id)`),
			w.tx.exec(`DELETE FROM capture_tools WHERE NOT EXISTS (SELECT 1 FROM captures WHERE tools = hash)`))
	}
	return errors.Join(err, w.tx.exec(`DELETE FROM capture_keys WHERE id < max(
		(SELECT max(id) FROM capture_keys) - ?,
		coalesce((SELECT id FROM capture_keys WHERE received_at >= ? ORDER BY id LIMIT 1), (SELECT max(id) + 1 FROM capture_keys)))`,
		maxCaptureKeys, oldest))
}
