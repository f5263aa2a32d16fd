package web

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	logspb "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"toolmend/internal/production/inbox"
	"toolmend/internal/production/logs"
)

const (
	// maxBatch is the size of the largest batch of captures, once it is decompressed.
	maxBatch = 32 << 20
	// batchesAtOnce bounds the memory that batches take. Others wait their turn.
	batchesAtOnce = 4
	batchTime     = 2 * time.Minute
	protobufType  = "application/x-protobuf"
)

// limitConcurrency is route middleware that makes requests wait while atOnce others are being handled.
func limitConcurrency(atOnce int) echo.MiddlewareFunc {
	slots := make(chan struct{}, atOnce)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				return next(c)
			case <-c.Request().Context().Done():
				return c.Request().Context().Err()
			}
		}
	}
}

// ingest reads the whole body before it stores any, so that one which is too large or cut off leaves nothing.
func (s *site) ingest(c echo.Context, read func(io.Reader) iter.Seq2[logs.Record, error]) (inbox.Receipt, error) {
	body, err := decompressed(c)
	if err != nil {
		return inbox.Receipt{}, err
	}
	receipt, err := s.Inbox.Ingest(c.Request().Context(), read(bytes.NewReader(body)))
	switch {
	case errors.Is(err, inbox.ErrUnreadable):
		return receipt, badRequest("%v", err)
	case err != nil:
		s.Log.Error("captures could not be stored", "error", err)
		c.Response().Header().Set("Retry-After", "5")
		return receipt, echo.NewHTTPError(http.StatusServiceUnavailable, "the batch could not be stored; send it again")
	}
	return receipt, nil
}

func decompressed(c echo.Context) (data []byte, err error) {
	// A stalled sender must not block other batches. This fails only in tests, which have no connection.
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(batchTime))
	body := c.Request().Body
	switch encoding := strings.ToLower(c.Request().Header.Get(echo.HeaderContentEncoding)); encoding {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(body)
	default:
		return nil, echo.NewHTTPError(http.StatusUnsupportedMediaType, fmt.Sprintf("the encoding %.40q is not supported: use gzip or none", encoding))
	}
	if err == nil {
		data, err = io.ReadAll(http.MaxBytesReader(c.Response().Writer, body, maxBatch))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		return nil, badRequest("the body cannot be read: %v", err)
	}
	return data, err
}

const noSchemas = "there are no tool schemas to check the calls by: start the server with --tools FILE"

func (s *site) receiveCaptures(c echo.Context) error {
	receipt, err := s.ingest(c, func(body io.Reader) iter.Seq2[logs.Record, error] { return s.Inbox.Read(body, "body") })
	if err != nil {
		return err
	}
	status := http.StatusOK
	if receipt.Unchecked > 0 {
		receipt.Faults = append(receipt.Faults, noSchemas)
	}
	// A batch that was of no use is not acknowledged.
	if len(receipt.Faults) > 0 && (receipt.Read == 0 || receipt.Unchecked > 0 && receipt.Calls == 0) {
		status = http.StatusBadRequest
	}
	answer := struct {
		inbox.Receipt
		Error string `json:"error,omitempty"`
	}{Receipt: receipt}
	if status != http.StatusOK {
		answer.Error = receipt.Faults[0]
	}
	return c.JSON(status, answer)
}

const noContent = "model calls came without their messages: set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, " +
	"and export logs as well as traces to this server"

// traceAnswer and logAnswer build the response to an export, in which a message means a partial success.
func traceAnswer(rejected int64, message string) proto.Message {
	answer := &tracepb.ExportTraceServiceResponse{}
	if message != "" {
		answer.PartialSuccess = &tracepb.ExportTracePartialSuccess{RejectedSpans: rejected, ErrorMessage: message}
	}
	return answer
}

func logAnswer(rejected int64, message string) proto.Message {
	answer := &logspb.ExportLogsServiceResponse{}
	if message != "" {
		answer.PartialSuccess = &logspb.ExportLogsPartialSuccess{RejectedLogRecords: rejected, ErrorMessage: message}
	}
	return answer
}

// receiveOTLP is OTLP/HTTP. It answers in the encoding of the request.
func (s *site) receiveOTLP(answer func(rejected int64, message string) proto.Message) echo.HandlerFunc {
	var warnOfNoContent sync.Once
	return func(c echo.Context) error {
		mediaType, _, _ := mime.ParseMediaType(c.Request().Header.Get(echo.HeaderContentType))
		read := s.Inbox.ReadOTLPJSON
		switch mediaType {
		case echo.MIMEApplicationJSON:
		case protobufType:
			read = func(body io.Reader) iter.Seq2[logs.Record, error] { return s.Inbox.ReadProtobuf(body, "body") }
		default:
			return echo.NewHTTPError(http.StatusUnsupportedMediaType, "Content-Type must be "+protobufType+" or "+echo.MIMEApplicationJSON)
		}
		receipt, err := s.ingest(c, read)
		if err != nil {
			status, message := statusAndMessage(err)
			return otlpAnswer(c, mediaType, status, &statuspb.Status{Message: strings.ToValidUTF8(message, "?")})
		}
		// Most exporters keep a partial success to themselves, so it is logged too.
		var message string
		rejected := receipt.Unchecked + receipt.Skipped[logs.Damaged] + receipt.Skipped[logs.BadSchemas]
		if rejected+receipt.PartlyRead > 0 {
			message = strings.ToValidUTF8(append(receipt.Faults, noSchemas)[0], "?")
			s.Log.Warn("model calls could not be checked", "count", rejected+receipt.PartlyRead, "first", message)
		} else if receipt.Skipped[logs.NoContent] > 0 && receipt.Read == 0 {
			message = noContent
			warnOfNoContent.Do(func() { s.Log.Warn(noContent) })
		}
		return otlpAnswer(c, mediaType, http.StatusOK, answer(int64(rejected), message))
	}
}

func otlpAnswer(c echo.Context, mediaType string, status int, answer proto.Message) error {
	marshal := protojson.Marshal
	if mediaType == protobufType {
		marshal = proto.Marshal
	}
	body, err := marshal(answer)
	if err != nil {
		return err
	}
	return c.Blob(status, mediaType, body)
}
