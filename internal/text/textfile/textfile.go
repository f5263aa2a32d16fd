// Package textfile reads the files that people write, as they really save
// them, and says in which file and on which line something is wrong.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on what is read.
const (
	// MaxRecord is the size in bytes of the largest JSON record.
	MaxRecord = 16 << 20
	// MaxFile is the size in bytes of the largest file that is read whole.
	MaxFile = 64 << 20
	// MaxYAML is the size in bytes of the largest YAML file. Its tree takes up
	// to a hundred times that in memory.
	MaxYAML = 2 << 20
	// MaxDepth is the deepest nesting of a record or a YAML file.
	MaxDepth = 128
)

// Error is a fault at a place in a file.
type Error struct {
	File string
	// Line counts from 1. Zero blames the whole file.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Decode turns text with a byte-order mark into plain UTF-8. Other bytes pass
// unchanged, so that invalid ones can be reported instead of replaced.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Open opens a file for reading through Decode.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{Decode(file), file}, nil
}

// ReadFile reads a file of up to MaxFile bytes through Decode.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, path, MaxFile)
}

// ReadAll reads r to its end, and refuses it after limit bytes.
func ReadAll(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, &Error{File: name, Err: fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)}
	}
	return data, err
}
