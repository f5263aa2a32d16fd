package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"toolmend/internal/jsonval"
)

// event is one chunk of a stream: its JSON, and the bytes that carry it.
type event struct{ data, frame []byte }

func jsonLines(body io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		decoder := jsonval.NewDecoder(body)
		for {
			value, err := decoder.ReadValue()
			frame := ollama.frame(value)
			if errors.Is(err, io.EOF) || !yield(event{frame[:len(value)], frame}, err) || err != nil {
				return
			}
		}
	}
}

func serverSentEvents(body io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		reader := bufio.NewReader(body)
		var next event
		for {
			line, err := reader.ReadBytes('\n')
			if err != nil && !errors.Is(err, io.EOF) {
				yield(event{}, err)
				return
			}
			next.frame = append(next.frame, line...)
			line = bytes.TrimSpace(line)
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				next.data = append(next.data, bytes.TrimSpace(data)...)
			}
			if len(line) > 0 && err == nil {
				continue
			}
			if len(next.frame) > 0 && !yield(next, nil) || err != nil {
				return
			}
			next = event{}
		}
	}
}
