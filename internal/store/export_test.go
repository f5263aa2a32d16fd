package store

import (
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"
)

// SetClock makes the store's time run ahead of the real one.
func (s *Store) SetClock(ahead time.Duration) {
	s.now = func() time.Time { return time.Now().Add(ahead) }
}

// LimitGrowth makes SQLite report a full disk after that many more pages.
func (s *Store) LimitGrowth(pages int) error {
	var count int
	if err := s.writer.QueryRow(`PRAGMA page_count`).Scan(&count); err != nil {
		return err
	}
	_, err := s.writer.Exec(fmt.Sprintf(`PRAGMA max_page_count = %d`, count+pages))
	return err
}

// CountAtMost makes lists treat more trials than that as too many to count.
func CountAtMost(t testing.TB, trials int) {
	old := countedTrials
	countedTrials = trials
	t.Cleanup(func() { countedTrials = old })
}

// Value answers a query of one value.
func (s *Store) Value(query string) (value string, err error) {
	err = s.db.QueryRow(query).Scan(&value)
	return value, err
}

// Integrity is SQLite's verdict on the file. It takes a new connection: on an old
// one, FTS5's check looks for segments that another has since merged away.
func (s *Store) Integrity() (verdict string, err error) {
	path, err := s.Value(`SELECT file FROM pragma_database_list WHERE name = 'main'`)
	if err != nil {
		return "", err
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return "", err
	}
	err = db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict)
	return verdict, errors.Join(err, db.Close())
}

// Exec changes the database behind the store's back.
func (s *Store) Exec(query string) error {
	_, err := s.writer.Exec(query)
	return err
}
