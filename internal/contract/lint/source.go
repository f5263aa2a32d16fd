package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
)

// Report is the outcome of linting suites and tools files.
type Report struct {
	Backend Backend `json:"backend"`
	// Tools counts distinct names.
	Tools    int       `json:"tools"`
	Cases    int       `json:"cases"`
	Findings []Finding `json:"findings"`

	view contract.View
	// anyModel is set while no model has said what its template drops.
	anyModel bool
	// Cases may each carry their own copy of the tools.
	sets, names map[string]bool
	listed      map[Finding]bool
}

// NewReport starts an empty report. With revealed, tools are taken as a policy with reveal shows them.
func NewReport(backend Backend, revealed bool) *Report {
	return &Report{
		Backend: backend, Findings: []Finding{}, view: contract.View{Stripped: backend == Ollama, Revealed: revealed}, anyModel: true,
		sets: map[string]bool{}, names: map[string]bool{}, listed: map[Finding]bool{},
	}
}

// ForModel has the report take tools as the server renders them for one model.
func (r *Report) ForModel(model chat.ModelInfo) {
	r.view, r.anyModel = contract.ViewOf(model, r.view.Revealed), false
}

// Add lints a suite, a tools file or a folder of tools files.
func (r *Report) Add(ref string) error {
	if files := toolFiles(ref); files != nil {
		return r.addToolFiles(ref, files)
	}
	suite, err := dataset.OpenNamed(ref)
	if err != nil {
		return err
	}
	r.addSet(suite.Tools)
	for c, err := range suite.Cases() {
		if err != nil {
			return err
		}
		r.Cases++
		r.addSet(c.Tools)
		r.addFindings(r.Backend.Expectation(c))
	}
	return nil
}

func (r *Report) addToolFiles(ref string, files []string) error {
	var specs []contract.Spec
	for _, file := range files {
		some, err := dataset.LoadTools(file)
		if err != nil {
			return err
		}
		specs = append(specs, some.Specs()...)
	}
	set, err := contract.Compile(specs)
	if err != nil {
		return fmt.Errorf("%s: %w", ref, err)
	}
	r.addSet(set)
	return nil
}

func (r *Report) addSet(set *contract.Set) {
	if r.sets[set.Hash()] {
		return
	}
	r.sets[set.Hash()] = true
	for _, name := range set.Names() {
		r.names[name] = true
	}
	r.Tools = len(r.names)
	r.addFindings(r.Backend.check(set, r.view))
	if r.anyModel && r.Backend == Ollama {
		r.addFindings(keywordNames(set))
	}
}

func (r *Report) addFindings(findings []Finding) {
	for _, finding := range findings {
		if !r.listed[finding] {
			r.listed[finding] = true
			r.Findings = append(r.Findings, finding)
		}
	}
}

// toolFiles lists the tools files that ref stands for. It is nil for a suite,
// and for whatever cannot be read, which opening it as a suite will explain.
func toolFiles(ref string) []string {
	if info, err := os.Stat(ref); err == nil && info.Mode().IsRegular() && !isSuiteFile(ref) {
		return []string{ref}
	}
	entries, _ := os.ReadDir(ref)
	var files []string
	for _, entry := range entries {
		path := filepath.Join(ref, entry.Name())
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || entry.Name() == "toolmend.yaml" ||
			!slices.Contains([]string{".snap", ".json", ".jsonl", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
			continue
		}
		if isSuiteFile(path) {
			return nil
		}
		files = append(files, path)
	}
	return files
}

func isSuiteFile(path string) bool {
	return slices.Contains([]string{"suite.yaml", "suite.yml"}, filepath.Base(path)) || dataset.HoldsCases(path)
}
