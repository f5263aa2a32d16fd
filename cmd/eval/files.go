package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"toolmend/internal/config"
	"toolmend/internal/store"
)

// isFile reports whether a path exists and is not a folder. A pipe counts.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// sameFile follows links. Paths that do not exist yet are compared as they are written.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return a != "" && b != "" && absoluteA == absoluteB
}

// refuseOverwrite keeps --out from replacing a file that the command reads.
func refuseOverwrite(out string, inputs ...string) error {
	for _, path := range inputs {
		if sameFile(out, path) {
			return fmt.Errorf("--out would replace %s, which this command reads: name another file", path)
		}
	}
	return nil
}

// checkOut is refuseOverwrite for a command that reads a database, a configuration and REFs.
func checkOut(out, database, configPath string, refs ...string) error {
	if info, err := os.Stat(out); err == nil && info.IsDir() {
		return fmt.Errorf("--out takes a file, and %s is a folder", out)
	}
	inputs := []string{database, database + "-wal", database + "-shm", cmp.Or(configPath, config.DefaultPath)}
	for _, ref := range refs {
		if isFile(ref) {
			inputs = append(inputs, ref)
		}
	}
	return refuseOverwrite(out, inputs...)
}

// changeDatabase applies change to the database at path. One that is not there
// yet appears only if change succeeds.
func changeDatabase(path string, change func(*store.Store) error) error {
	apply := func(path string) error {
		st, err := store.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(change(st), st.Close())
	}
	if _, err := os.Lstat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
		temp := tempPathFor(path)
		defer os.Remove(temp)
		// Unlike a rename, a link cannot replace a database that another process has just made.
		if err := apply(temp); err != nil || os.Link(temp, path) == nil {
			return err
		}
	}
	return apply(path)
}

func tempPathFor(path string) string { return fmt.Sprintf("%s.%s.tmp", path, rand.Text()[:8]) }

// writeBundle replaces the file at path only once the new one is whole, so a
// failure never costs the baseline that was there.
func writeBundle(ctx context.Context, st *store.Store, runID, path string) error {
	if err := replaceFile(path, func(w io.Writer) error { return st.Export(ctx, runID, w) }); err != nil {
		return fmt.Errorf("write the bundle %s: %w", path, err)
	}
	return nil
}

func replaceFile(path string, write func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// A pipe or a device is written to, never replaced.
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temp := tempPathFor(path)
	file, err := os.Create(temp)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	if old != nil {
		// A private file stays private. Some file systems have no modes to set.
		_ = file.Chmod(old.Mode().Perm())
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
