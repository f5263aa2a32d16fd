package logs

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"toolmend/internal/jsonval"
)

// OpenTelemetry's own types decode each span. Only the walk from an export
// request down to its spans is ours, since a request decoded whole takes
// several times its size in memory, and a file may be one request of any size.

// MaxSpanBytes is the size of the largest span that is read.
const MaxSpanBytes = 32 << 20

// maxValueDepth is how deep the messages of a span may nest.
const maxValueDepth = 256

var errSpanTooLarge = fmt.Errorf("a span is over the limit of %d MiB", MaxSpanBytes>>20)

// An encoding is one of OTLP's two.
type encoding struct {
	unmarshal func([]byte, proto.Message) error
	// id writes a trace's or a span's id in hex.
	id func([]byte) string
}

// jsonID undoes protojson's reading of a hex id as base64. An id that really was in base64 has its right length.
func jsonID(id []byte) string {
	if len(id) != 8 && len(id) != 16 {
		id, _ = hex.DecodeString(base64.RawStdEncoding.EncodeToString(id))
	}
	return hex.EncodeToString(id)
}

// decodeItem reads the bytes of one span or log record. The place names it if it is damaged.
func (r *Reader) decodeItem(data []byte, isSpan bool, from encoding, place string) Record {
	if isSpan {
		return r.decodeSpan(data, from, place)
	}
	var message logspb.LogRecord
	if err := from.unmarshal(data, &message); err != nil {
		return damaged(place, err)
	}
	s := span{
		traceID: from.id(message.GetTraceId()), spanID: from.id(message.GetSpanId()), name: message.GetEventName(),
		start: unixNanos(cmp.Or(message.GetTimeUnixNano(), message.GetObservedTimeUnixNano())), attributes: fields{},
	}
	if strings.Trim(s.spanID, "0") == "" {
		s.spanID = ""
	}
	addAttributes(s.attributes, message.GetAttributes())
	return r.readEvent(s, valueOf(message.GetBody()).Embedded())
}

func (r *Reader) decodeSpan(data []byte, from encoding, place string) Record {
	var message tracepb.Span
	if err := from.unmarshal(data, &message); err != nil {
		return damaged(place, err)
	}
	s := span{
		traceID: from.id(message.GetTraceId()), spanID: from.id(message.GetSpanId()),
		name: message.GetName(), start: unixNanos(message.GetStartTimeUnixNano()), attributes: fields{},
		lostAttributes: message.GetDroppedAttributesCount() > 0,
		failed:         message.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
		status:         jsonval.Quote(message.GetStatus().GetMessage()),
	}
	for _, event := range message.GetEvents() {
		addAttributes(s.attributes, event.GetAttributes())
	}
	addAttributes(s.attributes, message.GetAttributes())
	return r.readSpan(s)
}

func addAttributes(to fields, attributes []*commonpb.KeyValue) {
	for _, attribute := range attributes {
		to[attribute.GetKey()] = valueOf(attribute.GetValue())
	}
}

func unixNanos(nanos uint64) time.Time {
	if nanos == 0 || nanos > math.MaxInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos)).UTC()
}

// valueOf is the JSON that an attribute's value stands for.
func valueOf(value *commonpb.AnyValue) raw {
	var scalar any
	var keys []string
	var values []raw
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return jsonval.Quote(v.StringValue)
	case *commonpb.AnyValue_ArrayValue:
		for _, item := range v.ArrayValue.GetValues() {
			values = append(values, valueOf(item))
		}
		return jsonval.List(values...)
	case *commonpb.AnyValue_KvlistValue:
		for _, member := range v.KvlistValue.GetValues() {
			keys, values = append(keys, member.GetKey()), append(values, valueOf(member.GetValue()))
		}
		return objectOf(keys, values)
	case *commonpb.AnyValue_BoolValue:
		scalar = v.BoolValue
	case *commonpb.AnyValue_IntValue:
		scalar = v.IntValue
	case *commonpb.AnyValue_DoubleValue:
		scalar = v.DoubleValue
	}
	text, err := json.Marshal(scalar)
	if err != nil {
		return raw("null") // JSON has no NaN or infinity.
	}
	return text
}
