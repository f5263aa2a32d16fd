// Package config reads toolmend.yaml: the user's models, policies and gate.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

// DefaultPath is read, if it is there, when no other file is named.
const DefaultPath = "toolmend.yaml"

// File is toolmend.yaml. Its zero value is a valid, empty configuration.
type File struct {
	Defaults Defaults               `json:"defaults"`
	Models   map[string]Model       `json:"models"`
	Policies map[string]PolicyEntry `json:"policies"`
	Gate     Gate                   `json:"gate"`
	// TimeZone is the IANA zone of the users behind the proxy and in imported logs.
	TimeZone string `json:"time_zone"`
	// Redact holds the user's own patterns for values that must not be stored.
	Redact []string `json:"redact"`
	// Agents holds the commands of the user's own agents, which `eval run` takes as policies.
	Agents map[string]string `json:"agents"`
	// Dir is the file's folder, in which those commands run.
	Dir string `json:"-"`
}

// Defaults stand in for what `eval run` is not given.
type Defaults struct {
	// Suites that are paths are relative to the file.
	Suites   []string `json:"suites"`
	Models   []string `json:"models"`
	Policies []string `json:"policies"`
}

// Load reads and checks a file. An empty path means DefaultPath, which may be absent.
func Load(path string) (File, error) {
	if path == "" {
		path = DefaultPath
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return File{}, nil
		}
	}
	text, err := textfile.Open(path)
	if err != nil {
		return File{}, err
	}
	defer text.Close()
	document, err := textfile.ReadYAML(text, path)
	if err != nil {
		return File{}, err
	}
	file := File{Dir: filepath.Dir(path)}
	if err := document.Decode(&file); err != nil {
		return File{}, err
	}
	if place, err := file.check(); err != nil {
		return File{}, document.Locate(textfile.At(place.Pointer, err))
	}
	for i, suite := range file.Defaults.Suites {
		beside := filepath.Join(filepath.Dir(path), suite)
		if _, err := os.Stat(beside); err == nil && !filepath.IsAbs(suite) {
			file.Defaults.Suites[i] = beside
		}
	}
	return file, nil
}

// Zone is the zone that TimeZone names, or nil if it is not set.
func (f File) Zone() *time.Location {
	if f.TimeZone == "" {
		return nil
	}
	zone, _ := time.LoadLocation(f.TimeZone)
	return zone
}

// check returns the first fault, and where it is.
func (f File) check() (jsonval.Place, error) {
	var root jsonval.Place
	for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
		if _, err := f.Policy(name); err != nil {
			return root.Key("policies").Key(name), err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Agents)) {
		if strings.TrimSpace(f.Agents[name]) == "" || slices.Contains(f.PolicyNames(), name) {
			return root.Key("agents").Key(name), fmt.Errorf("the agent %q needs a command, and a name that no policy has", name)
		}
	}
	for _, name := range f.Defaults.Policies {
		if _, err := f.Policy(name); err != nil && f.Agents[name] == "" {
			return root.Key("defaults").Key("policies"), err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Models)) {
		if err := f.Models[name].Check(); err != nil {
			return root.Key("models").Key(name), fmt.Errorf("model %q: %w", name, err)
		}
	}
	for _, pattern := range f.Redact {
		if _, err := regexp.Compile(pattern); err != nil {
			return root.Key("redact"), err
		}
	}
	if _, err := time.LoadLocation(f.TimeZone); err != nil || f.TimeZone == "Local" {
		return root.Key("time_zone"), fmt.Errorf("unknown time zone %.60q: use an IANA name, such as Europe/Berlin or UTC", f.TimeZone)
	}
	return root.Key("gate"), f.Gate.Check()
}
