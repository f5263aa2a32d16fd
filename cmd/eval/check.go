package main

import (
	"bufio"
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/grade"
	"toolmend/internal/report"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Judge and repair recorded replies, with no model",
		Long: "Judge the recorded reply of each replay case, repair it where that loses and invents\n" +
			"nothing, compare its values with the conversation, and grade it. FILE is a file of\n" +
			"cases, a suite's folder or a bundled suite.\n" +
			"The exit code is 0 whatever the verdicts.",
		Example: "  bin/eval check calendar\n  bin/eval check failures.jsonl --json --policy best",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "write one JSON line a case")
	policyName := cmd.Flags().StringP("policy", "p", "", "do all that this `policy` does without a model (default: repair alone)")
	configPath := cmd.Flags().String("config", "", "read the policy from this `file` (default: toolmend.yaml, if there is one)")
	cmd.RunE = func(cmd *cobra.Command, refs []string) error {
		policy, _ := config.Preset("repair")
		if *policyName != "" {
			settings, err := config.Load(*configPath)
			if err == nil {
				policy, err = settings.Policy(*policyName)
			}
			if err != nil {
				return err
			}
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		if *asJSON {
			err := checkReplies(cmd, refs, policy, func(id string, checked grade.Checked) error {
				return report.WriteCheckLine(out, id, checked)
			})
			return errors.Join(err, out.Flush())
		}
		table := report.NewCheckTable(out)
		err := checkReplies(cmd, refs, policy, table.Add)
		return errors.Join(err, table.Close(), out.Flush())
	}
	return cmd
}

// checkReplies passes each replay case's judgement to write. It goes on past a
// damaged case, so that the others are not lost, and fails at the end.
func checkReplies(cmd *cobra.Command, refs []string, policy config.Policy, write func(id string, checked grade.Checked) error) error {
	const maxFaults = 20
	var faults []error
	prompts := 0
	for _, ref := range refs {
		suite, err := dataset.OpenNamed(ref)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for c, err := range suite.Cases() {
			if err = cmp.Or(cmd.Context().Err(), err); err != nil {
				if faults = append(faults, err); len(faults) >= maxFaults || cmd.Context().Err() != nil {
					return errors.Join(faults...)
				}
			} else if _, reply := c.Split(); reply == nil {
				prompts++
			} else if err := write(c.ID, grade.Reply(c, *reply, policy)); err != nil {
				return err
			}
		}
	}
	if prompts > 0 {
		warn(cmd, "prompt cases have no recorded reply to check: %d skipped (eval run puts them to a model)", prompts)
	}
	return errors.Join(faults...)
}
