package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare BASE NEW",
		Short: "Say whether a run is worse than its baseline, or whether that is noise",
		Long: "Say whether a run is worse than its baseline, or whether that is noise.\n\n" +
			"BASE and NEW are each a run id, a label (its newest run), latest or a bundle file.\n" +
			"Exit codes: 0 the gate passed, 1 it failed, 2 bad usage or input, 3 inconclusive.",
		Example: "  bin/eval compare baseline.bundle latest",
		Args:    cobra.ExactArgs(2),
	}
	f := addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := f.open(cmd.Context(), args[1], args[0])
		if err != nil {
			return err
		}
		defer input.Store.Close()
		if input.Verdict, err = f.judge(cmd.Context(), args[0], false, input, false); err != nil {
			return err
		}
		return errors.Join(verdictStatus(*input.Verdict), f.write(cmd, input))
	}
	return cmd
}
