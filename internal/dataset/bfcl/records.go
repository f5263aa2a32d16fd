package bfcl

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// record is one question, answer or result.
type record struct {
	jsonval.Raw
	id   string
	file string
	line int
}

func (r record) locate(err error) error {
	return &textfile.Error{File: r.file, Line: r.line, Err: fmt.Errorf("%s: %w", r.id, err)}
}

// records streams the files' records, each of which must have an id and the given key.
func records(paths []string, key string) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for _, path := range paths {
			if !readFile(path, key, yield) {
				return
			}
		}
	}
}

func readFile(path, key string, yield func(record, error) bool) bool {
	file, err := textfile.Open(path)
	if err != nil {
		return yield(record{}, err)
	}
	defer file.Close()
	first := true
	for raw, err := range textfile.Records(file, path) {
		next := record{Raw: slices.Clone(raw.JSON), file: path, line: raw.Line}
		next.id = next.Get("id").Verbatim()
		if err == nil && (next.id == "" || next.Get(key) == nil) {
			err = &textfile.Error{File: path, Line: raw.Line, Err: fmt.Errorf(`a record of this BFCL file needs "id" and %q`, key)}
			if first { // It is another kind of file, and every line would say the same.
				return yield(next, err)
			}
		}
		if !yield(next, err) {
			return false
		}
		first = false
	}
	return true
}

// index holds the answers or the results.
type index struct {
	// path is a file, a folder, or empty if none was given.
	path string
	byID map[string]record
}

// load reads the records at path. It returns false if the import should stop.
func (x *index) load(path, key string, report func(error) bool) bool {
	*x = index{path: path, byID: map[string]record{}}
	if path == "" {
		return true
	}
	files, err := filesAt(path)
	if err != nil {
		report(err)
		return false
	}
	explained := false
	for next, err := range records(files, key) {
		explained = explained || err != nil
		if earlier, repeated := x.byID[next.id]; repeated && err == nil {
			if earlier.file != next.file {
				report(next.locate(fmt.Errorf("this id is also in %s: import one model's run at a time", earlier.file)))
				return false
			}
			err = next.locate(fmt.Errorf("this id is also on line %d", earlier.line))
		}
		if err == nil {
			x.byID[next.id] = next
		} else if !report(err) {
			return false
		}
	}
	if len(x.byID) == 0 && !explained {
		report(fmt.Errorf("%s holds no BFCL record with %q", path, key))
	}
	return len(x.byID) > 0
}

// filesAt lists path itself if it is a file, or else the JSON files below it.
func filesAt(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	// With a separator at its end, a link to a folder is followed.
	err = filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(filepath.Ext(name), ".json") {
			files = append(files, name)
		}
		return err
	})
	return files, err
}
