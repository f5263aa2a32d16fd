package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/generate"
	"toolmend/internal/text/terminal"
)

type initOptions struct{ dir, name, model string }

func newInitCommand() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init TOOLS",
		Short: "Turn a file of tools into a starter suite and a toolmend.yaml",
		Long: "Turn a file of tools into a starter suite and a toolmend.yaml that run at once.\n\n" +
			"TOOLS is JSON or YAML in OpenAI's, Ollama's, MCP's, Anthropic's, Gemini's or Bedrock's form.\n" +
			"No model is called, and no file is overwritten.",
		Example: "  bin/eval init tools.json --model qwen3:8b\n  bin/eval run",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return options.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&options.dir, "dir", ".", "`folder` for toolmend.yaml and the suite")
	cmd.Flags().StringVar(&options.name, "name", "my-tools", "`name` of the suite and its folder")
	cmd.Flags().StringVar(&options.model, "model", "", "`model` that a bare \"eval run\" will use")
	return cmd
}

func (o initOptions) run(cmd *cobra.Command, toolsPath string) error {
	if !filepath.IsLocal(o.name) {
		return fmt.Errorf("--name %q must be a folder inside --dir", o.name)
	}
	tools, err := dataset.LoadTools(toolsPath)
	if err != nil {
		return err
	}
	now := time.Now().UTC().Truncate(24 * time.Hour).Add(9 * time.Hour)
	cases, skipped := generate.Starter(tools, now)
	folder, configPath := filepath.Join(o.dir, o.name), filepath.Join(o.dir, config.DefaultPath)
	if err := generate.WriteSuite(folder, tools, cases, now); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is already there, and nothing was changed: choose another --name or --dir", folder)
	} else if err != nil {
		return err
	}
	for _, reason := range skipped {
		warn(cmd, "%v", reason)
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Wrote %s, with %d starter cases and a copy of your tools.\n", terminal.Line(folder), len(cases))
	fmt.Fprintf(out, "Runs read that copy: edit descriptions in %s.\n", terminal.Line(filepath.Join(folder, generate.ToolsFile)))
	elsewhere := filepath.Clean(o.dir) != "."
	next := programAsTyped(os.Args[0], elsewhere) + " run"
	switch err := generate.WriteConfig(configPath, o.name, o.model); {
	case errors.Is(err, fs.ErrExist):
		warn(cmd, "%s is already there and was left as it is: add %s to its defaults.suites", configPath, o.name)
		next += " " + shellWord(o.name) + " --model " + cmp.Or(o.model, "MODEL")
	case err != nil:
		return err
	default:
		fmt.Fprintf(out, "Wrote %s.\n", terminal.Line(configPath))
		if o.model == "" {
			next += " --model MODEL"
		}
	}
	where := ""
	if elsewhere {
		where = ", in " + o.dir
	}
	fmt.Fprintln(out, terminal.Line("Next"+where+": "+next))
	return nil
}
