package dataset

import (
	"cmp"
	"errors"
	"os"
	"runtime"

	"github.com/rogpeppe/go-internal/lockedfile"

	"toolmend/internal/text/textfile"
)

// lock opens and locks the file at path, which must be the one that find returns.
// It tries again if the last holder of the lock replaced the file meanwhile.
func lock(path string, find func() (os.FileInfo, error)) (*lockedfile.File, error) {
	if _, err := find(); err != nil {
		return nil, err
	}
	for {
		file, err := lockedfile.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		locked, statErr := file.Stat()
		current, err := find()
		if err = cmp.Or(err, statErr); err == nil && os.SameFile(locked, current) {
			return file, nil
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
}

// commit puts a replacement in the place of a file that this process has locked.
func commit(replacement *textfile.Replacement, locked *lockedfile.File) error {
	if runtime.GOOS == "windows" {
		// An open file cannot be replaced there.
		locked.Close()
	}
	return replacement.Commit()
}
