package store_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"toolmend/internal/store"
	"toolmend/migrations"
)

// Of the group's nine steps, five were corrected, and retention has left two.
func TestUpgradeKeepsAGroupsCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.db")
	db := must(sql.Open("sqlite", path))
	must(must(goose.NewProvider(goose.DialectSQLite3, db, migrations.FS, goose.WithDisableGlobalRegistry(true))).UpTo(t.Context(), 2))
	must(db.Exec(`PRAGMA application_id = 0x746d6e64;
		INSERT INTO capture_groups VALUES ('g', 'book: minutes type', 9, 5, 1000000, 7000000, 0);
		INSERT INTO captures (key, in_group, model, at, received_at, outcome, altered, tally, body) VALUES
			('a', 'g', 'small', 6000000, 0, 'healed', 0, x'', ''), ('b', 'g', 'large', 7000000, 0, 'fallback', 0, x'', '')`))
	db.Close()
	st := openAt(t, path)
	for model, want := range map[string]string{"": "9 5 1 7", "small": "1 1 6 6", "large": "1 0 7 7"} {
		g := must(st.CaptureGroups(t.Context(), store.CaptureFilter{Model: model}))[0]
		same(t, "the counts of "+model, fmt.Sprint(g.Seen, g.Corrected, g.FirstSeen.Unix(), g.LastSeen.Unix()), want)
	}
}
