package dataset

import (
	"bytes"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// format is how a file of cases is written.
type format int

const (
	jsonFormat format = iota
	yamlFormat
	csvFormat
)

var formatsByExtension = map[string]format{".yaml": yamlFormat, ".yml": yamlFormat, ".csv": csvFormat, ".tsv": csvFormat}

func formatOf(path string) format { return formatsByExtension[strings.ToLower(filepath.Ext(path))] }

// formatOfText guesses the format from the content, for a pipe, which has no extension.
func formatOfText(text []byte) format {
	switch text = bytes.TrimSpace(text); {
	case len(text) == 0, text[0] == '{', text[0] == '[':
		return jsonFormat
	case text[0] == '-', text[0] == '#':
		return yamlFormat
	default:
		return csvFormat
	}
}

// isFolderCaseFile says which files of a folder hold its cases. Hidden files
// are what editors and archivers leave behind.
func isFolderCaseFile(name string) bool {
	if formatOf(name) != jsonFormat {
		return strings.HasPrefix(strings.ToLower(name), "cases")
	}
	return isJSONLinesFile(name)
}

func (s *Suite) formatOf(path string) format { return max(formatOf(path), s.pipeFormat) }

// records streams a file's cases, each as JSON.
func (s *Suite) records(path string) iter.Seq2[textfile.Record, error] {
	readers := map[format]func(io.Reader, string) iter.Seq2[textfile.Record, error]{
		jsonFormat: textfile.Records, yamlFormat: textfile.YAMLRecords, csvFormat: s.csvRecords,
	}
	return func(yield func(textfile.Record, error) bool) {
		file, err := s.open(path)
		if err != nil {
			yield(textfile.Record{}, err)
			return
		}
		defer file.Close()
		readers[s.formatOf(path)](file, path)(yield)
	}
}

// HoldsCases tells a file of cases from a file of tools, by its first record.
func HoldsCases(path string) bool {
	for record, err := range (&Suite{open: textfile.Open}).records(path) {
		if err == nil {
			return jsonval.Raw(record.JSON).Fields().Has("messages", "prompt", "expect")
		}
	}
	return formatOf(path) == csvFormat || isFolderCaseFile(filepath.Base(path))
}

// IsYAML reports whether a file of a suite is read as YAML.
func IsYAML(path string) bool { return formatOf(path) == yamlFormat }

func isJSONLinesFile(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".jsonl") && !strings.HasPrefix(name, ".")
}
