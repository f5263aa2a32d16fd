package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/production/capture"
)

// loadTools reads --tools and --suite.
func (env *environment) loadTools(f flags) (err error) {
	if f.inbox.tools != "" {
		if env.ToolsFile, err = dataset.LoadTools(f.inbox.tools); err != nil {
			return err
		}
	}
	var suiteTools *contract.Set
	switch info, err := os.Stat(f.suite); {
	case f.suite == "":
	case errors.Is(err, fs.ErrNotExist):
		env.Log.Warn("the suite does not exist yet, so it has no tool settings; Promote will create it", "suite", f.suite)
	case err != nil:
		return fmt.Errorf("--suite: %w", err)
	case !info.IsDir():
		return fmt.Errorf("--suite: %s is a file: name the suite's folder, which promoted cases are added to", f.suite)
	default:
		suite, err := dataset.Open(f.suite)
		if err != nil {
			return fmt.Errorf("--suite: %w", err)
		}
		suiteTools = suite.Tools
	}
	env.Tools = capture.DeclareTools(env.Log, env.ToolsFile, suiteTools)
	return nil
}
