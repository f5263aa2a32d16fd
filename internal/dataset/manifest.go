package dataset

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"toolmend/internal/contract/mcp"
	"toolmend/internal/text/textfile"
)

// manifest is a suite.yaml.
type manifest struct {
	// Description is for whoever reads the file.
	Description string          `json:"description"`
	System      string          `json:"system"`
	Now         string          `json:"now"`
	TimeZone    string          `json:"time_zone"`
	Tools       json.RawMessage `json:"tools"`
	ToolsFile   string          `json:"tools_file"`
	Fixtures    []Fixture       `json:"fixtures"`
	MCP         *mcp.Config     `json:"mcp"`
	// Descriptions, by TOOL or TOOL.FIELD, and ToolSettings are laid over the tools.
	Descriptions map[string]string          `json:"descriptions"`
	ToolSettings map[string]json.RawMessage `json:"tool_settings"`
}

// loadManifest applies the folder's suite.yaml, if it has one.
func (s *Suite) loadManifest(folder string) error {
	for _, name := range manifestNames {
		path := filepath.Join(folder, name)
		document, err := readYAML(s.open, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		var settings manifest
		if err := document.Decode(&settings); err != nil {
			return err
		}
		s.Folder, s.settingsFiles = folder, []string{path}
		return document.Locate(s.apply(settings))
	}
	return nil
}

func (s *Suite) apply(settings manifest) error {
	s.TimeZone, s.Fixtures, s.systemTemplate = settings.TimeZone, settings.Fixtures, settings.System
	zone, err := loadZone(settings.TimeZone)
	if err != nil {
		return textfile.At("/time_zone", err)
	}
	switch {
	case settings.Now != "":
		if s.Now, err = parseClock(settings.Now, zone); err != nil {
			return textfile.At("/now", err)
		}
	case strings.Contains(s.systemTemplate, nowPlaceholder):
		return errorAt("/system", `%s needs the suite to set "now"`, nowPlaceholder)
	case strings.Contains(s.systemTemplate, zonePlaceholder) && zone == nil:
		return errorAt("/system", `%s needs the suite to set "time_zone"`, zonePlaceholder)
	}
	s.System = systemPrompt(s.systemTemplate, s.Now, zone)
	if err := s.applyTools(settings); err != nil {
		return err
	}
	return checkFixtures(s.Fixtures, s.Tools)
}
