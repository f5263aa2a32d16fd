package dataset

import (
	"errors"
	"fmt"
	"io"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// opener opens a file as UTF-8, on disk or among the bundled ones.
type opener func(path string) (io.ReadCloser, error)

// LoadTools reads and compiles a file of tools in JSON, JSON Lines or YAML, in
// any form that contract.ParseTools accepts.
func LoadTools(path string) (*contract.Set, error) {
	specs, err := readTools(textfile.Open, path)
	if err != nil {
		return nil, err
	}
	tools, err := contract.Compile(specs)
	if err != nil {
		return nil, &textfile.Error{File: path, Err: err}
	}
	return tools, nil
}

func readYAML(open opener, path string) (*textfile.Document, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.ReadYAML(file, path)
}

func readTools(open opener, path string) ([]contract.Spec, error) {
	specs, err := readToolRecords(open, path)
	if err == nil && len(specs) == 0 {
		err = &textfile.Error{File: path, Err: errors.New("the file holds no tools with a schema")}
	}
	return specs, err
}

func readToolRecords(open opener, path string) ([]contract.Spec, error) {
	if IsYAML(path) {
		document, err := readYAML(open, path)
		if err != nil {
			return nil, err
		}
		specs, err := parseToolList(document.JSON)
		return specs, document.Locate(err)
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var specs []contract.Spec
	// unfinished is set while the last record is a page that another must follow.
	var unfinished error
	for record, err := range textfile.Records(file, path) {
		if err != nil {
			return nil, err
		}
		some, err := contract.ParseTools(record.JSON)
		if unfinished = nil; errors.Is(err, contract.ErrMorePages) {
			unfinished = &textfile.Error{File: path, Line: record.Line, Err: err}
		} else if err != nil {
			return nil, &textfile.Error{File: path, Line: record.Line, Err: err}
		}
		specs = append(specs, some...)
	}
	return specs, unfinished
}

// parseToolList is contract.ParseTools, with errors that say which item is at fault.
func parseToolList(data []byte) ([]contract.Spec, error) {
	specs, err := contract.ParseTools(data)
	if err != nil {
		for i, item := range jsonval.Raw(data).Items() {
			if _, err := contract.ParseTools(item); err != nil {
				return nil, textfile.At(fmt.Sprint("/", i), err)
			}
		}
	}
	return specs, err
}
