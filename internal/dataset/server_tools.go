package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/jsonval"
)

// ListingFile holds an MCP server's tools as they were last listed, for whatever
// must not start the server, such as the dashboard.
const ListingFile = "mcp-tools.json"

// serverTools gives the tools of the suite's MCP server, if it has one.
func (s *Suite) serverTools(config *mcp.Config) ([]contract.Spec, error) {
	if config == nil {
		return nil, nil
	}
	if err := config.Check(); err != nil {
		return nil, err
	}
	s.MCP = new(config.In(s.Folder))
	path := filepath.Join(s.Folder, ListingFile)
	s.settingsFiles = append(s.settingsFiles, path)
	last, err := readTools(s.open, path)
	switch {
	case !s.mayStartServer && errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the server's tools have not been listed yet: run `eval lint %s` once", s.Folder)
	case !s.mayStartServer:
		return last, err
	}
	listing, err := mcp.List(context.Background(), *s.MCP)
	if err != nil {
		return nil, err
	}
	specs, err := contract.ParseTools(listing)
	if err != nil {
		return nil, err
	}
	if jsonval.Encode(specs) != jsonval.Encode(last) {
		if last != nil {
			s.Warnings = append(s.Warnings, "the MCP server's tools have changed since they were last listed: "+changedTools(last, specs))
		}
		if err := saveListing(path, listing); err != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the dashboard will not see the MCP server's current tools: %v", err))
		}
	}
	return specs, nil
}

func saveListing(path string, listing []byte) error {
	if !exists(path) {
		// A replacement keeps a file's mode, but would make a new one private.
		return os.WriteFile(path, listing, 0o666)
	}
	return atomic.WriteFile(path, bytes.NewReader(listing))
}

func changedTools(before, after []contract.Spec) string {
	copies := map[string]int{}
	for _, spec := range slices.Concat(before, after) {
		copies[jsonval.Encode(spec)]++
	}
	var names []string
	for _, spec := range slices.Concat(after, before) {
		if copies[jsonval.Encode(spec)] == 1 && !slices.Contains(names, spec.Name) {
			names = append(names, spec.Name)
		}
	}
	if names == nil {
		return "their order"
	}
	return strings.Join(names, ", ")
}
