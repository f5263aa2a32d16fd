package generate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/contract"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
)

// ToolsFile is the name of a starter suite's copy of the tools.
const ToolsFile = "tools.json"

const suiteTemplate = `description: Starter cases for my tools. Add real requests in any .jsonl file of this folder.
%s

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

const serverTemplate = `
# Every run lists this server's tools. Calls reach it only under --live-tools.
mcp:
%s
# Your own descriptions and settings, laid over the server's:
# descriptions:
#   %[2]s: What it does, and when to call it.
# tool_settings:
#   %[2]s: {read_only: true}`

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

// ToolSource is where a starter suite gets its tools.
type ToolSource struct {
	Tools *contract.Set
	// Server, if set, gave Listing. Otherwise the suite gets a copy of Tools.
	Server  *mcp.Config
	Listing []byte
	// KeyVariables names the environment variables that replace the keys in Server.
	KeyVariables []string
}

// ListServer has an MCP server list its tools, for a suite that will be written to folder.
func ListServer(ctx context.Context, server mcp.Config, folder string) (source ToolSource, err error) {
	if source.Listing, err = mcp.List(ctx, server); err != nil {
		return source, err
	}
	if server.Server, source.KeyVariables = server.WithoutKeys(); server.URL == "" {
		server.Dir = filepath.ToSlash(workingDirFrom(folder))
	}
	source.Server = &server
	source.Tools, err = new(contract.Cache).Parse(source.Listing)
	return source, err
}

// workingDirFrom is the path of the current folder, relative to folder if that lies
// inside it, so that a project can be moved.
func workingDirFrom(folder string) string {
	here, _ := filepath.Abs(".")
	there, _ := filepath.Abs(folder)
	if down, err := filepath.Rel(here, there); err != nil || !filepath.IsLocal(down) {
		return here
	}
	up, _ := filepath.Rel(there, here)
	return up
}

// files gives the source's lines of suite.yaml, and the file that goes with them.
func (s ToolSource) files() (settings, name string, content []byte, _ error) {
	if s.Server == nil {
		copied := jsontext.Value(jsonval.Encode(s.Tools))
		err := copied.Indent(jsontext.WithIndent("  "))
		return "tools_file: " + ToolsFile, ToolsFile, append(copied, '\n'), err
	}
	jsonval.Raw(jsonval.Encode(s.Server)).Members(func(key string, value jsonval.Raw) {
		settings += fmt.Sprintf("  %s: %s\n", key, value)
	})
	return fmt.Sprintf(serverTemplate, settings, jsonval.Encode(s.Tools.Names()[0])), dataset.ListingFile, s.Listing, nil
}

// WriteSuite creates a suite of tools and cases in folder, which must be new or empty.
func WriteSuite(folder string, source ToolSource, cases []*dataset.Case, now time.Time) error {
	if entries, err := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s: %w, and is not empty", folder, fs.ErrExist)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	toolSettings, name, content, err := source.files()
	if err == nil {
		err = writeNew(filepath.Join(folder, name), string(content))
	}
	if err != nil {
		return err
	}
	settings := fmt.Sprintf(suiteTemplate, toolSettings, now.UTC().Format(time.RFC3339), jsonval.Encode(source.Tools.Names()[0]))
	if err := writeNew(filepath.Join(folder, "suite.yaml"), settings); err != nil {
		return err
	}
	_, err = dataset.Append(filepath.Join(folder, "starter.jsonl"), cases...)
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
