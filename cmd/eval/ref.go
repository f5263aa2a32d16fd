package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
)

// openRef finds the run that ref names: a bundle file, or else an id, a label or
// "latest" in the database. A bundle is loaded into a scratch store, and neither
// needs nor creates the database. The caller closes the store.
func openRef(ctx context.Context, dbPath, ref string) (*store.Store, record.StoredRun, error) {
	if !isFile(ref) {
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

func openStored(ctx context.Context, dbPath, ref string) (*store.Store, record.StoredRun, error) {
	st, err := store.OpenExisting(dbPath)
	if errors.Is(err, store.ErrNotFound) {
		return nil, record.StoredRun{}, fmt.Errorf("run %q %w: there is no such bundle file, and no database %s", ref, store.ErrNotFound, dbPath)
	}
	if err != nil {
		return nil, record.StoredRun{}, err
	}
	run, err := st.FindRun(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: there is no such bundle file, and no such id or label in %s (`eval runs` lists them)", err, dbPath)
	}
	if err != nil {
		return nil, record.StoredRun{}, errors.Join(err, st.Close())
	}
	return st, run, nil
}

func openBundle(ctx context.Context, path string) (*store.Store, record.StoredRun, error) {
	st, err := store.OpenScratch()
	if err != nil {
		return nil, record.StoredRun{}, err
	}
	var run record.StoredRun
	merged, err := mergeFile(ctx, st, path)
	if err == nil {
		run, err = st.FindRun(ctx, merged.RunID)
	}
	if err != nil {
		return nil, record.StoredRun{}, errors.Join(err, st.Close())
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
