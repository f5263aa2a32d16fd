package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// Append adds cases to a JSON Lines file, which it creates if need be. It
// skips a case whose id is already in the file or in the rest of its suite.
// Either all the others are added or none is, even if the process is killed.
// The bytes that are there stay, and other callers, in any process, wait their turn.
func Append(path string, cases ...*Case) (added int, err error) {
	return AppendAll(path, Seq(cases))
}

// AppendAll is Append for a stream of any length. An error in it adds nothing.
func AppendAll(path string, cases iter.Seq2[*Case, error]) (added int, err error) {
	return appendCases(path, cases, func() (os.FileInfo, error) { return create(path, os.MkdirAll, os.OpenFile) })
}

// CheckAppend returns the error that Append would give for an existing file, so
// that a caller can fail before it does costly work.
func CheckAppend(path string) error {
	if !exists(path) {
		return nil
	}
	_, err := Append(path)
	return err
}

// AppendIn is Append for a name that is not trusted. It writes only to a
// .jsonl file below folder, whatever the name says or a link points to.
func AppendIn(folder, name string, cases ...*Case) (added int, err error) {
	if !filepath.IsLocal(name) || !isJSONLinesFile(filepath.Base(name)) {
		return 0, fmt.Errorf("%.100q is not the name of a .jsonl file inside the folder of suites", name)
	}
	return appendCases(filepath.Join(folder, name), Seq(cases), func() (os.FileInfo, error) {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return create(name, root.MkdirAll, root.OpenFile)
	})
}

// create creates a file and its folder if they are missing, and returns its FileInfo.
func create(path string, mkdirAll func(string, os.FileMode) error, open func(string, int, os.FileMode) (*os.File, error)) (os.FileInfo, error) {
	if err := mkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := open(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// appendCases gathers the new lines in a scratch file first, so that the user's
// file is not locked while a slow stream is read. It then replaces that file
// with a longer copy: a kill can cut even a single write short.
func appendCases(path string, cases iter.Seq2[*Case, error], find func() (os.FileInfo, error)) (added int, err error) {
	spool, err := os.CreateTemp("", "toolmend-cases-")
	if err != nil {
		return 0, err
	}
	// Remove it at once, so that a kill leaves nothing behind. Windows can only remove it once it is closed.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	if err := encodeCases(spool, path, cases); err != nil {
		return 0, err
	}
	file, err := lock(path, find)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	longer, err := textfile.Replace(path)
	if err != nil {
		return 0, err
	}
	defer longer.Discard()
	added, err = copyWithNewLines(longer.File, file.File, io.NewSectionReader(spool, 0, math.MaxInt64))
	if err == nil && added > 0 {
		err = commit(longer, file)
	}
	if err != nil {
		return 0, fmt.Errorf("nothing was added: %w", err)
	}
	return added, nil
}

// encodeCases refuses a case that the suite at path could not load again.
func encodeCases(w io.Writer, path string, cases iter.Seq2[*Case, error]) error {
	if formatOf(path) != jsonFormat {
		return fmt.Errorf("cases are added as JSON Lines, not to %s: name a .jsonl file, which may be in the same folder", path)
	}
	suite, err := openFile(path, false)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for c, err := range cases {
		if err != nil {
			return err
		}
		completed := *c
		if err := suite.Complete(&completed); err != nil {
			return fmt.Errorf("case %.80q cannot be added to %s: %w", c.ID, path, err)
		}
		line := []byte(jsonval.Encode(c))
		if err := cmp.Or(textfile.CheckRecord(line), checkSize(line)); err != nil {
			return fmt.Errorf("case %.80q cannot be added to %s: %w", c.ID, path, err)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

func copyWithNewLines(to io.Writer, file *os.File, lines io.Reader) (added int, err error) {
	size, err := io.Copy(to, file)
	if err != nil {
		return 0, err
	}
	before, lineEnd, err := lineEndings(file, size)
	if err != nil {
		return 0, &textfile.Error{File: file.Name(), Err: err}
	}
	taken, err := takenIDs(textfile.Decode(io.NewSectionReader(file, 0, size)), file.Name())
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(to, 1<<20)
	err = eachID(textfile.Records(lines, "new cases"), "new cases", func(id string, line []byte) {
		if _, known := taken.add(id, fileLine{}); !known {
			// Flush reports a failure to write.
			fmt.Fprintf(out, "%s%s%s", before, line, lineEnd)
			before, added = nil, added+1
		}
	})
	if err != nil {
		return 0, err
	}
	return added, out.Flush()
}

// lineEndings returns the file's line ending and, as before, the one that its last line lacks.
func lineEndings(file io.ReaderAt, size int64) (before []byte, lineEnd string, err error) {
	const peek = 4096
	head, tail := make([]byte, min(size, peek)), make([]byte, min(size, peek))
	if _, err := file.ReadAt(head, 0); err != nil {
		return nil, "", err
	}
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, "", err
	}
	const advice = "so lines cannot be added to it: name another .jsonl file, which may be in the same folder"
	head = bytes.TrimLeft(head, "\ufeff \t\r\n")
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return nil, "", errors.New("the file is UTF-16, " + advice)
	case bytes.HasPrefix(head, []byte("[")):
		return nil, "", errors.New("the file is a JSON array, " + advice)
	}
	lineEnd = "\n"
	if bytes.Contains(tail, []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	if len(head) > 0 && !bytes.HasSuffix(tail, []byte("\n")) {
		before = []byte(lineEnd)
	}
	return before, lineEnd, nil
}

// takenIDs collects the ids in the file's text and, beside a suite.yaml, those
// in the suite's other files.
func takenIDs(text io.Reader, path string) (idIndex, error) {
	taken := newIDIndex()
	take := func(id string, _ []byte) { taken.add(id, fileLine{}) }
	if err := eachID(textfile.Records(text, path), path, take); err != nil {
		return taken, err
	}
	folder := filepath.Dir(path)
	if !hasManifest(folder) {
		return taken, nil
	}
	suite, err := openFolder(folder, false)
	if err != nil {
		return taken, err
	}
	for _, file := range suite.files {
		if file != filepath.Clean(path) {
			if err := eachID(suite.records(file), file, take); err != nil {
				return taken, err
			}
		}
	}
	return taken, nil
}

func eachID(records iter.Seq2[textfile.Record, error], path string, visit func(id string, record []byte)) error {
	for record, err := range records {
		if err != nil {
			return err
		}
		var id caseID
		if textfile.Unmarshal(jsonval.Raw(record.JSON).Get("id"), &id) != nil || id == "" {
			return record.Locate(path, errors.New(`this is not a case: it has no "id"`))
		}
		visit(string(id), record.JSON)
	}
	return nil
}
