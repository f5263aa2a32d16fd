package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/dataset/generate"
	"toolmend/internal/text/terminal"
)

type initOptions struct {
	dir, name, model, mcp string
	servers               []string
}

func newInitCommand() *cobra.Command {
	var options initOptions
	cmd := &cobra.Command{
		Use:   "init TOOLS",
		Short: "Turn a file of tools, or an MCP server, into a starter suite and a toolmend.yaml",
		Long: "Turn a file of tools, or an MCP server, into a starter suite and a toolmend.yaml that run at once.\n\n" +
			"TOOLS is JSON or YAML in OpenAI's, Ollama's, MCP's, Anthropic's, Gemini's or Bedrock's form, or an mcpServers file.\n" +
			"No model is called, no tool is run, and no file is overwritten.",
		Example: "  bin/eval init tools.json --model qwen3:8b\n  bin/eval init --mcp \"python server.py\"\n  bin/eval run",
		Args: func(cmd *cobra.Command, args []string) error {
			if options.mcp != "" && len(args) > 0 {
				return errors.New("give either TOOLS or --mcp, with a command in quotes")
			} else if options.mcp != "" {
				return nil
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return options.run(cmd, cmp.Or(args...)) },
	}
	cmd.Flags().StringVar(&options.mcp, "mcp", "", "an MCP server's `command` line or URL, in place of TOOLS")
	cmd.Flags().StringSliceVar(&options.servers, "server", nil, "take only the server of this `name` from an mcpServers file (repeatable)")
	cmd.Flags().StringVar(&options.dir, "dir", ".", "`folder` for toolmend.yaml and the suite")
	cmd.Flags().StringVar(&options.name, "name", "my-tools", "`name` of the suite and its folder")
	cmd.Flags().StringVar(&options.model, "model", "", "`model` that a bare \"eval run\" will use")
	return cmd
}

func (o initOptions) run(cmd *cobra.Command, toolsPath string) error {
	if !filepath.IsLocal(o.name) {
		return fmt.Errorf("--name %q must be a folder inside --dir", o.name)
	}
	folder, configPath := filepath.Join(o.dir, o.name), filepath.Join(o.dir, config.DefaultPath)
	source, err := o.toolSource(cmd.Context(), toolsPath, folder)
	if err != nil {
		return err
	}
	now := time.Now().UTC().Truncate(24 * time.Hour).Add(9 * time.Hour)
	cases, skipped := generate.Starter(source.Tools, now)
	if err := generate.WriteSuite(folder, source, cases, now); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is already there, and nothing was changed: choose another --name or --dir", folder)
	} else if err != nil {
		return err
	}
	for _, reason := range skipped {
		warn(cmd, "%v", reason)
	}
	out := cmd.OutOrStdout()
	if source.Server == nil {
		fmt.Fprintf(out, "Wrote %s, with %d starter cases and a copy of your tools.\n", terminal.Line(folder), len(cases))
		fmt.Fprintf(out, "Runs read that copy: edit descriptions in %s.\n", terminal.Line(filepath.Join(folder, generate.ToolsFile)))
	} else {
		fmt.Fprintf(out, "Wrote %s, with %d starter cases for the server's %s.\n", terminal.Line(folder), len(cases), english.Plural(len(source.Tools.Names()), "tool", ""))
		fmt.Fprintln(out, "Every run lists the tools afresh. Calls reach the server only under --live-tools.")
	}
	for _, name := range source.KeyVariables {
		warn(cmd, "a key was left out of the suite: set %s in the environment of each run", name)
	}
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

func (o initOptions) toolSource(ctx context.Context, path, folder string) (generate.ToolSource, error) {
	switch file := cmp.Or(path, o.mcp); {
	case mcp.IsServersFile(file):
		return generate.ListServer(ctx, mcp.Config{File: filepath.ToSlash(file), Servers: o.servers}, folder)
	case len(o.servers) > 0:
		return generate.ToolSource{}, errors.New("--server picks from an mcpServers file, and this is none")
	case o.mcp != "":
		return generate.ListServer(ctx, mcp.Config{Server: mcp.Parse(o.mcp)}, folder)
	default:
		tools, err := dataset.LoadTools(path)
		return generate.ToolSource{Tools: tools}, err
	}
}
