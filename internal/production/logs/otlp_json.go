package logs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"toolmend/internal/jsonval"
)

var jsonEncoding = encoding{id: jsonID, unmarshal: func(data []byte, into proto.Message) error {
	// An SDK's length limit can cut a surrogate pair in half, which protojson refuses and Format replaces.
	value := jsontext.Value(data).Clone()
	if err := value.Format(jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxValueDepth}.Unmarshal(value, into)
}}

// itemKeys are the keys that lead from an export request to its spans or log records.
var itemKeys = [][]string{
	{"resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs"},
	{"scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs"},
	{"spans", "logRecords", "log_records"},
}

// documentStart matches the start of an export request, within its first peekSize bytes.
var documentStart = regexp.MustCompile(`^\s*\{\s*"(resource(Spans|Logs|_spans|_logs)|batches)"\s*:`)

const peekSize = 256

// walkItems visits the spans or log records of one export request, and holds one at a time.
func walkItems(decoder *jsontext.Decoder, path [][]string, under string, visit func(item jsontext.Value, isSpan bool) error) error {
	if len(path) == 0 {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		return visit(value, under == "spans")
	}
	return within(decoder, '{', func() error {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		if !slices.Contains(path[0], key) || decoder.PeekKind() == 'n' {
			return decoder.SkipValue()
		}
		return within(decoder, '[', func() error { return walkItems(decoder, path[1:], key, visit) })
	})
}

// within calls each for every member of the object, or item of the list, that comes next.
func within(decoder *jsontext.Decoder, opening jsontext.Kind, each func() error) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("expected %v at %q", opening, decoder.StackPointer())
	}
	for kind := decoder.PeekKind(); kind != '}' && kind != ']'; kind = decoder.PeekKind() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

// readDocuments reads a file of export requests, of any size each.
func (f *fileReader) readDocuments(in *bufio.Reader) error {
	part := &requestReader{in: in, line: 1}
	for part.next() {
		start, decoder := part.line, jsonval.NewDecoder(part)
		err := walkItems(decoder, itemKeys, "", func(value jsontext.Value, isSpan bool) error {
			part.budget = MaxSpanBytes
			return f.emit(f.decodeItem(value, isSpan, jsonEncoding, f.at(start)))
		})
		part.budget = math.MaxInt
		unread := decoder.UnreadBuffer()
		line := part.line - bytes.Count(unread, []byte("\n"))
		switch {
		case errors.Is(err, errStopped):
		case part.failure != nil:
			err = part.failure
		case err == nil:
			err = f.readRecords(io.MultiReader(bytes.NewReader(unread), part), line-1)
		default:
			if errors.Is(err, io.ErrUnexpectedEOF) {
				line = start
			}
			if err = f.emit(damaged(f.at(line), fmt.Errorf("the rest of this export request is lost: %w", err))); err == nil {
				_, err = io.Copy(io.Discard, part)
			}
		}
		if err != nil {
			return err
		}
	}
	return part.failure
}

// requestReader reads up to the next line that starts an export request, so that
// damage to one request cannot swallow the others.
type requestReader struct {
	in *bufio.Reader
	// line is the number of the line that the next byte is on.
	line int
	// budget is how much more may be read before a span is over its limit.
	budget         int
	begun, midLine bool
	failure        error
}

// next starts the next request, and reports whether there is one.
func (s *requestReader) next() bool {
	s.begun, s.budget = false, MaxSpanBytes
	return s.more()
}

func (s *requestReader) more() bool {
	_, err := s.in.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	return err == nil
}

// Read implements io.Reader. It stops at each line's end.
func (s *requestReader) Read(into []byte) (int, error) {
	if !s.more() {
		return 0, io.EOF
	}
	if s.budget < 0 {
		return 0, errSpanTooLarge
	}
	if head, _ := s.in.Peek(1); !s.midLine && head[0] == '{' {
		if head, _ = s.in.Peek(peekSize); s.begun && documentStart.Match(head) {
			return 0, io.EOF
		}
	}
	chunk, _ := s.in.Peek(min(len(into), s.in.Buffered()))
	end := bytes.IndexByte(chunk, '\n')
	if s.midLine = end < 0; !s.midLine {
		chunk = chunk[:end+1]
		s.line++
	}
	s.begun = s.begun || len(bytes.TrimSpace(chunk)) > 0
	s.budget -= len(chunk)
	return s.in.Discard(copy(into, chunk))
}
