// Package logs reads logs and traces, links failures to their retries, and
// imports the failures as cases.
//
// Reader.Read recognises a log by its shape, and one small reader a format turns
// each record into turns: model replies with what they answered. A reply is taken
// only where the model gave it, never from the history that repeats it. Link
// joins a failed turn and its retries into a capture, in whatever order they
// arrive, and an Importer writes the failures out as cases.
package logs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// Read recognises a log by its shape and streams its records. A damaged record
// is one like any other, and reading goes on after it. An error ends the sequence.
func (r *Reader) Read(source io.Reader, name string) iter.Seq2[Record, error] {
	in := bufio.NewReaderSize(source, bufferSize)
	if head, _ := in.Peek(bufferSize); isProtobuf(head) {
		return r.ReadProtobuf(in, name)
	}
	return func(yield func(Record, error) bool) {
		text := bufio.NewReaderSize(textfile.Decode(in), bufferSize)
		f := &fileReader{Reader: r, name: name, yield: yield}
		var err error
		if head, _ := text.Peek(peekSize); documentStart.Match(head) {
			err = f.readDocuments(text)
		} else {
			err = f.readRecords(text, 0)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, fmt.Errorf("%s: %w", name, err))
		}
	}
}

// ReadOTLPJSON reads one OTLP export request in JSON. Anything else is an error.
func (r *Reader) ReadOTLPJSON(source io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		f := &fileReader{Reader: r, yield: yield}
		if err := f.readDocument(source, "body"); err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, fmt.Errorf("not OTLP in JSON: %w", err))
		}
	}
}

// errStopped unwinds a walk whose consumer wants no more.
var errStopped = errors.New("stopped")

const bufferSize = 64 << 10

// isProtobuf tells an export request from text. Its first tag is a line feed,
// which may start text too, but its second is a control character that JSON cannot hold.
func isProtobuf(head []byte) bool {
	const firstTag, secondTag, lengthPrefix = 0x0a, 0x12, 4
	if len(head) > lengthPrefix && head[0] < 8 {
		head = head[lengthPrefix:]
	}
	if len(head) == 0 || head[0] != firstTag {
		return false
	}
	return bytes.IndexByte(head[:min(len(head), peekSize)], secondTag) >= 0
}

// fileReader reads one file.
type fileReader struct {
	*Reader
	name    string
	yield   func(Record, error) bool
	stopped bool
	// loose is a conversation whose messages are records of their own.
	loose looseMessages
}

type looseMessages struct {
	list              []raw
	line, array, size int
}

func (f *fileReader) at(line int) string { return fmt.Sprintf("%s:%d", f.name, line) }

func (f *fileReader) emit(record Record) error {
	if f.stopped = f.stopped || !f.yield(record, nil); f.stopped {
		return errStopped
	}
	return nil
}

func (f *fileReader) readRecords(text io.Reader, linesBefore int) error {
	for record, err := range textfile.Records(text, f.name) {
		if fault, ok := errors.AsType[*textfile.Error](err); ok {
			err = f.emit(damaged(f.at(linesBefore+fault.Line), fault.Err))
		} else if err == nil {
			record.Line += linesBefore
			err = f.readRecord(record)
		}
		if err != nil {
			return errors.Join(f.flushLoose(), err)
		}
	}
	return f.flushLoose()
}

// lineFormats each read a record of their shape, and return nil for any other. The first that reads it counts.
var lineFormats = []func(r *Reader, ref string, line fields, value raw) []Record{
	(*Reader).readLangfuse,
	(*Reader).readLangSmith,
	(*Reader).readPairLine,
	(*Reader).readFlatPair,
	(*Reader).readListLine,
	(*Reader).readBatchLine,
}

// readRecord recognises one record by its shape.
func (f *fileReader) readRecord(record textfile.Record) error {
	value := raw(record.JSON)
	line, ref := value.Fields(), f.at(record.Line)
	var records []Record
	for i := 0; records == nil && i < len(lineFormats); i++ {
		records = lineFormats[i](f.Reader, ref, line, value)
	}
	if records == nil && isMessage(value) {
		return f.addLoose(record, value)
	}
	if err := f.flushLoose(); err != nil {
		return err
	}
	if records == nil && line.Has(itemKeys[0]...) {
		err := f.readDocument(bytes.NewReader(record.JSON), ref)
		if err == nil || errors.Is(err, errStopped) {
			return err
		}
		records = []Record{damaged(ref, err)}
	} else if records == nil {
		records = []Record{{Ref: ref, Err: Unrecognised}}
	}
	for _, record := range records {
		if err := f.emit(record); err != nil {
			return err
		}
	}
	return nil
}

func (f *fileReader) readDocument(source io.Reader, ref string) error {
	return walkItems(jsonval.NewDecoder(source), itemKeys, "", func(value jsontext.Value, isSpan bool) error {
		return f.emit(f.decodeItem(value, isSpan, jsonEncoding, ref))
	})
}

// addLoose collects the items of a top-level list of messages, or messages that stand one to a line.
func (f *fileReader) addLoose(record textfile.Record, message raw) error {
	if record.Array != f.loose.array {
		if err := f.flushLoose(); err != nil {
			return err
		}
	}
	if f.loose.size == 0 {
		f.loose.line, f.loose.array = record.Line, record.Array
	}
	if f.loose.size += len(record.JSON); f.loose.size <= textfile.MaxRecord {
		f.loose.list = append(f.loose.list, message)
	}
	return nil
}

func (f *fileReader) flushLoose() error {
	loose := f.loose
	f.loose = looseMessages{}
	switch {
	case loose.size == 0:
		return nil
	case loose.size > textfile.MaxRecord:
		return f.emit(damaged(f.at(loose.line), fmt.Errorf("the conversation is larger than the limit of %d MiB", textfile.MaxRecord>>20)))
	}
	return f.emit(f.readList(f.at(loose.line), nil, loose.list))
}
