// Package config reads toolmend.yaml: the user's models, policies and gate.
package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/gate"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/text/textfile"
)

// DefaultPath is read, if it is there, when no other file is named.
const DefaultPath = "toolmend.yaml"

// File is toolmend.yaml. Its zero value is a valid, empty configuration.
type File struct {
	Defaults Defaults               `json:"defaults"`
	Models   map[string]Model       `json:"models"`
	Policies map[string]PolicyEntry `json:"policies"`
	Gate     gate.Config            `json:"gate"`
	// Redact holds the user's own patterns for values that must not be stored.
	Redact []string `json:"redact"`
}

// Defaults stand in for what `eval run` is not given.
type Defaults struct {
	// Suites that are paths are relative to the file.
	Suites   []string `json:"suites"`
	Models   []string `json:"models"`
	Policies []string `json:"policies"`
}

// PolicyEntry changes some settings of the policy that it extends.
type PolicyEntry struct {
	Extends          string         `json:"extends,omitempty"`
	Retries          *int           `json:"retries,omitempty"`
	Repair           *bool          `json:"repair,omitempty"`
	Feedback         *loop.Feedback `json:"feedback,omitempty"`
	Decoding         *loop.Decoding `json:"decoding,omitempty"`
	Instruction      *string        `json:"instruction,omitempty"`
	InstructionRole  *chat.Role     `json:"instruction_role,omitempty"`
	RetryTemperature *float64       `json:"retry_temperature,omitempty"`
	TemperatureStep  *float64       `json:"temperature_step,omitempty"`
	Example          *bool          `json:"example,omitempty"`
	Restate          *bool          `json:"restate,omitempty"`
	Forget           *bool          `json:"forget,omitempty"`
	Grounded         *bool          `json:"grounded,omitempty"`
	Nudge            *bool          `json:"nudge,omitempty"`
	StopWhenStuck    *bool          `json:"stop_when_stuck,omitempty"`
	Reveal           *bool          `json:"reveal,omitempty"`
	EscalateTo       *string        `json:"escalate_to,omitempty"`
	StandIn          *string        `json:"stand_in,omitempty"`
	MaxSteps         *int           `json:"max_steps,omitempty"`
	FallbackMessage  *string        `json:"fallback_message,omitempty"`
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
	var file File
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

// check returns the first fault, and where it is.
func (f File) check() (jsonval.Place, error) {
	var root jsonval.Place
	for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
		if _, err := f.Policy(name); err != nil {
			return root.Key("policies").Key(name), err
		}
	}
	for _, name := range f.Defaults.Policies {
		if _, err := f.Policy(name); err != nil {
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
	return root.Key("gate"), f.Gate.Check()
}

// PolicyNames lists the presets, then the user's own policies.
func (f File) PolicyNames() []string {
	var names []string
	for _, preset := range loop.Presets() {
		names = append(names, preset.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Policy resolves a preset or one of the user's policies. An entry named
// after a preset adjusts that preset; any other extends feedback by default.
func (f File) Policy(name string) (loop.Policy, error) {
	policy, err := f.resolve(name, nil)
	if err != nil {
		return policy, err
	}
	if err := policy.Check(); err != nil {
		return policy, fmt.Errorf("policy %q: %w", name, err)
	}
	return policy, nil
}

func (f File) resolve(name string, children []string) (loop.Policy, error) {
	policy, isPreset := loop.Preset(name)
	entry, defined := f.Policies[name]
	circular := slices.Contains(children, name)
	switch {
	case isPreset && (!defined || circular):
		return policy, nil
	case !defined:
		return policy, fmt.Errorf("unknown policy %q: the policies are %s", name, strings.Join(f.PolicyNames(), ", "))
	case circular:
		return policy, fmt.Errorf("policy %q extends itself", name)
	}
	if entry.Extends != "" || !isPreset {
		var err error
		if policy, err = f.resolve(cmp.Or(entry.Extends, loop.DefaultPolicy), append(children, name)); err != nil {
			return policy, err
		}
	}
	// The entry's keys are the policy's own, so its JSON overlays exactly those that are set.
	if err := json.Unmarshal([]byte(jsonval.Encode(entry)), &policy); err != nil {
		return policy, err
	}
	policy.Name = name
	if policy.Decoding == "free" {
		policy.Decoding = loop.Free
	}
	return policy, nil
}
