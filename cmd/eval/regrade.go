package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/report"
	"toolmend/internal/runner"
	"toolmend/internal/store"
)

func newRegradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "regrade REF [SUITE...]",
		Short: "Grade a run's transcripts by today's expectations, with no model",
		Long: "Grade a run's transcripts by today's expectations, as a new run that becomes latest.\n\n" +
			"REF is a run id, a label, latest or a bundle file. The expectations come from the run's own\n" +
			"suites, or from each SUITE if they have moved. No model is called, and REF stays as it is.",
		Example: "  bin/eval regrade latest\n  bin/eval regrade baseline.bundle my-tools --out regraded.bundle",
		Args:    cobra.MinimumNArgs(1),
	}
	var request runner.Request
	database := databaseFlag(cmd)
	cmd.Flags().StringVar(&request.Label, "label", "", "a name for the new run, usable as a REF")
	out := cmd.Flags().String("out", "", "write the new run to a bundle `file`")
	asJSON := cmd.Flags().Bool("json", false, "print the results as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		if request.Label == store.Latest {
			return errReservedName
		}
		request.Selection.Suites = args[1:]
		reportPlanTo(cmd, &request)
		var from runner.Stored
		if from.Store, from.Run, err = openRef(ctx, *database, args[0]); err != nil {
			return err
		}
		defer from.Store.Close()
		job, err := runner.PlanRegrade(ctx, request, from)
		if err != nil {
			return err
		}
		if err := checkOut(*out, *database, "", append(job.Files, args[0])...); err != nil {
			return err
		}
		input := report.Input{}
		if input.Store, err = store.Open(*database); err != nil {
			return err
		}
		defer input.Store.Close()
		if err := job.Create(ctx, input.Store); err != nil {
			return err
		}
		changed, err := job.Regrade(ctx)
		if err != nil {
			return err
		}
		request.Note(fmt.Sprintf("run %s regrades run %s: the grade of %s changed", job.Run.ID, from.Run.ID, english.Plural(changed, "trial", "")))
		if input.Run, err = input.Store.FindRun(ctx, job.Run.ID); err != nil {
			return err
		}
		if err := report.Write(ctx, cmd.OutOrStdout(), textOrJSON(*asJSON), input); err != nil || *out == "" {
			return err
		}
		return writeBundle(ctx, input.Store, job.Run.ID, *out)
	}
	return cmd
}
