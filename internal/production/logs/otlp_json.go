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
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// spanKeys are the keys that lead from an export request to its spans.
var spanKeys = [][]string{
	{"resourceSpans", "resource_spans", "batches"},
	{"scopeSpans", "scope_spans", "instrumentationLibrarySpans"},
	{"spans"},
}

// documentStart matches the start of an export request, within its first peekSize bytes.
var documentStart = regexp.MustCompile(`^\s*\{\s*"(resourceSpans|resource_spans|batches)"\s*:`)

const peekSize = 256

// walkSpans visits the spans of one export request, and holds one at a time.
func walkSpans(decoder *jsontext.Decoder, path [][]string, visit func(jsontext.Value) error) error {
	if len(path) == 0 {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		return visit(value)
	}
	return within(decoder, '{', func() error {
		key, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if !slices.Contains(path[0], key.String()) || decoder.PeekKind() == 'n' {
			return decoder.SkipValue()
		}
		return within(decoder, '[', func() error { return walkSpans(decoder, path[1:], visit) })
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

func newDecoder(source io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readDocuments reads a file of export requests, of any size each.
func (f *fileReader) readDocuments(in *bufio.Reader) error {
	part := &section{in: in, line: 1}
	for part.next() {
		start, decoder := part.line, newDecoder(part)
		err := walkSpans(decoder, spanKeys, func(value jsontext.Value) error {
			part.budget, f.recordSize = MaxSpanBytes, len(value)
			return f.emit(f.readJSONSpan(value))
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

// section reads up to the next line that starts an export request, so that
// damage to one request cannot swallow the others.
type section struct {
	in *bufio.Reader
	// line is the number of the line that the next byte is on.
	line int
	// budget is how much more may be read before a span is over its limit.
	budget         int
	begun, midLine bool
	failure        error
}

// next starts a section, and reports whether there is one.
func (s *section) next() bool {
	s.begun, s.budget = false, MaxSpanBytes
	return s.more()
}

func (s *section) more() bool {
	_, err := s.in.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	return err == nil
}

// Read implements io.Reader. It stops at each line's end.
func (s *section) Read(into []byte) (int, error) {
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

func (r *Reader) readJSONSpan(value []byte) Record {
	message := fieldsOf(gjson.ParseBytes(value))
	s := span{
		traceID: strings.ToLower(message.text("traceId", "trace_id")), spanID: strings.ToLower(message.text("spanId", "span_id")),
		name: message.text("name"), start: unixNanos(message.first("startTimeUnixNano", "start_time_unix_nano").Uint()),
		attributes:     fields{},
		lostAttributes: message.first("droppedAttributesCount", "dropped_attributes_count").Int() > 0,
		failed:         slices.Contains([]string{"2", "STATUS_CODE_ERROR"}, message["status"].Get("code").String()),
	}
	add := func(attributes gjson.Result) {
		for _, item := range listOf(attributes) {
			attribute := fieldsOf(item)
			value := attribute["value"]
			if text := fieldsOf(value).first("stringValue", "string_value"); text.Exists() {
				s.attributes[attribute.text("key")] = text
			} else {
				s.attributes[attribute.text("key")] = gjson.ParseBytes(appendJSONValue(nil, value, maxValueDepth/4))
			}
		}
	}
	for _, event := range listOf(message["events"]) {
		add(event.Get("attributes"))
	}
	add(message["attributes"])
	return r.readSpan(s)
}

// appendJSONValue writes an attribute's tagged value as the JSON that it stands for.
func appendJSONValue(out []byte, tagged gjson.Result, depthLeft int) []byte {
	value := fieldsOf(tagged)
	switch {
	case depthLeft == 0:
		return append(out, "null"...)
	case value.has("arrayValue", "array_value"):
		return appendList(out, "[]", listOf(value.first("arrayValue", "array_value").Get("values")), func(out []byte, item gjson.Result) []byte {
			return appendJSONValue(out, item, depthLeft-1)
		})
	case value.has("kvlistValue", "kvlist_value"):
		return appendList(out, "{}", listOf(value.first("kvlistValue", "kvlist_value").Get("values")), func(out []byte, member gjson.Result) []byte {
			return appendJSONValue(append(gjson.AppendJSONString(out, member.Get("key").Str), ':'), member.Get("value"), depthLeft-1)
		})
	case value.has("intValue", "int_value"):
		return fmt.Append(out, value.first("intValue", "int_value").Int())
	}
	return appendValue(out, value.first("stringValue", "string_value", "boolValue", "bool_value", "doubleValue", "double_value"))
}
