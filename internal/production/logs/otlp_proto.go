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
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// MaxSpanBytes is the size of the largest span that is read.
const MaxSpanBytes = 32 << 20

// maxValueDepth is how deep an attribute's value may nest.
const maxValueDepth = 256

var errSpanTooLarge = fmt.Errorf("a span is over the limit of %d MiB", MaxSpanBytes>>20)

// spanPath holds the field numbers that lead from an export request to its
// spans: resource_spans, scope_spans, spans.
var spanPath = []protowire.Number{1, 2, 2}

// ReadProtobuf reads OTLP traces in protobuf, one span at a time. Requests may
// follow one another, bare or each after its length, as the Collector's file
// exporter writes them. Nothing after damage to the framing can be found, so
// that ends the sequence with an error.
func (r *Reader) ReadProtobuf(source io.Reader, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		stream := protoStream{in: bufio.NewReader(source)}
		stream.visit = func(s span, err error) bool {
			if err != nil {
				return yield(damaged(fmt.Sprintf("%s, before byte %d", name, stream.offset), err), nil)
			}
			return yield(r.readSpan(s), nil)
		}
		err := stream.message(spanPath, math.MaxInt64)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, fmt.Errorf("%s, byte %d: %w", name, stream.offset, err))
		}
	}
}

// errStopped unwinds a walk whose consumer wants no more.
var errStopped = errors.New("stopped")

var errNotProtobuf = errors.New("not OTLP traces in protobuf")

type protoStream struct {
	in     *bufio.Reader
	offset int64
	visit  func(span, error) bool
}

// ReadByte implements io.ByteReader.
func (p *protoStream) ReadByte() (byte, error) {
	p.offset++
	return p.in.ReadByte()
}

func (p *protoStream) skip(n int64) error {
	skipped, err := io.CopyN(io.Discard, p.in, n)
	p.offset += skipped
	return err
}

// message walks the fields up to the offset end, and goes into those on the path.
func (p *protoStream) message(path []protowire.Number, end int64) error {
	for p.offset < end {
		if len(path) == len(spanPath) {
			next, err := p.in.Peek(1)
			if errors.Is(err, io.EOF) {
				return nil
			}
			// No tag is below 8, and the length of a request under 128 MiB starts so.
			if err == nil && next[0] < 8 {
				if err := p.skip(4); err != nil {
					return err
				}
				continue
			}
		}
		if err := p.field(path, end); err != nil {
			return err
		}
	}
	if p.offset > end {
		return errNotProtobuf
	}
	return nil
}

func (p *protoStream) field(path []protowire.Number, end int64) error {
	tag, err := binary.ReadUvarint(p)
	if err != nil {
		return err
	}
	number, kind := protowire.DecodeTag(tag)
	switch kind {
	case protowire.Fixed32Type:
		return p.skip(4)
	case protowire.Fixed64Type:
		return p.skip(8)
	case protowire.VarintType, protowire.BytesType:
	default:
		return errNotProtobuf
	}
	value, err := binary.ReadUvarint(p)
	if err != nil || kind == protowire.VarintType {
		return err
	}
	length := int64(value)
	switch {
	case length < 0 || length > end-p.offset:
		return errNotProtobuf
	case number != path[0]:
		return p.skip(length)
	case len(path) > 1:
		return p.message(path[1:], p.offset+length)
	}
	return p.span(length)
}

func (p *protoStream) span(length int64) error {
	var message tracepb.Span
	damage := errSpanTooLarge
	if length > MaxSpanBytes {
		if err := p.skip(length); err != nil {
			return err
		}
	} else {
		data := make([]byte, length)
		n, err := io.ReadFull(p.in, data)
		if p.offset += int64(n); err != nil {
			return err
		}
		damage = proto.UnmarshalOptions{RecursionLimit: maxValueDepth}.Unmarshal(data, &message)
	}
	if !p.visit(spanFromProto(&message), damage) {
		return errStopped
	}
	return nil
}

func spanFromProto(message *tracepb.Span) span {
	s := span{
		traceID: hex.EncodeToString(message.GetTraceId()), spanID: hex.EncodeToString(message.GetSpanId()),
		name: message.GetName(), start: unixNanos(message.GetStartTimeUnixNano()), attributes: fields{},
		lostAttributes: message.GetDroppedAttributesCount() > 0,
		failed:         message.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
	}
	add := func(attributes []*commonpb.KeyValue) {
		for _, attribute := range attributes {
			if text, ok := attribute.GetValue().GetValue().(*commonpb.AnyValue_StringValue); ok {
				s.attributes[attribute.GetKey()] = stringValue(text.StringValue)
			} else {
				s.attributes[attribute.GetKey()] = gjson.ParseBytes(appendProtoValue(nil, attribute.GetValue()))
			}
		}
	}
	for _, event := range message.GetEvents() {
		add(event.GetAttributes())
	}
	add(message.GetAttributes())
	return s
}

func unixNanos(nanos uint64) time.Time {
	if nanos == 0 || nanos > math.MaxInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos)).UTC()
}

// appendProtoValue writes an attribute's value as the JSON that it stands for.
func appendProtoValue(out []byte, value *commonpb.AnyValue) []byte {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return gjson.AppendJSONString(out, v.StringValue)
	case *commonpb.AnyValue_BoolValue:
		return strconv.AppendBool(out, v.BoolValue)
	case *commonpb.AnyValue_IntValue:
		return strconv.AppendInt(out, v.IntValue, 10)
	case *commonpb.AnyValue_DoubleValue:
		if !math.IsNaN(v.DoubleValue) && !math.IsInf(v.DoubleValue, 0) {
			return strconv.AppendFloat(out, v.DoubleValue, 'f', -1, 64)
		}
	case *commonpb.AnyValue_ArrayValue:
		return appendList(out, "[]", v.ArrayValue.GetValues(), appendProtoValue)
	case *commonpb.AnyValue_KvlistValue:
		return appendList(out, "{}", v.KvlistValue.GetValues(), func(out []byte, member *commonpb.KeyValue) []byte {
			return appendProtoValue(append(gjson.AppendJSONString(out, member.GetKey()), ':'), member.GetValue())
		})
	}
	return append(out, "null"...)
}

func appendList[T any](out []byte, brackets string, items []T, appendItem func([]byte, T) []byte) []byte {
	out = append(out, brackets[0])
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendItem(out, item)
	}
	return append(out, brackets[1])
}
