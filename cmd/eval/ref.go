package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"toolmend/internal/gate"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
)

// openRef finds the run that ref names: a bundle file, or else an id, a label or
// "latest" in the database. A bundle is loaded into a scratch store, and neither
// needs nor creates the database. The caller closes the store.
func openRef(ctx context.Context, dbPath, ref string) (*store.Store, store.Run, error) {
	if info, err := os.Stat(ref); err != nil || info.IsDir() {
		return openStored(ctx, dbPath, ref)
	}
	st, run, err := openBundle(ctx, ref)
	// A label such as "main" may also be the name of some other file.
	if errors.Is(err, bundle.ErrInvalid) {
		if st, run, err := openStored(ctx, dbPath, ref); err == nil {
			return st, run, nil
		}
	}
	return st, run, err
}

// openBaseline returns nil for a baseline that may be missing, and is. The caller closes the store.
func openBaseline(ctx context.Context, dbPath, ref string, mayBeMissing bool) (*gate.Side, error) {
	st, run, err := openRef(ctx, dbPath, ref)
	switch {
	case err == nil:
		return &gate.Side{Store: st, Run: run}, nil
	case mayBeMissing && errors.Is(err, store.ErrNotFound):
		return nil, nil
	default:
		return nil, fmt.Errorf("baseline: %w", err)
	}
}

func openStored(ctx context.Context, dbPath, ref string) (*store.Store, store.Run, error) {
	st, err := store.OpenExisting(dbPath)
	if errors.Is(err, store.ErrNotFound) {
		return nil, store.Run{}, fmt.Errorf("run %q %w: there is no such bundle file, and no database %s", ref, store.ErrNotFound, dbPath)
	}
	if err != nil {
		return nil, store.Run{}, err
	}
	run, err := st.FindRun(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: there is no such bundle file, and no such id or label in %s (`eval runs` lists them)", err, dbPath)
	}
	if err != nil {
		return nil, store.Run{}, errors.Join(err, st.Close())
	}
	return st, run, nil
}

func openBundle(ctx context.Context, path string) (*store.Store, store.Run, error) {
	st, err := store.OpenScratch()
	if err != nil {
		return nil, store.Run{}, err
	}
	var run store.Run
	merged, err := mergeFile(ctx, st, path)
	if err == nil {
		run, err = st.FindRun(ctx, merged.RunID)
	}
	if err != nil {
		return nil, store.Run{}, errors.Join(err, st.Close())
	}
	return st, run, nil
}

func mergeFile(ctx context.Context, st *store.Store, path string) (store.Merged, error) {
	file, err := os.Open(path)
	if err != nil {
		return store.Merged{}, err
	}
	defer file.Close()
	merged, err := st.Merge(ctx, file)
	if err != nil {
		return merged, fmt.Errorf("%s: %w", path, err)
	}
	return merged, nil
}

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
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
