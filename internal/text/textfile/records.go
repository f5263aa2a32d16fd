package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// Record is one JSON object or list of a file, with valid syntax.
type Record struct {
	// Line is where the record starts, counted from 1.
	Line int
	JSON []byte
	// Array says which top-level array the record is an item of, counted from
	// 1. It is 0 for a record that stands alone.
	Array int
}

// Records streams JSON Lines, the items of a top-level array, or
// pretty-printed objects, from text that has been through Decode. A damaged or
// overlong record yields an *Error, and iteration goes on with the next one.
// A failure to read is yielded as it is, and ends the iteration.
func Records(r io.Reader, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		s := &splitter{reader: r, name: name, line: 1}
		for s.skipSeparators() {
			size, cause := s.measure(false)
			if s.readErr != nil {
				break
			}
			if cause == nil {
				_, cause = checkSyntax(s.rest[:size])
			}
			if cause == nil && s.rest[0] != '{' && s.rest[0] != '[' {
				cause = fmt.Errorf("expected a JSON object, found %.20s", s.rest[:size])
			}
			if cause != nil {
				if !yield(Record{Line: s.line}, s.explain(size, cause)) {
					return
				}
				s.skipDamage(size, cause)
				continue
			}
			record := Record{Line: s.line, JSON: bytes.Clone(s.rest[:size])}
			if s.arrayLine > 0 {
				record.Array = s.arrays
			}
			if !yield(record, nil) {
				return
			}
			s.advance(size)
		}
		switch {
		case s.readErr != nil:
			yield(Record{}, s.readErr)
		case s.arrayLine > 0 && !s.damaged:
			yield(Record{}, &Error{name, s.arrayLine, errors.New("invalid JSON: this list is never closed; the file may be cut short")})
		}
	}
}

// CheckRecord says why Records would not read a record that is to be written.
func CheckRecord(data []byte) error {
	if _, err := (&splitter{rest: data, atEnd: true}).measure(false); err != nil {
		return err
	}
	_, err := checkSyntax(data)
	return err
}

var (
	errTooLong    = fmt.Errorf("the record is larger than the limit of %d MiB", MaxRecord>>20)
	errUnbalanced = errors.New("invalid JSON: a closing quote or bracket is missing")
)

const readSize = 64 << 10

// splitter finds where records start and end by their brackets alone, which a
// JSON decoder cannot go on doing after a fault: with one, a single cut line
// loses the rest of a log (BenchmarkRecordsAgainstADecoder).
type splitter struct {
	reader  io.Reader
	name    string
	readErr error
	atEnd   bool
	// rest is the part of buffer that is read and not yet consumed.
	buffer, rest []byte
	// line and indent describe the line on which rest starts.
	line, indent int
	// arrayLine is where the top-level array opened, or 0 outside one.
	arrayLine int
	arrays    int
	// damaged means that skipping may have passed the array's end.
	damaged bool
}

// has reads until rest[index] exists.
func (s *splitter) has(index int) bool { return index < len(s.rest) || s.fill(index) }

func (s *splitter) fill(index int) bool {
	for index >= len(s.rest) && !s.atEnd {
		if cap(s.rest) == len(s.rest) {
			s.buffer = slices.Grow(append(s.buffer[:0], s.rest...), max(readSize, len(s.rest)/2))
			s.rest = s.buffer
		}
		n, err := s.reader.Read(s.rest[len(s.rest):cap(s.rest)])
		s.rest = s.rest[:len(s.rest)+n]
		if s.atEnd = err != nil; err != io.EOF {
			s.readErr = err
		}
	}
	return index < len(s.rest)
}

func (s *splitter) advance(size int) {
	s.line += countLines(s.rest[:size])
	s.rest = s.rest[size:]
}

