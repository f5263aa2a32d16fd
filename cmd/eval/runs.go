package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

func newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the runs in the database, the newest first", Args: cobra.NoArgs}
	var query store.RunQuery
	dbPath := databaseFlag(cmd)
	cmd.Flags().StringVar(&query.Label, "label", "", "only runs with this `label`")
	cmd.Flags().StringVar(&query.Model, "model", "", "only runs of this `model`")
	cmd.Flags().IntVar(&query.Limit, "limit", 20, "list at most `N` runs, or all with 0")
	asJSON := cmd.Flags().Bool("json", false, "print the runs with their provenance as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if query.Limit < 0 {
			return errors.New("--limit cannot be negative")
		}
		st, err := store.OpenExisting(*dbPath)
		if err != nil {
			return err
		}
		defer st.Close()
		runs, err := st.Runs(cmd.Context(), query)
		if err != nil {
			return err
		}
		if !*asJSON {
			return listRuns(cmd.OutOrStdout(), runs)
		}
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Runs []store.Run `json:"runs"`
		}{append([]store.Run{}, runs...)})
	}
	return cmd
}

func listRuns(out io.Writer, runs []store.Run) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tlabel\tstarted (UTC)\tstatus\ttrials\terrors\tmodels\tpolicies")
	for _, run := range runs {
		var models, policies []string
		for _, model := range run.Models {
			models = append(models, model.Name)
		}
		for _, policy := range run.Policies {
			policies = append(policies, policy.Name)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d/%d\t%d\t%s\t%s\n",
			terminal.Line(run.ID), terminal.Line(cmp.Or(run.Label, "-")), run.StartedAt.UTC().Format("2006-01-02 15:04"), statusOf(run),
			run.Done, run.Planned(), run.Errors, terminal.Line(strings.Join(models, ",")), terminal.Line(strings.Join(policies, ",")))
	}
	return table.Flush()
}

// statusOf adds to a run's status what it lacks.
func statusOf(run store.Run) string {
	var notes []string
	if missing := run.MissingShards(); len(missing) > 0 {
		numbers := make([]string, len(missing))
		for i, shard := range missing {
			numbers[i] = strconv.Itoa(shard)
		}
		notes = append(notes, fmt.Sprintf("lacks shard %s of %d", strings.Join(numbers, ","), run.ShardCount))
	}
	if run.Pruned {
		notes = append(notes, "pruned")
	}
	if len(notes) == 0 {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, strings.Join(notes, "; "))
}
