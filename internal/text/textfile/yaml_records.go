package textfile

import (
	"errors"
	"io"
	"iter"

	"go.yaml.in/yaml/v4"
)

// YAMLRecords is Records for a YAML file that is a list. Each record's JSON
// breaks its lines where the YAML does, so Record.Locate finds a value's line.
func YAMLRecords(r io.Reader, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		document, err := ReadYAML(r, name)
		if err == nil && !document.root.IsZero() && document.root.Kind != yaml.SequenceNode {
			err = &Error{name, document.root.Line, errors.New(`the file must be a list: start each item with "- "`)}
		}
		if err != nil {
			yield(Record{}, err)
			return
		}
		for _, item := range document.root.Content {
			writer := jsonWriter{name: name, line: item.Line}
			err := writer.write(item, 1)
			if !yield(Record{Line: item.Line, JSON: writer.out}, err) {
				return
			}
		}
	}
}

// reachLine adds line breaks up to a node's line, if the writer follows lines.
func (w *jsonWriter) reachLine(node *yaml.Node) {
	for ; w.line > 0 && w.line < node.Line; w.line++ {
		w.out = append(w.out, '\n')
	}
}
