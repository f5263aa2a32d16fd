package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

const (
	fieldColumnPrefix = "arguments."
	// otherColumn stands for any column that is not read.
	otherColumn = "(other)"
)

var (
	requiredColumns = []string{"id", "prompt", "tool"}
	knownColumns    = append(slices.Clone(requiredColumns), "arguments", "tags", "note", "must_pass")
	argumentsLike   = regexp.MustCompile(`^(arg|param|expect)|\.\pL`)
)

// csvCase is the JSON of one row.
type csvCase struct {
	ID       string   `json:"id"`
	Prompt   string   `json:"prompt"`
	Tags     []string `json:"tags,omitempty"`
	Note     string   `json:"note,omitempty"`
	MustPass bool     `json:"must_pass,omitempty"`
	Expect   Expect   `json:"expect"`
}

// csvReader turns the rows of a table into cases.
type csvReader struct {
	tools *contract.Set
	// columns are in lower case, apart from a field's name.
	columns []string
	// decimalComma is set for a table with semicolons, whose language writes 1,5.
	decimalComma bool
}

func (s *Suite) csvRecords(r io.Reader, path string) iter.Seq2[textfile.Record, error] {
	return func(yield func(textfile.Record, error) bool) {
		table, err := textfile.ReadTable(r, path, requiredColumns...)
		if err != nil {
			yield(textfile.Record{}, err)
			return
		}
		reader := csvReader{tools: s.Tools, decimalComma: table.Separator == ';'}
		if err := reader.readHeader(table.Header.Cells); err != nil {
			yield(textfile.Record{}, &textfile.Error{File: path, Line: table.Header.Line, Err: err})
			return
		}
		for row, err := range table.Rows() {
			var c csvCase
			if err == nil {
				if c, err = reader.readRow(row.Cells); err != nil {
					err = &textfile.Error{File: path, Line: row.Line, Err: err}
				}
			}
			if !yield(textfile.Record{Line: row.Line, JSON: []byte(jsonval.Encode(c))}, err) {
				return
			}
		}
	}
}

func (r *csvReader) readHeader(cells []string) error {
	for _, cell := range cells {
		column := strings.ToLower(cell)
		if strings.HasPrefix(column, fieldColumnPrefix) {
			column = fieldColumnPrefix + strings.TrimSpace(cell[len(fieldColumnPrefix):])
		} else if column = strings.NewReplacer(" ", "_", "-", "_").Replace(column); column != "" && !slices.Contains(knownColumns, column) {
			if meant := r.suggestColumn(column); meant != "" {
				return fmt.Errorf("unknown column %.60q: did you mean %q?", cell, meant)
			}
			column = otherColumn
		}
		if column != "" && column != otherColumn && slices.Contains(r.columns, column) {
			return fmt.Errorf("the column %.60q appears twice", cell)
		}
		r.columns = append(r.columns, column)
	}
	for _, column := range requiredColumns {
		if !slices.Contains(r.columns, column) {
			return fmt.Errorf("the column %q is missing", column)
		}
	}
	if r.tools == nil {
		return errors.New("a CSV file has no tools of its own: list them in a suite.yaml beside it")
	}
	return nil
}

// suggestColumn returns the column that an unknown one is probably a typo of. It is
// empty for a column that is the user's own, such as "Owner".
func (r *csvReader) suggestColumn(column string) string {
	if nearest, ok := textfile.Nearest(column, knownColumns); ok {
		return nearest
	}
	for _, tool := range r.tools.Names() {
		if name := declaredName(r.tools.Lookup(tool).Schema(), column); r.tools.Lookup(tool).Schema().Property(name) != nil {
			return fieldColumnPrefix + name
		}
	}
	if argumentsLike.MatchString(column) {
		return fieldColumnPrefix + "NAME"
	}
	return ""
}

