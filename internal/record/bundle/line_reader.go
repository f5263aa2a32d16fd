package bundle

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/text/textfile"
)

var (
	errLongLine  = fmt.Errorf("the line is longer than the limit of %d MiB", MaxLine>>20)
	errExpansion = fmt.Errorf("the content is over %d times the size of the file, which is the limit", MaxExpansion)
	errCutShort  = errors.New("the file is cut short: copy or write it again")
)

// lineReader reads the lines of a bundle, compressed or not, within the limits.
type lineReader struct {
	reader *bufio.Reader
	file   *countingReader
	line   []byte
	number int
	offset int64
}

// countingReader counts the bytes that are read, and keeps the last error other than io.EOF.
type countingReader struct {
	io.Reader
	bytes int64
	err   error
	// source, if set, is what these bytes were expanded from.
	source *countingReader
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	if c.source != nil && c.bytes > MaxLine+MaxExpansion*c.source.bytes {
		err = errExpansion
	}
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

func newLineReader(r io.Reader) (*lineReader, error) {
	l := &lineReader{file: &countingReader{Reader: r}}
	buffered := bufio.NewReader(l.file)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if content, err = gzip.NewReader(buffered); err != nil {
			return nil, l.wrapError(err)
		}
	}
	l.reader = bufio.NewReaderSize(textfile.Decode(&countingReader{Reader: content, source: l.file}), 64<<10)
	return l, nil
}

// next returns the next line that is not blank, or io.EOF.
func (l *lineReader) next() ([]byte, error) {
	for {
		err := l.readLine()
		if text := bytes.TrimSpace(l.line); len(text) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			return text, checkSize(text)
		}
		if err != nil {
			return nil, err
		}
	}
}

// readLine looks at each byte once. A bufio.Scanner would search a long line
// again after every short read, which takes minutes at the limit.
func (l *lineReader) readLine() error {
	l.number++
	l.line = l.line[:0]
	for {
		part, err := l.reader.ReadSlice('\n')
		if len(l.line)+len(part) > MaxLine {
			return errLongLine
		}
		if len(l.line)+len(part) > cap(l.line) {
			// Doubling leaves less garbage than append's small steps.
			l.line = slices.Grow(l.line, min(len(l.line)+len(part), MaxLine-len(l.line)))
		}
		l.line = append(l.line, part...)
		l.offset += int64(len(part))
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// wrapError marks an error as ErrInvalid, with its line. A failure of the source itself,
// such as a request that is too large, is passed on as it is: the bundle may be fine.
func (l *lineReader) wrapError(err error) error {
	if l.file.err != nil {
		return l.file.err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return fmt.Errorf("%w: line %d: %w", ErrInvalid, max(l.number, 1), err)
}

func checkSize(text []byte) error {
	if len(text) >= MaxLine {
		return errLongLine
	}
	if len(text) <= MaxTokens {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for range MaxTokens + 1 {
		if _, err := decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("the line holds more than the limit of %d JSON tokens", MaxTokens)
}
