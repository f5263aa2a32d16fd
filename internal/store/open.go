package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"

	"toolmend/migrations"
)

// The reasons for which a file is refused, and left as it is.
var (
	ErrForeign = errors.New("not a toolmend database")
	ErrNewer   = errors.New("from a newer version of toolmend")
)

const (
	// applicationID marks our files in SQLite's header. It spells "tmnd".
	applicationID = 0x746d6e64
	busyTimeout   = time.Minute
	readers       = 8

	// In WAL mode synchronous=NORMAL survives the death of the process, and a
	// power cut costs the last commits but never the file.
	writerOptions = "_txlock=immediate&_pragma=foreign_keys(1)&_pragma=synchronous(NORMAL)" +
		"&_pragma=journal_size_limit(16777216)&_pragma=wal_autocheckpoint(4000)"
	// SQLite's usual cache of 2 MB is less than one page of the dashboard reads.
	readerOptions = "_pragma=query_only(1)&_pragma=cache_size(-8192)"
)

// Open opens the database at path, which it creates or upgrades as needed.
func Open(path string) (*Store, error) {
	if path == "" {
		return nil, errors.New("the path of the database is empty")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a database file", path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(absolute), 0o755); err != nil {
		return nil, err
	}
	// Resolve links, so that every process uses the same lock files.
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		absolute = resolved
	}
	// A URI's path begins with a slash, before a Windows drive letter too.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	s, err := connect(absolute, uri.String()+"?")
	if err != nil {
		return nil, err
	}
	if err := s.upgrade(uri.String() + "?"); err != nil {
		return nil, errors.Join(s.withAdvice(err), s.Close())
	}
	return s, nil
}

// OpenExisting is Open for commands that only make sense with a database.
func OpenExisting(path string) (*Store, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("database %s %w: `eval run` makes one, and --db names another", path, ErrNotFound)
	}
	return Open(path)
}

// OpenMemory opens an empty database that lives in memory until it is closed.
func OpenMemory() (*Store, error) {
	s, err := connect("", "file:/"+rand.Text()+"?vfs=memdb&")
	if err != nil {
		return nil, err
	}
	// The database vanishes with its last connection, and a pool may drop any.
	anchor, err := s.db.Conn(context.Background())
	if err == nil {
		s.cleanup = anchor.Close
		err = s.migrate()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenScratch opens an empty database in a temporary file, which Close removes.
// Unlike OpenMemory, it holds a run of any size in flat memory.
func OpenScratch() (*Store, error) {
	dir, err := os.MkdirTemp("", "toolmend-")
	if err != nil {
		return nil, err
	}
	s, err := Open(filepath.Join(dir, "scratch.db"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s.cleanup = func() error { return os.RemoveAll(dir) }
	return s, nil
}

// connect touches no file: pools connect on first use.
func connect(path, uri string) (*Store, error) {
	s := &Store{path: path, now: time.Now, claims: map[shardKey]func() error{}, cleanup: func() error { return nil }}
	s.tools.Stored = true
	var err error
	if s.db, err = openPool(uri, readerOptions, readers); err != nil {
		return nil, err
	}
	s.writer, err = openPool(uri, writerOptions, 1)
	return s, err
}

// upgrade brings the file to the current schema. goose has no lock for SQLite,
// so processes that race to do so take turns at a lock file.
func (s *Store) upgrade(uri string) error {
	if current, err := s.inspect(uri); current || err != nil {
		return err
	}
	lock := flock.New(s.path + "-upgrade")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot write beside %s: %w", s.path, err)
	}
	current, err := s.inspect(uri)
	if err == nil && !current {
		err = s.migrate()
	}
	if err := errors.Join(err, lock.Unlock()); err != nil {
		return err
	}
	// Whoever locks this file or a new one from now on finds nothing to do.
	_ = os.Remove(lock.Path())
	return nil
}

// inspect reports, without writing, whether the file has the current schema.
// It refuses one that is not ours or is newer.
func (s *Store) inspect(uri string) (current bool, err error) {
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	// A writable connection would fold a leftover log into the file as it closes,
	// and a read-only one would leave behind a log that it had to create.
	options := readerOptions
	if _, err := os.Stat(s.path + "-wal"); err == nil {
		options += "&mode=ro"
	}
	db, err := openPool(uri, options, 1)
	if err != nil {
		return false, err
	}
	defer db.Close()

	var application, tables, versioned int
	err = db.QueryRow(`SELECT (SELECT application_id FROM pragma_application_id), count(*),
		count(*) FILTER (WHERE name = 'goose_db_version') FROM sqlite_schema`).Scan(&application, &tables, &versioned)
	switch {
	case err != nil:
		return false, err
	case application != applicationID && (application != 0 || tables > 0):
		return false, fmt.Errorf("%s is %w", s.path, ErrForeign)
	case versioned == 0:
		return false, nil
	}
	var version int
	if err := db.QueryRow(`SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&version); err != nil {
		return false, err
	}
	// Migrations are numbered from 1 without gaps.
	known, err := fs.Glob(migrations.FS, "*.sql")
	if version > len(known) {
		return false, fmt.Errorf("%s is %w (schema %d, and this one knows up to %d): upgrade to open it",
			s.path, ErrNewer, version, len(known))
	}
	if version == len(known) && err == nil {
		err = db.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM runs_to_recount)`).Scan(&current)
	}
	return current, err
}

func (s *Store) migrate() error {
	// These three are kept in the file, and cannot be set inside a transaction.
	_, err := s.writer.Exec(fmt.Sprintf(
		`PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %d; PRAGMA journal_mode = WAL`, applicationID))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer.DB, migrations.FS, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(context.Background()); err != nil {
		return err
	}
	return s.recountRuns(context.Background())
}
