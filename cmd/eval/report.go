package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/gate"
	"toolmend/internal/report"
	"toolmend/internal/store"
)

// reportFlags are shared by eval report and eval compare.
type reportFlags struct {
	database                       *string
	format, cases, out, configPath string
	json                           bool
}

func addReportFlags(cmd *cobra.Command) *reportFlags {
	f := &reportFlags{database: databaseFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "text", "one of "+strings.Join(report.Formats(), ", "))
	flags.BoolVar(&f.json, "json", false, "the same as --format json")
	flags.StringVar(&f.cases, "cases", "all", "count these cases only: prompt, replay or all")
	flags.StringVar(&f.out, "out", "", "write to this `file` instead of standard output")
	flags.StringVar(&f.configPath, "config", "", "configuration `file` with the gate's limits (default toolmend.yaml, if there is one)")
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
	firstNight := cmd.Flags().Bool("allow-missing-baseline", false, "without that baseline, judge only must_pass cases and limits")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := f.open(cmd.Context(), args[0], *baseline)
		if err != nil {
			return err
		}
		defer input.Store.Close()
		if cmd.Flags().Changed("baseline") {
			// The verdict is the one that eval run reached, so its extra tries count.
			tried, err := input.Store.HasExtraTries(cmd.Context(), input.Run.ID)
			if err != nil {
				return err
			}
			if input.Verdict, err = f.judge(cmd.Context(), *baseline, *firstNight, input, tried); err != nil {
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
	kinds := map[string]store.CaseKind{"all": store.AllCases, "prompt": store.PromptCases, "replay": store.ReplayCases}
	kind, known := kinds[f.cases]
	if !known {
		return input, fmt.Errorf("--cases must be prompt, replay or all, not %q", f.cases)
	}
	if out, err := os.Stat(f.out); err == nil {
		for _, path := range []string{ref, baseline, *f.database} {
			if source, err := os.Stat(path); err == nil && os.SameFile(out, source) {
				return input, fmt.Errorf("--out would overwrite the runs in %s", path)
			}
		}
	}
	input.Kind = kind
	input.Store, input.Run, err = openRef(ctx, *f.database, ref)
	return input, err
}

func (f *reportFlags) judge(ctx context.Context, baseline string, mayBeMissing bool, input report.Input, useExtraTries bool) (*gate.Verdict, error) {
	file, err := config.Load(f.configPath)
	if err != nil {
		return nil, err
	}
	base, err := openBaseline(ctx, *f.database, baseline, mayBeMissing)
	if err != nil {
		return nil, err
	}
	if base != nil {
		defer base.Store.Close()
	}
	next := gate.Side{Store: input.Store, Run: input.Run}
	verdict, err := gate.Judge(ctx, base, next, file.Gate, gate.Options{UseExtraTries: useExtraTries, Kind: input.Kind})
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
