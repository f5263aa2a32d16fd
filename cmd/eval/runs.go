package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"toolmend/internal/record"
	"toolmend/internal/report"
	"toolmend/internal/store"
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
			return report.WriteRuns(cmd.OutOrStdout(), runs)
		}
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Runs []record.StoredRun `json:"runs"`
		}{append([]record.StoredRun{}, runs...)})
	}
	return cmd
}
