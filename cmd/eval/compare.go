package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"toolmend/internal/gate"
	"toolmend/internal/record"
)

func newCompareCommand() *cobra.Command {
	var baseArm, nextArm gate.Arm
	cmd := &cobra.Command{
		Use:   "compare BASE NEW",
		Short: "Say whether a run, a model or a policy is worse than another, or whether that is noise",
		Long: "Say whether a run is worse than its baseline, or whether that is noise.\n\n" +
			"BASE and NEW are each a run id, a label (its newest run), latest or a bundle file.\n" +
			"The flags for models and policies pair one of each instead; within one run, name it once.\n" +
			"Exit codes: 0 the gate passed, 1 it failed, 2 bad usage or input, 3 inconclusive.",
		Example: "  bin/eval compare baseline.bundle latest\n" +
			"  bin/eval compare latest --base-policy agent --policy best\n" +
			"  bin/eval compare latest --base-model qwen3:8b --model qwen3:4b --policy best",
		Args: func(cmd *cobra.Command, args []string) error {
			if baseArm != nextArm {
				return cobra.RangeArgs(1, 2)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
	}
	f := addReportFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&nextArm.Model, "model", "m", "", "compare only this `model` of NEW")
	flags.StringVarP(&nextArm.Policy, "policy", "p", "", "compare only this `policy` of NEW")
	flags.StringVar(&baseArm.Model, "base-model", "", "with this `model` of BASE (default: the same, or its only one)")
	flags.StringVar(&baseArm.Policy, "base-policy", "", "with this `policy` of BASE (default: the same, or its only one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, baseRef := cmd.Context(), args[0]
		input, err := f.open(ctx, args[len(args)-1], baseRef)
		if err != nil {
			return err
		}
		defer input.Store.Close()
		if baseArm == (gate.Arm{}) && nextArm == (gate.Arm{}) {
			input.Verdict, err = f.judge(ctx, baseRef, input)
		} else {
			base := gate.Side{Store: input.Store, Run: input.Run}
			next := base
			if baseRef != args[len(args)-1] {
				st, run, err := openRef(ctx, *f.database, baseRef)
				if err != nil {
					return fmt.Errorf("baseline: %w", err)
				}
				defer st.Close()
				base = gate.Side{Store: st, Run: run}
			}
			input.Verdict, err = judgeRows(cmd, gate.Row{Side: base, Arm: baseArm}, gate.Row{Side: next, Arm: nextArm}, input.Kind)
		}
		if err != nil {
			return err
		}
		return errors.Join(verdictStatus(*input.Verdict), f.write(cmd, input))
	}
	return cmd
}

// judgeRows compares one model and policy of each side, after filling in those that the flags leave out.
func judgeRows(cmd *cobra.Command, base, next gate.Row, kind record.CaseKind) (_ *gate.Verdict, err error) {
	if next.Arm, err = pickArm(next, base.Arm, "--"); err != nil {
		return nil, err
	}
	if base.Arm, err = pickArm(base, next.Arm, "--base-"); err != nil {
		return nil, err
	}
	if base.Arm == next.Arm && base.Run.ID == next.Run.ID {
		return nil, fmt.Errorf("both sides are %s: name one with --base-model or --base-policy, and the other with --model or --policy", next.Arm)
	}
	verdict, err := gate.JudgeRows(cmd.Context(), base, next, gate.Options{Kind: kind, Reasons: flipsExplained})
	return &verdict, err
}

// pickArm fills in a model or policy that was not given: the run's only one, or else the other side's.
func pickArm(row gate.Row, other gate.Arm, flagPrefix string) (gate.Arm, error) {
	pick := func(what, given, others string, nameOf func(gate.Arm) string) (string, error) {
		var names []string
		for _, arm := range row.Run.Arms() {
			if !slices.Contains(names, nameOf(arm)) {
				names = append(names, nameOf(arm))
			}
		}
		if given == "" && len(names) == 1 {
			return names[0], nil
		}
		if given = cmp.Or(given, others); !slices.Contains(names, given) {
			return "", fmt.Errorf("%s%s must be one of %q, which run %s has", flagPrefix, what, names, row.Run.ID)
		}
		return given, nil
	}
	model, modelErr := pick("model", row.Model, other.Model, func(arm gate.Arm) string { return arm.Model })
	policy, policyErr := pick("policy", row.Policy, other.Policy, func(arm gate.Arm) string { return arm.Policy })
	return gate.Arm{Model: model, Policy: policy}, cmp.Or(modelErr, policyErr)
}
