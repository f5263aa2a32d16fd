package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/record"
	"toolmend/internal/report"
	"toolmend/internal/store"
)

// flipsExplained is how many flips of each direction a report gives a reason for.
const flipsExplained = 500

// reportFlags are shared by eval report and eval compare.
type reportFlags struct {
	database                       *string
	format, cases, out, configPath string
	json, allowMissingBaseline     bool
}

func addReportFlags(cmd *cobra.Command) *reportFlags {
	f := &reportFlags{database: databaseFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "text", "one of "+strings.Join(report.Formats(), ", "))
	flags.BoolVar(&f.json, "json", false, "the same as --format json")
	flags.StringVar(&f.cases, "cases", "all", "count these cases only: prompt, replay or all")
	flags.StringVar(&f.out, "out", "", "write to this `file` instead of standard output")
	flags.StringVar(&f.configPath, "config", "", "configuration `file` with the gate's limits (default toolmend.yaml, if there is one)")
	flags.BoolVar(&f.allowMissingBaseline, "allow-missing-baseline", false, "if the baseline is not there, judge only must_pass cases and limits")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return f
}

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report REF",
		Short: "Write a run's rates as a table, a page or data",
		Long: "Write a run's rates as a table, a page or data.\n\n" +
			"REF is a run id, a label (its newest run), latest or a bundle file. With --baseline the\n" +
			"report includes the gate's verdict, but still exits 0: eval compare exits by the verdict.",
		Example: "  bin/eval report latest --format html --out report.html\n" +
			"  bin/eval report tonight.bundle --baseline baseline.bundle --format markdown",
		Args: cobra.ExactArgs(1),
	}
	f := addReportFlags(cmd)
	baseline := cmd.Flags().String("baseline", "", "include the gate's verdict against this `REF`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := f.open(cmd.Context(), args[0], *baseline)
		if err != nil {
			return err
		}
		defer input.Store.Close()
		if cmd.Flags().Changed("baseline") {
			if input.Verdict, err = f.judge(cmd.Context(), *baseline, input); err != nil {
				return err
			}
		}
		return f.write(cmd, input)
	}
	return cmd
}

// open checks the flags, and finds the run. The caller closes its store.
func (f *reportFlags) open(ctx context.Context, ref, baseline string) (input report.Input, err error) {
	if f.json {
		f.format = "json"
	}
	if err := report.CheckFormat(f.format); err != nil {
		return input, err
	}
	kinds := map[string]record.CaseKind{"all": record.AllCases, "prompt": record.PromptCases, "replay": record.ReplayCases}
	kind, known := kinds[f.cases]
	if !known {
		return input, fmt.Errorf("--cases must be prompt, replay or all, not %q", f.cases)
	}
	if err := checkOut(f.out, *f.database, f.configPath, ref, baseline); err != nil {
		return input, err
	}
	input.Kind = kind
	input.Store, input.Run, err = openRef(ctx, *f.database, ref)
	return input, err
}

func (f *reportFlags) judge(ctx context.Context, baseline string, input report.Input) (*gate.Verdict, error) {
	file, err := config.Load(f.configPath)
	if err != nil {
		return nil, err
	}
	var base *gate.Side
	if st, run, err := openRef(ctx, *f.database, baseline); err == nil {
		defer st.Close()
		base = &gate.Side{Store: st, Run: run}
	} else if !f.allowMissingBaseline || !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("baseline: %w", err)
	}
	next := gate.Side{Store: input.Store, Run: input.Run}
	verdict, err := gate.Judge(ctx, base, next, file.Gate, gate.Options{Kind: input.Kind, Reasons: flipsExplained})
	return &verdict, err
}

func (f *reportFlags) write(cmd *cobra.Command, input report.Input) error {
	for _, warning := range report.Warnings(f.format, input) {
		warn(cmd, "%s", warning)
	}
	write := func(w io.Writer) error { return report.Write(cmd.Context(), w, f.format, input) }
	if f.out == "" {
		return write(cmd.OutOrStdout())
	}
	return replaceFile(f.out, write)
}
