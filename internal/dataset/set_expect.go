package dataset

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// SetExpect replaces the expectation of a case in a JSON Lines file below
// folder. Every other byte stays, and the file changes whole or not at all.
func SetExpect(folder, name, id string, expect Expect) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.Join(folder, name)
	file, err := lock(path, func() (os.FileInfo, error) { return root.Stat(name) })
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	for record, err := range textfile.Records(textfile.Decode(bytes.NewReader(data)), path) {
		fields := jsonval.Raw(record.JSON).Fields()
		start := -1
		if err == nil && fields["id"].Verbatim() == id && fields.Has("expect") {
			start = bytes.Index(data, record.JSON)
		}
		if start < 0 {
			continue
		}
		start += offsetOfExpect(record.JSON)
		edited, err := textfile.Replace(path)
		if err != nil {
			return err
		}
		defer edited.Discard()
		if _, err := edited.Write(slices.Concat(data[:start], []byte(jsonval.Encode(expect)), data[start+len(fields["expect"]):])); err != nil {
			return err
		}
		return commit(edited, file)
	}
	return fmt.Errorf("case %.80q is not in %s as JSON in UTF-8, so change it in that file", id, path)
}

// offsetOfExpect says where the value of a record's "expect" starts.
func offsetOfExpect(record []byte) int {
	value := jsonval.Raw(record).Get("expect")
	// The value shares the record's bytes.
	for at := range record {
		if &record[at] == &value[0] {
			return at
		}
	}
	return 0
}
