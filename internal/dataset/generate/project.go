package generate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

// ToolsFile is the name of a starter suite's copy of the tools.
const ToolsFile = "tools.json"

const suiteTemplate = `description: Starter cases for my tools. Add real requests in any .jsonl file of this folder.
tools_file: ` + ToolsFile + `

system: >-
  You are a helpful assistant with tools.
  If a detail that you need is missing, ask for it instead of guessing.

# The clock is fixed, so that "tomorrow" means the same in every run.
now: "%s"
time_zone: UTC

# Results for cases with "run_through": true.
# fixtures:
#   - {tool: %s, result: {ok: true}}
`

const configTemplate = `# What "eval run" uses when it is given nothing else.
defaults:
  suites: [%s]
  %s
  # feedback sends each fault back to the model; best does all that toolmend can.
  # The gate holds a must_pass case to every policy of the run, so keep those
  # that you would ship. Add "none" to see what healing gains.
  policies: [feedback, best]

# Settings for one model:
# models:
#   qwen3:8b: {num_ctx: 8192, think: false}

# A policy of your own:
# policies:
#   careful: {extends: feedback, repair: true, retries: 2}
`

// WriteSuite creates a suite of tools and cases in folder, which must be new or empty.
func WriteSuite(folder string, tools *contract.Set, cases []*dataset.Case, now time.Time) error {
	if entries, err := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s: %w, and is not empty", folder, fs.ErrExist)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var listed bytes.Buffer
	if err := json.Indent(&listed, []byte(jsonval.Encode(tools)), "", "  "); err != nil {
		return err
	}
	if err := writeNew(filepath.Join(folder, ToolsFile), listed.String()+"\n"); err != nil {
		return err
	}
	settings := fmt.Sprintf(suiteTemplate, now.UTC().Format(time.RFC3339), jsonval.Encode(tools.Names()[0]))
	if err := writeNew(filepath.Join(folder, "suite.yaml"), settings); err != nil {
		return err
	}
	_, err := dataset.Append(filepath.Join(folder, "starter.jsonl"), cases...)
	return err
}

// WriteConfig creates a toolmend.yaml whose defaults are one suite and, unless
// it is empty, one model. A file that is there stays, and gives fs.ErrExist.
func WriteConfig(path, suite, model string) error {
	models := "# models: [qwen3:8b]"
	if model != "" {
		models = "models: [" + jsonval.Encode(model) + "]"
	}
	return writeNew(path, fmt.Sprintf(configTemplate, jsonval.Encode(filepath.ToSlash(suite)), models))
}

func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
