// Package sheet writes CSV in which text stays text when a spreadsheet opens it.
package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

// Text puts an apostrophe before text that a spreadsheet would run as a
// formula, even after blanks or in the full-width forms that some convert.
func Text(text string) string {
	for _, r := range text {
		if strings.ContainsRune("=+-@\t\r\n＝＋－＠", r) {
			return "'" + text
		}
		if !unicode.IsSpace(r) && unicode.IsGraphic(r) {
			break
		}
	}
	return text
}

// Writer writes rows.
type Writer struct{ csv *csv.Writer }

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) Writer { return Writer{csv.NewWriter(w)} }

// Row writes one row. Numbers stay numbers, negative ones too, nil is an empty
// cell, and all else goes through Text. Flush reports any error.
func (w Writer) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch value := reflect.ValueOf(cell); {
		case cell == nil:
		case value.CanInt():
			row[i] = strconv.FormatInt(value.Int(), 10)
		case value.CanFloat():
			row[i] = strconv.FormatFloat(value.Float(), 'f', -1, 64)
		default:
			row[i] = Text(fmt.Sprint(cell))
		}
	}
	_ = w.csv.Write(row) // The csv.Writer keeps the error for Flush.
}

// Flush writes what is buffered, and returns the first error of any write.
func (w Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
