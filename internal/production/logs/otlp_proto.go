package logs

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

var protobufEncoding = encoding{proto.UnmarshalOptions{RecursionLimit: maxValueDepth}.Unmarshal, hex.EncodeToString}

// itemPath holds the field numbers that lead from an export request to its
// spans: resource_spans, scope_spans, spans. Those of log records are the same.
var itemPath = []protowire.Number{1, 2, 2}

const traceIDTag = 0x0a

var errNotProtobuf = errors.New("not OTLP in protobuf")

// ReadProtobuf reads OTLP in protobuf, one span or log record at a time. Requests may
// follow one another, bare or each after its length, as the Collector's file
// exporter writes them. Nothing after damage to the framing can be found, so
// that ends the sequence with an error.
func (r *Reader) ReadProtobuf(source io.Reader, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		p := protoReader{fileReader: fileReader{Reader: r, name: name, yield: yield}, in: bufio.NewReader(source)}
		if err := p.requests(); err != nil && !errors.Is(err, errStopped) {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			yield(Record{}, fmt.Errorf("%s, byte %d: %w", name, p.offset, err))
		}
	}
}

type protoReader struct {
	fileReader
	in     *bufio.Reader
	offset int64
}

// ReadByte implements io.ByteReader.
func (p *protoReader) ReadByte() (byte, error) {
	p.offset++
	return p.in.ReadByte()
}

func (p *protoReader) skip(n int64) error {
	skipped, err := io.CopyN(io.Discard, p.in, n)
	p.offset += skipped
	return err
}

func (p *protoReader) requests() error {
	for {
		next, err := p.in.Peek(1)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case next[0] < 8:
			// No tag is below 8, and the length of a request under 128 MiB starts so.
			err = p.skip(4)
		default:
			err = p.field(itemPath, math.MaxInt64)
		}
		if err != nil {
			return err
		}
	}
}

// field reads one field of a message that ends at an offset, and goes into it if it is on the path.
func (p *protoReader) field(path []protowire.Number, end int64) error {
	tag, err := binary.ReadUvarint(p)
	if err != nil {
		return err
	}
	value, err := binary.ReadUvarint(p)
	number, kind := protowire.DecodeTag(tag)
	length := int64(value)
	switch {
	case err != nil || kind == protowire.VarintType:
		return err
	case kind != protowire.BytesType || length < 0 || length > end-p.offset:
		return errNotProtobuf
	case number != path[0]:
		return p.skip(length)
	case len(path) == 1:
		return p.item(length)
	}
	for end = p.offset + length; p.offset < end && err == nil; {
		err = p.field(path[1:], end)
	}
	return err
}

func (p *protoReader) item(length int64) error {
	place := fmt.Sprintf("%s, byte %d", p.name, p.offset)
	if length > MaxSpanBytes {
		return errors.Join(p.skip(length), p.emit(damaged(place, errSpanTooLarge)))
	}
	data := make([]byte, length)
	n, err := io.ReadFull(p.in, data)
	if p.offset += int64(n); err != nil {
		return err
	}
	// A span starts with its trace id, and no field of a log record has that tag.
	return p.emit(p.decodeItem(data, length > 0 && data[0] == traceIDTag, protobufEncoding, place))
}