// skipSeparators moves to the start of the next record, if there is one.
func (s *splitter) skipSeparators() bool {
	const byteOrderMark = "\ufeff"
	for s.has(0) {
		switch c := s.rest[0]; {
		case c == '\n':
			s.indent = s.indentAt(1)
		case c == ' ' || c == '\t' || c == '\r' || c == ',':
		case c == '[' && (s.arrayLine == 0 || s.damaged) && s.opensArray():
			s.arrayLine, s.arrays, s.damaged = s.line, s.arrays+1, false
		case c == ']' && s.arrayLine > 0:
			s.arrayLine = 0
		case c == byteOrderMark[0] && s.has(2) && string(s.rest[:3]) == byteOrderMark:
			// Files that were joined keep their marks.
			s.advance(2)
		default:
			return true
		}
		s.advance(1)
	}
	return false
}

// opensArray tells a list of records from a line of text such as "[INFO] up".
func (s *splitter) opensArray() bool {
	for i := 1; i < readSize && s.has(i); i++ {
		if c := s.rest[i]; c > ' ' {
			return c == '{' || c == '[' || c == ']'
		}
	}
	return true
}

func (s *splitter) indentAt(start int) int {
	end := start
	for end-start < readSize && s.has(end) && (s.rest[end] == ' ' || s.rest[end] == '\t') {
		end++
	}
	return end - start
}

// measure returns the size of the record at the start of rest, or how far it
// looked before giving up. With discard it has no limits, and consumes as it goes.
func (s *splitter) measure(discard bool) (size int, err error) {
	var (
		depth           int
		quoted, escaped bool
		previous        byte = ','
	)
	for ; s.has(size); size++ {
		if discard && size >= readSize {
			s.advance(size)
			size = 0
		}
		c := s.rest[size]
		switch {
		case size >= MaxRecord:
			return size, errTooLong
		case c == '\n' && quoted:
			return size, errUnbalanced
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case depth == 0 && size > 0 && (c == '\n' || s.arrayLine > 0 && (c == ',' || c == ']')):
			return size, nil
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth && !discard {
				return size, errTooDeep
			}
			if previous != ',' && previous != ':' && previous != '[' {
				return size + 1, errUnbalanced
			}
			previous = c
		case c == '}' || c == ']':
			if depth--; depth <= 0 {
				return size + 1, nil
			}
			previous = c
		case c > ' ':
			quoted, previous = c == '"', c
		}
	}
	if depth > 0 {
		return size, errUnbalanced
	}
	return size, nil
}

// startsRecord reports whether the line at start is no continuation of the
// current record, to judge by its indentation and first character.
func (s *splitter) startsRecord(start int) bool {
	indent := s.indentAt(start)
	return indent <= s.indent && s.has(start+indent) && !strings.ContainsRune("\"}],\r\n", rune(s.rest[start+indent]))
}

// ownPart cuts a damaged record off where it ran into the next one.
func (s *splitter) ownPart(size int) int {
	for i := range size {
		if s.rest[i] == '\n' && s.startsRecord(i+1) {
			return i
		}
	}
	return size
}

func (s *splitter) explain(size int, cause error) error {
	own := s.ownPart(size)
	if own == size && (errors.Is(cause, errTooLong) || errors.Is(cause, errTooDeep)) {
		return &Error{s.name, s.line, cause}
	}
	offset, err := checkSyntax(s.rest[:own])
	if err == nil {
		err = cause
	}
	return &Error{s.name, s.line + countLines(s.rest[:offset]), err}
}

func (s *splitter) skipDamage(size int, cause error) {
	// The items of an array may share a line, so there brackets come first.
	if s.arrayLine > 0 && s.ownPart(size) == size && !errors.Is(cause, errUnbalanced) {
		size, err := s.measure(true)
		if s.advance(size); err == nil {
			return
		}
	}
	s.damaged = s.arrayLine > 0
	for s.has(0) {
		end := bytes.IndexByte(s.rest, '\n')
		if end < 0 {
			s.advance(len(s.rest))
			continue
		}
		if s.advance(end); s.startsRecord(1) {
			return
		}
		s.advance(1)
	}
}
