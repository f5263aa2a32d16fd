package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"toolmend/internal/backend/wire"
)

// attempt is the upstream's answer to one request.
type attempt struct {
	// status is 0 if there was no response.
	status   int
	header   http.Header
	streamed bool
	output   wire.Output
	// body is the whole response or, of a stream, the last chunk with a message.
	body []byte
	// costs is the part of the response that holds the counts, if one does.
	costs, costsFrame []byte
	elapsed           time.Duration
	err               error
}

var errTooLarge = fmt.Errorf("the reply is over %d MiB", wire.MaxReplyBytes>>20)

// send makes one request. The first one's stream goes on to the client as it is read.
func (s *step) send(ctx context.Context, body []byte, first bool) *attempt {
	a, start := new(attempt), time.Now()
	response, err := s.upstream.post(ctx, s.client, body)
	if err != nil {
		a.err = err
		return a
	}
	defer response.Body.Close()
	a.status, a.header = response.StatusCode, response.Header
	a.streamed = first && s.out.streams && a.status == http.StatusOK &&
		(s.dialect == ollama || strings.HasPrefix(a.header.Get("Content-Type"), openAI.streamType))
	if first && a.status == http.StatusOK {
		s.out.header, s.out.streams = a.header, a.streamed
	}
	limited := &io.LimitedReader{R: response.Body, N: wire.MaxReplyBytes}
	if a.streamed {
		a.err = s.readStream(a, limited)
	} else {
		a.err = s.readWhole(a, limited)
	}
	switch {
	case limited.N == 0:
		a.status, a.err = 0, errTooLarge
	case a.err != nil:
	case a.output.Error != "":
		a.err = errors.New(a.output.Error)
	case !a.output.Seen:
		a.err = errors.New("the reply holds no message")
	case !a.output.Done && !s.isOllama:
		a.err = errors.New("the reply broke off")
	}
	a.elapsed = time.Since(start)
	return a
}

func (s *step) readWhole(a *attempt, body io.Reader) (err error) {
	if a.body, err = io.ReadAll(body); err != nil {
		a.status = 0
		return err
	}
	if a.status != http.StatusOK {
		a.output.Error, a.output.ErrorBody = wire.ErrorMessage(a.body), a.body
		return fmt.Errorf("status %d", a.status)
	}
	if _, err := s.dialect.add(&a.output, a.body); err != nil {
		return err
	}
	a.output.Done = a.output.Done || !s.isOllama
	if s.addsLogprobs {
		a.body = remove(a.body, s.dialect.logprobs)
	}
	a.costs = a.body
	return nil
}

func (s *step) readStream(a *attempt, body io.Reader) error {
	events := serverSentEvents(body)
	if s.dialect == ollama {
		events = jsonLines(body)
	}
	for event, err := range events {
		switch {
		case err != nil:
			return err
		case len(event.data) == 0:
			s.out.write(event.frame) // A comment keeps the connection alive.
			continue
		case string(event.data) == "[DONE]":
			a.output.Done = true
			s.out.hold(event.frame)
			continue
		}
		delta, err := s.dialect.add(&a.output, event.data)
		if err != nil {
			return err
		}
		if a.output.Error != "" {
			a.body = event.data
			return nil
		}
		if s.addsLogprobs && bytes.Contains(event.data, []byte(`"logprobs"`)) {
			event.data = remove(event.data, s.dialect.logprobs)
			event.frame = s.dialect.frame(event.data)
			if s.dialect == ollama && delta == (wire.Delta{}) && !a.output.Done {
				continue // The chunk held nothing but log probabilities.
			}
		}
		if s.dialect == ollama || delta != (wire.Delta{}) || get(event.data, "choices.0").Exists() {
			a.body = event.data
		}
		if s.dialect == ollama || bytes.Contains(event.data, []byte(`"usage"`)) && get(event.data, s.dialect.counts[0]).Exists() {
			a.costs, a.costsFrame = event.data, event.frame
		}
		s.out.offer(event.frame, delta, a.output.Done)
	}
	return nil
}
