package dataset

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/text/textfile"
)

// Manifest is the path of the suite's suite.yaml, or empty if it has none.
func (s *Suite) Manifest() string {
	if len(s.settingsFiles) == 0 {
		return ""
	}
	return s.settingsFiles[0]
}

// CaseFiles lists the paths of the files that hold the suite's cases.
func (s *Suite) CaseFiles() []string { return slices.Clone(s.files) }

// Files lists every file that the suite is read from. A bundled suite has none.
func (s *Suite) Files() []string {
	return slices.DeleteFunc(slices.Concat(s.files, s.settingsFiles), func(file string) bool { return !exists(file) })
}

// IsAt reports whether a path leads to the suite: to what was opened, or to the folder of its suite.yaml.
func (s *Suite) IsAt(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc([]string{s.Path, s.Folder}, func(own string) bool {
		ownInfo, err := os.Stat(own)
		return err == nil && os.SameFile(info, ownInfo)
	})
}

// Texts reads every file of the suite, by its path.
func (s *Suite) Texts() (map[string]string, error) {
	texts := map[string]string{}
	for _, path := range slices.Concat(s.settingsFiles, s.files) {
		file, err := s.open(path)
		if err != nil {
			return nil, err
		}
		data, err := textfile.ReadAll(file, path, textfile.MaxFile)
		if file.Close(); err != nil {
			return nil, err
		}
		texts[path] = string(data)
	}
	return texts, nil
}

// Edited is the suite as it would be if its files held these texts.
func (s *Suite) Edited(texts map[string]string) (*Suite, error) {
	edited := &Suite{Name: s.Name, Path: s.Path, files: slices.Clone(s.files), pipeFormat: s.pipeFormat}
	edited.open = func(path string) (io.ReadCloser, error) {
		if text, ok := texts[path]; ok {
			return io.NopCloser(strings.NewReader(text)), nil
		}
		return s.open(path)
	}
	if s.Manifest() == "" {
		return edited, nil
	}
	return edited, edited.loadManifest(filepath.Dir(s.Manifest()))
}
