package tune

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/text/terminal"
	"toolmend/internal/text/textfile"
)

const diffName = "changes.diff"

// checkOut accepts a folder that is new, empty or an earlier tuning's, and holds no input.
func (t *tuner) checkOut() error {
	entries, err := os.ReadDir(t.Out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("--out takes a folder: %w", err)
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == replyLogName }) {
		return fmt.Errorf("--out takes a new or empty folder, and %s is not empty", t.Out)
	}
	for _, input := range append(t.original.suite.Files(), t.ConfigPath) {
		if _, err := os.Stat(input); err == nil && isWithin(realPath(t.Out), realPath(input)) {
			return fmt.Errorf("--out would replace %s, which this command reads: name another folder", input)
		}
	}
	return nil
}

// realPath is absolute, and has no links if the file is there.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}

func isWithin(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// writeSuite writes the edited suite and its configuration, and loads the suite
// from there. It keeps its name, by which runs are paired.
func (t *tuner) writeSuite() error {
	best := t.tuned
	texts, manifest := maps.Clone(best.texts), best.suite.Manifest()
	folder, ref := filepath.Join(t.Out, best.suite.Name), best.suite.Name
	if info, err := os.Stat(best.suite.Path); manifest == "" && err == nil && !info.IsDir() {
		folder, ref = t.Out, filepath.Base(best.suite.Path)
	}
	var err error
	if manifest != "" {
		if texts[manifest], err = changeYAML(texts[manifest], func(settings jsonval.Raw) []change { return relocated(best.suite, settings) }); err != nil {
			return fmt.Errorf("%s: %w", manifest, err)
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for path, text := range texts {
		if err := os.WriteFile(filepath.Join(folder, filepath.Base(path)), []byte(text), 0o666); err != nil {
			return err
		}
	}
	_, settings, err := t.configText(
		change{[]string{"defaults", "policies"}, []string{best.policy.Name}},
		change{[]string{"defaults", "models"}, []string{t.Model}},
		change{[]string{"defaults", "suites"}, []string{ref}})
	if err = cmp.Or(err, os.WriteFile(filepath.Join(t.Out, config.DefaultPath), []byte(settings), 0o666)); err != nil {
		return err
	}
	written, err := dataset.Open(realPath(filepath.Join(t.Out, ref)))
	if err != nil {
		return err
	}
	return t.tuned.load(written)
}

// relocated lists what a suite.yaml needs to work in another folder.
func relocated(suite *dataset.Suite, settings jsonval.Raw) (changes []change) {
	if suite.MCP != nil {
		changes = append(changes, change{[]string{"mcp", "dir"}, suite.MCP.Dir})
	}
	if file := settings.Get("tools_file").Text(); file != "" && file != filepath.Base(file) {
		changes = append(changes, change{[]string{"tools_file"}, filepath.Base(file)})
	}
	return changes
}

// configText is the user's toolmend.yaml, before and after the policy's edits and some more changes.
func (t *tuner) configText(changes ...change) (before, after string, _ error) {
	best := t.tuned
	data, err := textfile.ReadFile(t.ConfigPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	for _, edit := range best.edits {
		if edit.Kind == record.EditPolicy {
			var value any
			_ = json.Unmarshal([]byte(edit.After), &value) // The policy has taken it already.
			changes = append(changes, change{[]string{"policies", best.policy.Name, edit.Field}, value})
		}
	}
	if after, err = changeYAML(string(data), func(jsonval.Raw) []change { return changes }); err != nil {
		return "", "", fmt.Errorf("%s: %w", t.ConfigPath, err)
	}
	return string(data), after, nil
}

// writeDiff writes the edits as a patch to the user's own files. The reasons
// stand above it, where patch and git apply skip them.
func (t *tuner) writeDiff() (err error) {
	best, result := t.tuned, &t.result
	before, after := maps.Clone(t.original.texts), maps.Clone(best.texts)
	if before[t.ConfigPath], after[t.ConfigPath], err = t.configText(); err != nil {
		return err
	}
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(path string) bool { return before[path] == after[path] })
	root := realPath(".")
	for _, path := range changed {
		for !isWithin(root, realPath(path)) && root != filepath.Dir(root) {
			root = filepath.Dir(root)
		}
	}
	var diff strings.Builder
	fmt.Fprintf(&diff, "# %s\n", result.Headline())
	for _, edit := range best.edits {
		fmt.Fprintf(&diff, "#\n# Edit of %s, for:\n", terminal.Line(edit.Target()))
		for _, miss := range edit.Misses {
			fmt.Fprintf(&diff, "#   %s\n", terminal.Line(miss.Case+": "+miss.String()))
		}
	}
	for _, path := range changed {
		relative, _ := filepath.Rel(root, realPath(path))
		oldName, newName, mark := "a/"+filepath.ToSlash(relative), "b/"+filepath.ToSlash(relative), ""
		if strings.Contains(relative, " ") {
			oldName, newName = oldName+"\t", newName+"\t" // The tab ends a name that has spaces.
		}
		if onDisk, err := os.ReadFile(path); err != nil && before[path] == "" {
			oldName = "/dev/null"
		} else if bytes.HasPrefix(onDisk, []byte("\ufeff")) {
			mark = "\ufeff"
		}
		diff.WriteString(udiff.Unified(oldName, newName, mark+before[path], mark+after[path]))
	}
	result.Diff, result.DiffRoot = filepath.Join(t.Out, diffName), root
	return os.WriteFile(result.Diff, []byte(diff.String()), 0o666)
}

// Gained reports whether more unseen cases were right after the edits, proved or not.
func (r *Result) Gained() bool { return r.After.K > r.Before.K }

// Headline says in one line what tuning came to.
func (r *Result) Headline() string {
	rates := fmt.Sprintf("right went from %d to %d of %d unseen cases (%+.0f points, p %.2g)",
		r.Before.K, r.After.K, r.After.N, 100*(r.After.Value()-r.Before.Value()), r.P)
	switch {
	case r.Proved:
		return "Proved: " + rates + "."
	case r.Gained():
		return "Not proved: " + rates + "."
	case len(r.Edits) > 0:
		return "Not proved: " + rates + ". Do not apply these edits."
	case r.Tried > 0:
		return fmt.Sprintf("Not proved: no edit helped, of %d tried. %d of %d unseen cases are right.", r.Tried, r.Before.K, r.Before.N)
	default:
		return fmt.Sprintf("Not proved: no edit was tried, for lack of misses or of time. %d of %d unseen cases are right.", r.Before.K, r.Before.N)
	}
}
