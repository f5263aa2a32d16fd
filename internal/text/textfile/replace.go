package textfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Replacement is the next version of a file, which takes its place whole or not at all.
type Replacement struct {
	*os.File
	// temporary is its name just before that. Being always the same, it cannot pile up.
	path, temporary string
	unnamed         bool
}

// Replace starts the next version of the file that a path leads to, with the
// same permissions. The caller keeps other writers out, and calls Discard at the end.
func Replace(path string) (*Replacement, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	old, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	r := &Replacement{path: path, temporary: filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")}
	os.Remove(r.temporary)
	r.File, err = createUnnamed(filepath.Dir(path))
	if r.unnamed = err == nil; !r.unnamed {
		if r.File, err = os.OpenFile(r.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return nil, err
		}
	}
	// Some file systems have no owners or modes to copy.
	copyOwner(r.File, old)
	_ = r.Chmod(old.Mode().Perm())
	return r, nil
}

// Commit puts the replacement in the file's place.
func (r *Replacement) Commit() error {
	err := r.Sync()
	if err == nil && r.unnamed {
		err = giveName(r.File, r.temporary)
	}
	if err = cmp.Or(err, r.Close()); err == nil {
		if err = os.Rename(r.temporary, r.path); err == nil {
			r.File = nil
		}
	}
	return err
}

// Discard removes a replacement that was not committed.
func (r *Replacement) Discard() {
	if r.File != nil {
		r.Close()
		os.Remove(r.temporary)
	}
}
