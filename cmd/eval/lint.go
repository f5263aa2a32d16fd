package main

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/config"
	"toolmend/internal/contract/lint"
)

func newLintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint SUITE...",
		Short: "Find what will confuse a model, and what the backend hides from it",
		Long: "Find constraints that the backend never shows the model, schemas that it refuses, missing\n" +
			"descriptions, confusable names, and examples or expected calls that fail their own schema.\n" +
			"SUITE may also be a tools file, or a folder of them. The exit code is 0 whatever the findings.",
		Example: "  bin/eval lint calendar\n  bin/eval lint tools.json --backend llama-server --json",
		Args:    cobra.MinimumNArgs(1),
	}
	backendName := cmd.Flags().String("backend", string(lint.Ollama), "the model `server`: ollama, openai or llama-server")
	reveal := cmd.Flags().Bool("reveal", false, "take the tools as a policy with reveal shows them")
	model := cmd.Flags().StringP("model", "m", "", "ask the server what it shows this `model`, which loads it")
	asJSON := cmd.Flags().Bool("json", false, "write JSON")
	cmd.RunE = func(cmd *cobra.Command, refs []string) error {
		if strings.HasPrefix(*model, "openai:") && !cmd.Flags().Changed("backend") {
			*backendName = string(lint.OpenAI)
		}
		server, err := lint.ParseBackend(*backendName)
		if err != nil {
			return err
		}
		report := lint.NewReport(server, *reveal)
		if *model != "" {
			settings, err := config.Load("")
			if err != nil {
				return err
			}
			connected, err := backend.Connect(cmd.Context(), settings, *model, backend.Connection{})
			if err != nil {
				return err
			}
			report.ForModel(connected.ModelInfo)
		}
		for _, ref := range refs {
			if err := report.Add(ref); err != nil {
				return err
			}
		}
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		}
		return report.WriteText(cmd.OutOrStdout())
	}
	return cmd
}
