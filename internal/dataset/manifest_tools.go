package dataset

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// applyTools compiles the tools of the MCP server, the tools file and suite.yaml, in that order.
func (s *Suite) applyTools(settings manifest) error {
	specs, err := s.serverTools(settings.MCP)
	if err != nil {
		return errorAt("/mcp", "%v", err)
	}
	if path := filepath.FromSlash(settings.ToolsFile); path != "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.Folder, path)
		}
		filed, err := readTools(s.open, path)
		if err != nil {
			return errorAt("/tools_file", "%v", err)
		}
		specs = append(specs, filed...)
		s.files = slices.DeleteFunc(s.files, func(file string) bool { return file == path })
		s.settingsFiles = append(s.settingsFiles, path)
	}
	if isSet(settings.Tools) {
		listed, err := parseToolList(settings.Tools)
		if err != nil {
			return textfile.At("/tools", err)
		}
		specs = append(specs, listed...)
	}
	if err := s.overlayTools(specs, settings); err != nil || len(specs) == 0 {
		return err
	}
	if s.Tools, err = contract.Compile(specs); err != nil {
		return locateToolError(specs, settings, err)
	}
	return nil
}

// overlayTools applies the suite's descriptions and tool settings. With an MCP
// server, a description of a missing tool or field is only a warning.
func (s *Suite) overlayTools(specs []contract.Spec, settings manifest) error {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	noTool := func(name string) error {
		return fmt.Errorf("there is no tool %q%s", name, textfile.Suggest(name, names))
	}
	for _, key := range slices.Sorted(maps.Keys(settings.Descriptions)) {
		// Names of tools may hold dots, so the longest that fits is meant.
		tool := key
		for !slices.Contains(names, tool) && strings.Contains(tool, ".") {
			tool = tool[:strings.LastIndex(tool, ".")]
		}
		err := noTool(tool)
		if i := slices.Index(names, tool); i >= 0 {
			specs[i], err = specs[i].WithDescription(strings.TrimPrefix(key[len(tool):], "."), settings.Descriptions[key])
		}
		if err != nil && s.MCP == nil {
			return textfile.At(jsonval.Place{}.Key("descriptions").Key(key).Pointer, err)
		} else if err != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("a description in suite.yaml is not used: %v", err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.ToolSettings)) {
		// A setting such as needs_approval must not be lost to a slip or a renamed tool.
		err := noTool(name)
		if i := slices.Index(names, name); i >= 0 {
			err = textfile.Unmarshal(settings.ToolSettings[name], &specs[i].Settings)
		}
		if err != nil {
			return textfile.At(jsonval.Place{}.Key("tool_settings").Key(name).Pointer, err)
		}
	}
	return nil
}

// locateToolError finds the item of suite.yaml that a failure to compile comes from.
func locateToolError(specs []contract.Spec, settings manifest, cause error) error {
	if len(settings.ToolSettings) > 0 && !isSet(settings.Tools) {
		return textfile.At("/tool_settings", cause)
	}
	var listed []json.RawMessage
	if json.Unmarshal(settings.Tools, &listed) != nil && settings.ToolsFile != "" {
		return textfile.At("/tools_file", cause)
	}
	index := slices.IndexFunc(specs, func(spec contract.Spec) bool {
		// Alone, a tool has no alternate to find.
		spec.Settings.Alternate = ""
		_, err := contract.Compile([]contract.Spec{spec})
		return err != nil
	})
	switch item := index - (len(specs) - len(listed)); {
	case index < 0 || len(listed) == 0:
		return textfile.At("/tools", cause)
	case item < 0:
		return textfile.At("/tools_file", cause)
	default:
		return textfile.At(fmt.Sprint("/tools/", item), cause)
	}
}
