package textfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// Row is a row of a table that is not empty. Its cells have no space around them.
type Row struct {
	Line  int
	Cells []string
}

// Table is a CSV file as a spreadsheet saves it.
type Table struct {
	Header Row
	// Separator is a comma, a semicolon or a tab.
	Separator rune
	name      string
	reader    *csv.Reader
}

// ReadTable finds the header of a table, which is the first row that has one of
// the given columns, in any case. The text must have been through Decode.
func ReadTable(r io.Reader, name string, columns ...string) (*Table, error) {
	const rowsAboveHeader = 20
	data, err := ReadAll(r, name, MaxFile)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if offset, err := checkEncoding(data); err != nil {
		return nil, &Error{name, 1 + countLines(data[:offset]), err}
	}
	for _, separator := range ",;\t" {
		table := &Table{Separator: separator, name: name, reader: csv.NewReader(bytes.NewReader(data))}
		table.reader.Comma, table.reader.FieldsPerRecord, table.reader.TrimLeadingSpace = separator, -1, separator != '\t'
		above := 0
		for row := range table.Rows() {
			if len(row.Cells) > 1 && slices.ContainsFunc(row.Cells, func(cell string) bool { return slices.Contains(columns, strings.ToLower(cell)) }) {
				table.Header = row
				return table, nil
			}
			if above++; above > rowsAboveHeader {
				break
			}
		}
	}
	return nil, &Error{name, 1, fmt.Errorf("there is no header: the first row must name the columns, such as %s", strings.Join(columns, ","))}
}

// Rows streams the rows below the header. A damaged one yields an *Error.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for more := true; more; {
			cells, err := t.reader.Read()
			if fault, ok := errors.AsType[*csv.ParseError](err); ok {
				const advice = `invalid CSV: %w (put the whole cell in quotes, and double each " inside it)`
				more = yield(Row{}, &Error{t.name, fault.StartLine, fmt.Errorf(advice, fault.Err)})
				continue
			} else if err != nil {
				return
			}
			for i, cell := range cells {
				cells[i] = strings.TrimSpace(cell)
			}
			if strings.Join(cells, "") != "" {
				line, _ := t.reader.FieldPos(0)
				more = yield(Row{line, cells}, nil)
			}
		}
	}
}
