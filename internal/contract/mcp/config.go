// Package mcp lists the tools of MCP servers and calls them, over stdio or HTTP.
package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// Server says how to reach one server, as an entry of an mcpServers file does.
// ${NAME} in a value stands for that environment variable.
type Server struct {
	// Command is a program with its Args, or else a line for the shell.
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Type is "sse" for a URL with the older transport.
	Type string `json:"type,omitempty"`
	// Dir is the folder in which a command starts.
	Dir string `json:"dir,omitempty"`
}

// Config is the "mcp" key of a suite: one server, or those of an mcpServers file.
type Config struct {
	Server
	// File is relative to Dir. It is read each time, so that its keys are never copied.
	File string `json:"file,omitempty"`
	// Servers picks from File. Empty takes all that are not disabled.
	Servers []string `json:"servers,omitempty"`
}

// Parse takes a command line or a URL as a user types it.
func Parse(text string) Server {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		return Server{URL: text}
	}
	return Server{Command: text}
}

// Check refuses a configuration that names no server, or several ways to one.
func (c Config) Check() error {
	if ways := slices.DeleteFunc([]string{c.Command, c.URL, c.File}, func(way string) bool { return way == "" }); len(ways) != 1 {
		return errors.New(`give exactly one of "command", "url" and "file"`)
	}
	return nil
}

// IsServersFile says whether a file lists MCP servers, as editors and assistants keep them.
func IsServersFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	entries, _ := readEntries(path)
	return entries != nil
}

func readEntries(path string) (jsonval.Fields, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		document, err := textfile.ReadYAML(file, path)
		if err != nil {
			return nil, err
		}
		return jsonval.Raw(document.JSON).Get("mcpServers").Fields(), nil
	}
	for record, err := range textfile.Records(file, path) {
		return jsonval.Raw(record.JSON).Fields().First("mcpServers", "servers").Fields(), err
	}
	return nil, nil
}

// servers gives each server a name for errors. No name holds a key.
func (c Config) servers() (map[string]Server, error) {
	if c.File == "" {
		return map[string]Server{"the MCP server": c.Server}, nil
	}
	path := within(c.Dir, c.File)
	entries, err := readEntries(path)
	if err != nil {
		return nil, err
	}
	for _, name := range c.Servers {
		if !entries.Has(name) {
			return nil, fmt.Errorf("%s has no server %q%s", path, name, textfile.Suggest(name, slices.Sorted(maps.Keys(entries))))
		}
	}
	servers := map[string]Server{}
	for name, raw := range entries {
		var entry struct {
			Server
			Cwd, ServerURL, HTTPURL string
			Disabled                bool
		}
		if len(c.Servers) > 0 && !slices.Contains(c.Servers, name) {
			continue
		}
		err := json.Unmarshal(raw, &entry)
		entry.URL, entry.Dir = cmp.Or(entry.URL, entry.ServerURL, entry.HTTPURL), within(c.Dir, entry.Cwd)
		if err == nil && entry.Command == "" && entry.URL == "" {
			err = errors.New(`it needs a "command" or a "url"`)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: server %q: %w", path, name, err)
		}
		if !entry.Disabled || len(c.Servers) > 0 {
			servers[fmt.Sprintf("the MCP server %q", name)] = entry.Server
		}
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf(`%s has no enabled server under "mcpServers"`, path)
	}
	return servers, nil
}

// In makes Dir absolute, where it is relative to a folder.
func (c Config) In(folder string) Config {
	c.Dir, _ = filepath.Abs(within(folder, c.Dir))
	return c
}

func within(folder, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

var variable = regexp.MustCompile(`\$\{(?:env:)?([^{}]+?)(:-[^{}]*)?\}`)

// expanded fills in the variables, except in a line for the shell, which does that itself.
func (s Server) expanded() (_ Server, unset error) {
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(reference string) string {
			parts := variable.FindStringSubmatch(reference)
			value, set := os.LookupEnv(parts[1])
			if parts[1] == "workspaceFolder" {
				// Editors define this one.
				value, _ = filepath.Abs(s.Dir)
			} else if !set && parts[2] == "" {
				unset = fmt.Errorf("the environment variable %s is not set", parts[1])
			}
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		})
	}
	if command := expand(s.Command); !s.isShellLine() {
		s.Command = command
	}
	s.URL, s.Args, s.Env, s.Headers = expand(s.URL), slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return s, unset
}

func (s Server) isShellLine() bool {
	_, err := os.Stat(within(s.Dir, s.Command))
	return s.Args == nil && strings.ContainsAny(s.Command, " \t") && err != nil
}
