package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/jsonval"
)

func load(t *testing.T, text string) (config.File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "toolmend.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func mustLoad(t *testing.T, text string) config.File {
	t.Helper()
	file, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	for text, want := range map[string][]string{
		"models: {}\npolicies:\n  mine: {retries: 51}":             {":3", "from 0 to 50"},
		"policies:\n  mine: {retrys: 2}":                           {":2", "retrys", "retries"},
		"policies:\n  a: {extends: b}\n  b: {extends: a}":          {":2", "extends itself"},
		"policies:\n  mine: {extends: bets}":                       {":2", `unknown policy "bets"`},
		"policies:\n  mine: {feedback: none, restate: true}":       {":2", "need feedback"},
		"policies:\n  mine: {retries: 0, escalate_to: big}":        {":2", "at least 1"},
		"policies:\n  mine: {second_look: maybe}":                  {":2", "second_look"},
		"defaults:\n  policies: [nope]":                            {":2", `unknown policy "nope"`},
		"models:\n  m: {temperature: 3}":                           {":2", "from 0 to 2"},
		"redact: ['(']":                                            {":1", "missing closing"},
		"\ntime_zone: Berlin":                                      {":2", "IANA"},
		"agents:\n  best: ./agent":                                 {":2", "a name that no policy has"},
		"gate:\n  alpha: 0.5":                                      {":2", "0.25"},
		"gate:\n  limits:\n    - {rate: rihgt, min: 0.5}":          {":3", "right"},
		"gate:\n  limits:\n    - {rate: right, min: 80}":           {":3", "0.8 for 80%"},
		"gate:\n  limits:\n    - {rate: right}":                    {":3", "a min or a max"},
		"gate:\n  limits:\n    - {rate: right, field: a, min: .5}": {":3", "needs its tool"},
	} {
		_, err := load(t, text)
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) || !strings.Contains(err.Error(), "toolmend.yaml") {
				t.Errorf("%q gave %v, which lacks %q", text, err, part)
			}
		}
	}
}

func TestAPolicyChangesOnlyWhatItSets(t *testing.T) {
	file := mustLoad(t, `
policies:
  best: {retries: 1}
  careful: {extends: best, second_look: false, decoding: free}
  plain: {nudge: true}`)
	for name, want := range map[string]struct {
		preset string
		change func(*config.Policy)
	}{
		"best":    {"best", func(p *config.Policy) { p.Retries = 1 }},
		"careful": {"best", func(p *config.Policy) { p.Retries, p.SecondLook, p.Decoding = 1, false, config.Free }},
		"plain":   {"feedback", func(p *config.Policy) { p.Nudge = true }},
		"patch":   {"patch", func(*config.Policy) {}},
	} {
		policy, _ := config.Preset(want.preset)
		want.change(&policy)
		policy.Name = name
		if got, err := file.Policy(name); err != nil || got != policy {
			t.Errorf("%s is %+v (%v), want %+v", name, got, err, policy)
		}
	}
}

// A setting that is added to Policy and not to PolicyEntry could not be written in the file.
func TestEverySettingCanBeWritten(t *testing.T) {
	entry := reflect.TypeFor[config.PolicyEntry]()
	for field := range reflect.TypeFor[config.Policy]().Fields() {
		other, ok := entry.FieldByName(field.Name)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Name != "Name" && field.Name != "Agent" && (!ok || other.Tag.Get("json") != key+",omitempty") {
			t.Errorf("PolicyEntry lacks %s", key)
		}
	}
}

// A run stores its policies, and a resumed run goes on under those.
func TestPresetsAreValidAndSurviveStorage(t *testing.T) {
	for _, preset := range config.Presets() {
		var stored config.Policy
		if err := json.Unmarshal([]byte(jsonval.Encode(preset)), &stored); err != nil || stored != preset || preset.Check() != nil {
			t.Errorf("%s came back as %+v: %v, %v", preset.Name, stored, err, preset.Check())
		}
	}
}

func TestModelSettings(t *testing.T) {
	file := mustLoad(t, "models:\n  bare: {retries: 1}\n  'tagged:latest': {retries: 2, temperature: 0}\n  'openai:x': {retries: 3}")
	feedback, _ := config.Preset("feedback")
	for name, want := range map[string]int{"bare": 1, "bare:latest": 1, "tagged": 2, "tagged:latest": 2, "bare:8b": 3, "openai:x": 3} {
		if got := feedback.WithRetryCap(file.Model(name).Retries).Retries; got != want {
			t.Errorf("%s has %d retries, want %d", name, got, want)
		}
	}
	if none, _ := config.Preset("none"); none.WithRetryCap(file.Model("bare").Retries).Retries != 0 {
		t.Error("a model's cap gave retries to a policy that has none")
	}
	model := chat.ModelConfig{Options: chat.Options{Temperature: 0.8, MaxTokens: 99}}
	if file.Model("tagged").Apply(&model); model.Options.Temperature != 0 || model.Options.MaxTokens != 99 {
		t.Errorf("a temperature of 0 must count, and what is unset must not: %+v", model.Options)
	}
}

func TestSuitesAreFoundBesideTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "toolmend.yaml")
	if err := os.Mkdir(filepath.Join(dir, "mine"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("\ufeffdefaults:\r\n  suites: [mine, calendar]\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path)
	if want := []string{filepath.Join(dir, "mine"), "calendar"}; err != nil || !reflect.DeepEqual(file.Defaults.Suites, want) {
		t.Errorf("got %v, %v", file.Defaults.Suites, err)
	}
}

func TestOnlyTheDefaultFileMayBeAbsent(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := config.Load(""); err != nil {
		t.Error(err)
	}
	if _, err := config.Load(config.DefaultPath); err == nil {
		t.Error("a file that was named and is not there gave no error")
	}
}