func (r *csvReader) readRow(cells []string) (c csvCase, err error) {
	named := map[string]string{}
	for i, cell := range cells {
		if cell == "" {
			continue
		} else if i >= len(r.columns) || r.columns[i] == "" {
			return c, fmt.Errorf("%.40q stands under no column's name: put a cell that holds the separator in quotes", cell)
		}
		named[r.columns[i]] = cell
	}
	c = csvCase{ID: named["id"], Prompt: named["prompt"], Note: named["note"]}
	for tag := range strings.FieldsFuncSeq(named["tags"], func(r rune) bool { return r == ',' || r == ';' }) {
		c.Tags = append(c.Tags, strings.TrimSpace(tag))
	}
	var known bool
	if c.MustPass, known = cellBooleans[strings.ToLower(cmp.Or(named["must_pass"], "false"))]; !known {
		return c, fmt.Errorf("must_pass: must be true or false, not %.40q", named["must_pass"])
	}
	c.Expect, err = r.expectation(named)
	return c, err
}

func (r *csvReader) expectation(named map[string]string) (Expect, error) {
	fieldColumns := slices.DeleteFunc(slices.Clone(r.columns), func(column string) bool { return !strings.HasPrefix(column, fieldColumnPrefix) })
	hasFields := slices.ContainsFunc(fieldColumns, func(column string) bool { return named[column] != "" })
	name, arguments := named["tool"], named["arguments"]
	switch kind := strings.ToLower(name); {
	case kind == "":
		return Expect{}, errors.New("tool: the cell is empty: write a tool's name, (ask) or (none)")
	case hasFields && arguments != "":
		return Expect{}, errors.New(`fill in either "arguments" or the columns of its fields, not both`)
	case kind != "(ask)" && kind != "(none)":
	case hasFields || arguments != "" && arguments != "{}":
		return Expect{}, fmt.Errorf("%s expects no call, so it has no arguments", kind)
	default:
		return Expect{Ask: Ask{Expected: kind == "(ask)"}, NoCall: kind == "(none)"}, nil
	}
	tool, err := findTool(r.tools, name)
	if err != nil {
		return Expect{}, textfile.At("/tool", err)
	}
	if arguments != "" {
		if _, err := jsonval.Decode(arguments); err != nil {
			return Expect{}, fmt.Errorf("arguments: %.60q is not JSON: %w", arguments, err)
		}
	} else if len(fieldColumns) > 0 {
		wanted := map[string]any{}
		for _, column := range fieldColumns {
			if err := r.setField(wanted, tool.Schema(), strings.TrimPrefix(column, fieldColumnPrefix), named[column]); err != nil {
				return Expect{}, fmt.Errorf("%.60s: %w", column, err)
			}
		}
		arguments = jsonval.Encode(wanted)
	}
	return Expect{Calls: []ExpectedCall{{Name: name, Arguments: json.RawMessage(arguments)}}}, nil
}

// setField puts a cell's value at a dotted path, whose names may be in any case.
func (r *csvReader) setField(object map[string]any, schema *contract.Node, path, cell string) (err error) {
	if cell == "" {
		return nil
	}
	if name := declaredName(schema, path); name != "" {
		if _, taken := object[name]; taken {
			return fmt.Errorf("another column gives %s too", name)
		}
		object[name], err = r.cellValue(cell, schema.Member(name))
		return err
	}
	first, rest, nested := strings.Cut(path, ".")
	name := declaredName(schema, first)
	if !nested || name == "" {
		return fmt.Errorf("this row's tool has no such field%s", textfile.Suggest(first, schema.Properties()))
	}
	if object[name] == nil {
		object[name] = map[string]any{}
	}
	inner, ok := object[name].(map[string]any)
	if !ok {
		return fmt.Errorf("another column gives %s too", name)
	}
	return r.setField(inner, schema.Member(name), rest, cell)
}

func declaredName(schema *contract.Node, name string) string {
	if schema.Property(name) != nil {
		return name
	}
	for _, declared := range schema.Properties() {
		if strings.EqualFold(declared, name) {
			return declared
		}
	}
	if len(schema.Properties()) == 0 && schema.Member(name) != nil {
		return name
	}
	return ""
}
