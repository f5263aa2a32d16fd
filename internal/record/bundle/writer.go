package bundle

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"

	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
)

// Writer writes a bundle: each case, followed by its trials.
type Writer struct {
	zip     *gzip.Writer
	buffer  bytes.Buffer
	tools   string
	written counts
}

// NewWriter starts the bundle of a run.
func NewWriter(w io.Writer, run record.Run) (*Writer, error) {
	out := &Writer{zip: gzip.NewWriter(w)}
	return out, out.write(header{format{formatName, Version}, run})
}

// WriteCase writes a case, after its tools if the last case had others.
func (w *Writer) WriteCase(c *dataset.Case) error {
	tools := "none"
	if c.Tools != nil {
		tools = c.Tools.Hash()
	}
	if tools != w.tools {
		w.tools = tools
		if err := w.write(line{Tools: json.RawMessage(jsonval.Encode(c.Tools))}); err != nil {
			return err
		}
	}
	w.written.Cases++
	return w.write(line{Case: &caseLine{Suite: c.Suite, Body: c.Body()}})
}

// WriteTrial writes a trial of the last case.
func (w *Writer) WriteTrial(trial record.Trial) error {
	w.written.Trials++
	if err := w.write(line{Trial: &trial}); err != nil {
		return fmt.Errorf("a trial of case %q: %w", trial.Case, err)
	}
	return nil
}

// Close ends the bundle, and leaves the underlying writer open.
func (w *Writer) Close() error {
	if err := w.write(line{End: &w.written}); err != nil {
		return err
	}
	return w.zip.Close()
}

// write refuses a line that is over the reader's limits, so that no unreadable bundle is made.
func (w *Writer) write(value any) error {
	w.buffer.Reset()
	encoder := json.NewEncoder(&w.buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if err := checkSize(w.buffer.Bytes()); err != nil {
		return err
	}
	_, err := w.zip.Write(w.buffer.Bytes())
	return err
}
