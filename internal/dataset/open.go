package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/datasets"
	"toolmend/internal/text/textfile"
)

const bundledFolder = "suites"

var manifestNames = []string{"suite.yaml", "suite.yml"}

// Bundled lists the names of the suites that are built in.
func Bundled() []string {
	entries, _ := fs.ReadDir(datasets.FS, bundledFolder)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Open reads the settings of a suite: a file of cases, a folder, or the name
// of a bundled suite. An existing path wins over a name. It reaches no MCP
// server, and takes such a suite's tools as they were last listed.
func Open(ref string) (*Suite, error) { return openSuite(ref, false) }

// OpenNamed is like Open, but starts the suite's MCP server to list its tools.
// Since that may run a command, call it only for a suite that the user named.
func OpenNamed(ref string) (*Suite, error) { return openSuite(ref, true) }

func openSuite(ref string, mayStartServer bool) (*Suite, error) {
	info, err := os.Stat(ref)
	switch {
	case errors.Is(err, fs.ErrNotExist) && slices.Contains(Bundled(), ref):
		return OpenBundled(ref)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file, folder or bundled suite %q%s", ref, textfile.Suggest(ref, Bundled()))
	case err != nil:
		return nil, err
	case info.IsDir():
		return openFolder(ref, mayStartServer)
	case slices.Contains(manifestNames, filepath.Base(ref)):
		return openFolder(filepath.Dir(ref), mayStartServer)
	case !info.Mode().IsRegular():
		return openStream(ref)
	default:
		return openFile(ref, mayStartServer)
	}
}

// OpenBundled opens a built-in suite, whatever the current folder holds.
func OpenBundled(name string) (*Suite, error) {
	suite := &Suite{Name: name, Path: name, open: func(file string) (io.ReadCloser, error) {
		return datasets.FS.Open(path.Join(bundledFolder, filepath.ToSlash(file)))
	}}
	entries, err := fs.ReadDir(datasets.FS, path.Join(bundledFolder, name))
	if err != nil {
		return nil, err
	}
	// Loading sets Folder, but a bundled suite has none on disk.
	defer func() { suite.Folder = "" }()
	return suite.loadFolder(entries)
}

func openFolder(folder string, mayStartServer bool) (*Suite, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	suite := &Suite{Name: folderName(folder), Path: folder, open: textfile.Open, mayStartServer: mayStartServer}
	return suite.loadFolder(entries)
}

func (s *Suite) loadFolder(entries []fs.DirEntry) (*Suite, error) {
	s.files = caseFiles(s.Path, entries)
	if err := s.loadManifest(s.Path); err != nil {
		return nil, err
	}
	return s, nil
}

// openFile does not touch the file itself, which need not exist yet.
func openFile(file string, mayStartServer bool) (*Suite, error) {
	base, folder := filepath.Base(file), filepath.Dir(file)
	suite := &Suite{Name: strings.TrimSuffix(base, filepath.Ext(base)), Path: file, files: []string{file}, open: textfile.Open, mayStartServer: mayStartServer}
	if err := suite.loadManifest(folder); err != nil {
		return nil, err
	}
	if suite.Folder != "" {
		suite.Name = folderName(folder)
	}
	return suite, nil
}

// openStream reads a pipe into memory, since a suite is read more than once.
func openStream(file string) (*Suite, error) {
	data, err := textfile.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return &Suite{Name: filepath.Base(file), Path: file, files: []string{file}, pipeFormat: formatOfText(data), open: func(string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}, nil
}

func hasManifest(folder string) bool {
	return slices.ContainsFunc(manifestNames, func(name string) bool { return exists(filepath.Join(folder, name)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func folderName(folder string) string {
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	return filepath.Base(folder)
}

func caseFiles(folder string, entries []fs.DirEntry) []string {
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && isFolderCaseFile(name) {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}
