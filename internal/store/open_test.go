package store_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"

	"toolmend/internal/chat"
	"toolmend/internal/store"
)

func execute(t *testing.T, path, statements string) {
	t.Helper()
	db := must(sql.Open("sqlite", path))
	_, err := db.Exec(statements)
	check(t, errors.Join(err, db.Close()))
}

func filesIn(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	return files
}

func TestOddPathsNameTheFileTheySpell(t *testing.T) {
	names := []string{"my runs.db", "100%25 #1 & more.db", "实验.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=memory.db", ":memory:", "file:x.db")
	}
	for _, name := range names {
		dir := filepath.Join(t.TempDir(), "new folder")
		st := openAt(t, filepath.Join(dir, name))
		same(t, "journal mode", must(st.Value(`PRAGMA journal_mode`)), "wal")
		check(t, st.Close())
		if files := filesIn(dir); len(files) != 1 || files[name] == "" {
			t.Errorf("%s: the folder has %d files, of which that one has %d bytes", name, len(files), len(files[name]))
		}
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	tests := map[string]struct {
		make func(path string)
		want error
	}{
		"text":               {func(path string) { check(t, os.WriteFile(path, []byte(`{"id": "a case"}`), 0o600)) }, store.ErrForeign},
		"another's tables":   {func(path string) { execute(t, path, `CREATE TABLE runs (miles)`) }, store.ErrForeign},
		"another's in a WAL": {func(path string) { execute(t, path, `PRAGMA journal_mode = WAL; CREATE TABLE goose_db_version (id)`) }, store.ErrForeign},
		"newer": {func(path string) {
			check(t, openAt(t, path).Close())
			execute(t, path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
		}, store.ErrNewer},
	}
	for name, test := range tests {
		dir := t.TempDir()
		path := filepath.Join(dir, "other.db")
		test.make(path)
		before := filesIn(dir)
		if _, err := store.Open(path); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
		same(t, name, filesIn(dir), before)
	}
}

func TestOpenExistingMakesNoFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := store.OpenExisting(filepath.Join(dir, "typo.db")); !errors.Is(err, store.ErrNotFound) || len(filesIn(dir)) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestFirstOpensMayRace(t *testing.T) {
	for range 5 {
		path := filepath.Join(t.TempDir(), "race.db")
		var group errgroup.Group
		for range 6 {
			group.Go(func() error {
				st, err := store.Open(path)
				if err != nil {
					return err
				}
				return errors.Join(st.AppendSession(t.Context(), "s", []chat.Message{{Role: chat.User}}), st.Close())
			})
		}
		check(t, group.Wait())
		same(t, "turns", len(must(openAt(t, path).Session(t.Context(), "s"))), 6)
	}
}

func TestSessionsKeepTheirTurnsApartAndInOrder(t *testing.T) {
	ctx, st := t.Context(), must(store.OpenMemory())
	defer st.Close()
	turns := []chat.Message{
		{Role: chat.User, Content: "Court 2"},
		{Role: chat.Assistant, Calls: []chat.Call{{ID: "1", Name: "book", Arguments: `{"id": 9007199254740993,`}}},
		{Role: chat.ToolRole, CallID: "1", ToolName: "book", Content: "ok"},
	}
	check(t, st.AppendSession(ctx, "a", turns[:1]))
	check(t, st.AppendSession(ctx, "b", turns[2:]))
	check(t, st.AppendSession(ctx, "a", turns[1:]))
	same(t, "session", must(st.Session(ctx, "a")), turns)
	same(t, "new session", must(st.Session(ctx, "c")), nil)
}
