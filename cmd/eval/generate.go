package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset/generate"
	"toolmend/internal/runner"
	"toolmend/internal/text/terminal"
)

// draftTemperature replaces the usual 0, at which drafts would sound alike.
const draftTemperature = 0.7

type generateFlags struct {
	modelFlags
	model, out string
	tools      []string
	drafts     int
	seed       uint64
}

func newGenerateCommand() *cobra.Command {
	f := &generateFlags{}
	cmd := &cobra.Command{
		Use:   "generate SUITE",
		Short: "Have a model draft prompt cases for your tools",
		Long: "Sample valid arguments, have a model word a request for them, and keep them as the expectation.\n" +
			"Some requests leave a required field out, and expect a question. A draft that does not\n" +
			"carry its values is discarded. SUITE may also be a file of tools.",
		Example: "  bin/eval generate my-tools --model qwen3:8b --drafts 40",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.Lookup("temperature").Usage += fmt.Sprintf(" (default %v)", draftTemperature)
	flags.StringVarP(&f.model, "model", "m", "", "the `model` that writes (default: the first in toolmend.yaml's defaults)")
	flags.StringVar(&f.out, "out", "", "the .jsonl `file` to add cases to (default generated.jsonl in the suite's folder)")
	flags.StringArrayVar(&f.tools, "tool", nil, "only the tool of this `name` (repeatable)")
	flags.IntVar(&f.drafts, "drafts", 20, "requests to have written, taking the tools in turn")
	flags.Uint64Var(&f.seed, "seed", 0, "seed of the arguments and of the model (default: a new one)")
	return cmd
}

func (f *generateFlags) run(cmd *cobra.Command, ref string) error {
	if f.drafts < 1 {
		return errors.New("--drafts must be at least 1")
	}
	job, err := generate.NewJob(ref, f.out, f.tools)
	if err != nil {
		return err
	}
	writer, err := f.connect(cmd)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = uint64(rand.Uint32())
	}
	done, kept := 0, 0
	err = job.Run(cmd.Context(), writer, f.drafts, f.seed, func(draft generate.Draft) {
		verdict := "discarded, as " + draft.Reason
		if done++; draft.Case != nil {
			kept, verdict = kept+1, "kept"
		}
		fmt.Fprintln(cmd.ErrOrStderr(), terminal.Line(fmt.Sprintf("%d/%d %s: %.200s", done, f.drafts, verdict, draft.Request)))
	})
	fmt.Fprintf(cmd.OutOrStdout(), "Kept %d of %d drafts in %s (seed %d).\n", kept, done, terminal.Line(filepath.ToSlash(job.Out)), f.seed)
	if errors.Is(err, generate.ErrNoAnswer) {
		return exitError{exitInconclusive, err}
	}
	if err == nil && kept == 0 {
		warn(cmd, "no draft was kept: try more drafts, or a larger model")
	}
	return err
}

func (f *generateFlags) connect(cmd *cobra.Command) (chat.ConfiguredModel, error) {
	settings, err := config.Load(f.configPath)
	if err != nil {
		return chat.ConfiguredModel{}, err
	}
	name := cmp.Or(f.model, cmp.Or(settings.Defaults.Models...))
	if name == "" {
		return chat.ConfiguredModel{}, runner.ErrNoModelNamed
	}
	via, err := f.connection(cmd)
	if err != nil {
		return chat.ConfiguredModel{}, err
	}
	via.Override.Temperature = cmp.Or(via.Override.Temperature, new(draftTemperature))
	return backend.Connect(cmd.Context(), settings, name, via)
}
