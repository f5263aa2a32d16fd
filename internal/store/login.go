package store

import (
	"context"
	"time"
)

// AddLogin records a browser's login, and forgets those that have expired.
func (s *Store) AddLogin(ctx context.Context, key string, life time.Duration) error {
	return s.write(ctx, func(tx *txn) error {
		if err := tx.exec(`DELETE FROM logins WHERE expires_at <= ?`, s.now().UnixMicro()); err != nil {
			return err
		}
		return tx.exec(`INSERT INTO logins VALUES (?, ?)`, key, s.now().Add(life).UnixMicro())
	})
}

// HasLogin reports whether a login is recorded and has not expired.
func (s *Store) HasLogin(ctx context.Context, key string) (found bool, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM logins WHERE key = ? AND expires_at > ?)`, key, s.now().UnixMicro()).Scan(&found)
	return found, err
}

// RemoveLogin ends a login.
func (s *Store) RemoveLogin(ctx context.Context, key string) error {
	return s.write(ctx, func(tx *txn) error { return tx.exec(`DELETE FROM logins WHERE key = ?`, key) })
}
