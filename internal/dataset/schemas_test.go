package dataset

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kaptinlin/jsonschema"

	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/jsonval"
	"toolmend/internal/text/textfile"
)

func publishedSchema(t *testing.T, name string) jsonval.Raw {
	t.Helper()
	data, err := os.ReadFile("../../schemas/" + name + ".schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPublishedSchemasHaveEveryKey(t *testing.T) {
	for name, definitions := range map[string]map[string]any{
		"cases": {"case": writtenCase{}, "expect": Expect{}, "call": ExpectedCall{}, "origin": Origin{}, "fixture": Fixture{}, "fault": Fault{}},
		"suite": {
			"": manifest{}, "settings": contract.Settings{}, "rule": contract.Rule{}, "normalizer": contract.Normalizer{},
			"mcp": mcp.Config{}, "fixture": Fixture{}, "fault": Fault{},
		},
		"toolmend": {
			"": config.File{}, "defaults": config.Defaults{}, "model": config.Model{}, "policy": config.PolicyEntry{},
			"gate": config.Gate{}, "limit": config.Limit{},
		},
	} {
		for definition, value := range definitions {
			schema := publishedSchema(t, name)
			if definition != "" {
				schema = schema.Get("definitions", definition)
			}
			var keys []string
			for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
					keys = append(keys, key)
				}
			}
			slices.Sort(keys)
			if got := slices.Sorted(maps.Keys(schema.Get("properties").Fields())); !slices.Equal(got, keys) {
				t.Errorf("%s in schemas/%s.schema.json has\n%v, but %T has\n%v", definition, name, got, value, keys)
			}
		}
	}
}

func TestPublishedSchemasAcceptOurFilesAndCatchSlips(t *testing.T) {
	for name, test := range map[string]struct{ pattern, slip string }{
		"cases":    {"datasets/suites/*/cases.jsonl", `[{"id": 1, "prompt": "Hi", "expect": {"any_of": [{"nocall": true}]}}]`},
		"suite":    {"datasets/suites/*/suite.yaml", `{"tools": [{"name": "a", "toolmend": {"readonly": true}}]}`},
		"toolmend": {"scripts/study/toolmend.yaml", `{"gate": {"limits": [{"rate": "right", "min": 80}]}}`},
	} {
		schema, err := jsonschema.NewCompiler().Compile(publishedSchema(t, name))
		paths, _ := filepath.Glob("../../" + test.pattern)
		if err != nil || len(paths) == 0 || schema.ValidateJSON([]byte(test.slip)).IsValid() {
			t.Fatalf("%s: %v, %d files, or it accepts %s", name, err, len(paths), test.slip)
		}
		for _, path := range paths {
			var documents []jsonval.Raw
			if !IsYAML(path) {
				for record := range (&Suite{open: textfile.Open}).records(path) {
					documents = append(documents, slices.Clone(record.JSON))
				}
				documents = []jsonval.Raw{documents[0], jsonval.List(documents...)}
			} else if document, err := readYAML(textfile.Open, path); err != nil {
				t.Fatal(err)
			} else {
				documents = append(documents, document.JSON)
			}
			for _, document := range documents {
				if result := schema.ValidateJSON(document); !result.IsValid() {
					t.Errorf("%s: %v", path, result.DetailedErrors())
				}
			}
		}
	}
}
