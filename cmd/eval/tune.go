package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/config"
	"toolmend/internal/record"
	"toolmend/internal/runner"
	"toolmend/internal/runner/tune"
	"toolmend/internal/text/terminal"
)

// tuneFlags are the flags of `eval tune`.
type tuneFlags struct {
	modelFlags
	request  tune.Request
	database *string
	json     bool
}

func newTuneCommand() *cobra.Command {
	f := &tuneFlags{}
	cmd := &cobra.Command{
		Use:   "tune SUITE --model M --out DIR",
		Short: "Propose edits from the misses, and prove them on unseen cases",
		Long: "Read a model's misses, try edits of descriptions, the system prompt and the policy, and test\n" +
			"those that help on cases that were kept unseen. DIR gets a ready suite and a diff; your files\n" +
			"are not touched. The same command resumes after an interruption. Proving nothing is exit 0.",
		Example: "  bin/eval tune my-tools --model qwen3:4b --policy best --out tuned",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.request.Suite = args[0]
			return f.run(cmd)
		},
	}
	f.database = databaseFlag(cmd)
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.request.Model, "model", "m", "", "the `model` to tune for (default: the configuration's, if it names one)")
	flags.StringVar(&f.request.Out, "out", "", "new `folder` for the tuned suite and the diff")
	flags.StringVarP(&f.request.Policy, "policy", "p", "", "keep this `policy` as it is (default: start from the first default one, and edit it too)")
	flags.StringVar(&f.request.Proposer, "proposer", "", "a stronger `model` that suggests more edits")
	flags.DurationVar(&f.request.Budget, "time-budget", time.Hour, "the models' time in all")
	flags.IntVar(&f.request.Seed, "seed", 1, "seed of the split and of the trials")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	return cmd
}

func (f *tuneFlags) complete(cmd *cobra.Command) (err error) {
	request := &f.request
	if request.Config, err = config.Load(f.configPath); err != nil {
		return err
	}
	if defaults := request.Config.Defaults.Models; len(defaults) == 1 {
		request.Model = cmp.Or(request.Model, defaults[0])
	}
	switch {
	case request.Model == "":
		return runner.ErrNoModelNamed
	case request.Out == "":
		return errors.New("name a new folder for the result, such as --out tuned")
	case request.Budget <= 0:
		return errors.New("--time-budget must be more than zero, such as 30m")
	}
	request.ConfigPath, request.Database = cmp.Or(f.configPath, config.DefaultPath), *f.database
	request.Progress = func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), terminal.Line(text)) }
	request.Connection, err = f.connection(cmd)
	return err
}

func (f *tuneFlags) run(cmd *cobra.Command) error {
	if err := f.complete(cmd); err != nil {
		return err
	}
	result, err := tune.Run(cmd.Context(), f.request)
	switch {
	case errors.Is(err, context.Canceled):
		return exitError{exitInconclusive, errors.New("interrupted; every reply is kept, and the same command resumes")}
	case errors.Is(err, backend.ErrNoServer) || errors.Is(err, tune.ErrNoTrials):
		return exitError{exitInconclusive, fmt.Errorf("%w; the same command resumes", err)}
	case err != nil:
		return err
	}
	if f.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), terminal.Text(f.summary(cmd, result)))
	return err
}

func (f *tuneFlags) summary(cmd *cobra.Command, result *tune.Result) string {
	var text strings.Builder
	fmt.Fprintln(&text, result.Headline())
	if len(result.Broken) > 0 {
		fmt.Fprintf(&text, "No longer right: %s\n", terminal.Line(strings.Join(result.Broken, ", ")))
	}
	for i, edit := range result.Edits {
		fmt.Fprintf(&text, "\n%d. Edit %s\n", i+1, terminal.Line(edit.Target()))
		if edit.Kind != record.EditSystemPrompt && edit.Before != "" {
			fmt.Fprintf(&text, "   - %s\n", terminal.Line(edit.Before))
		}
		for line := range strings.SplitSeq(edit.After, "\n") {
			fmt.Fprintf(&text, "   + %s\n", terminal.Line(line))
		}
		fmt.Fprintf(&text, "   for: %s\n", terminal.Line(edit.Why))
	}
	fmt.Fprintf(&text, "\n%s tried on %d other cases, with %d model calls in all.\n", english.Plural(result.Tried, "edit", ""), len(result.SearchCases), result.ModelCalls)
	if len(result.Edits) == 0 {
		return text.String()
	}
	var database, root string
	if cmd.Flags().Changed("db") {
		database = " --db " + shellWord(*f.database)
	}
	if here, _ := filepath.Abs("."); !sameFile(here, result.DiffRoot) {
		root = " -d " + shellWord(result.DiffRoot)
	}
	program := programAsTyped(os.Args[0], false)
	fmt.Fprintf(&text, "Compare: %s compare %s %s%s\n", program, result.BeforeRun, result.AfterRun, database)
	fmt.Fprintf(&text, "Run:     %s run --config %s%s\n", program, shellWord(filepath.Join(f.request.Out, config.DefaultPath)), database)
	// A bundled suite has no files to patch.
	if _, err := os.Stat(f.request.Suite); err == nil && result.Gained() {
		fmt.Fprintf(&text, "Apply:   patch -p1%s < %s\n", root, shellWord(result.Diff))
	}
	return text.String()
}
