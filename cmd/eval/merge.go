package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/report"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

func newMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge BUNDLE...",
		Short: "Add bundles to the database, joining the shards of a run",
		Long: "Add bundles to the database, joining the shards of a run.\n\n" +
			"The order does not matter, and merging a bundle again changes nothing. Shards whose\n" +
			"models, options, policies or cases differ are refused. A run that lacks a shard is\n" +
			"stored as incomplete.",
		Example: "  bin/eval merge shard-*.bundle --out nightly.bundle",
		Args:    cobra.MinimumNArgs(1),
	}
	dbPath := databaseFlag(cmd)
	outPath := cmd.Flags().String("out", "", "also write the merged run to this bundle `file`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		// A mistyped name should not leave half a merge behind.
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil {
				return err
			} else if info.IsDir() {
				return fmt.Errorf("%s is a folder: name the bundles in it", path)
			}
		}
		if err := checkOut(*outPath, *dbPath, "", paths...); err != nil {
			return err
		}
		var merged []store.Merged
		var runIDs []string
		err := changeDatabase(*dbPath, func(st *store.Store) error {
			merged, runIDs = nil, nil
			for _, path := range paths {
				one, err := mergeFile(cmd.Context(), st, path)
				if err != nil {
					return err
				}
				if merged = append(merged, one); !slices.Contains(runIDs, one.RunID) {
					runIDs = append(runIDs, one.RunID)
				}
			}
			if *outPath != "" && len(runIDs) > 1 {
				return errors.New("--out takes one run, but these bundles hold several (shards need the same --run-id): " + strings.Join(runIDs, ", "))
			}
			return nil
		})
		if err != nil {
			return err
		}
		for i, path := range paths {
			reportMerged(cmd, path, merged[i])
		}
		st, err := store.OpenExisting(*dbPath)
		if err != nil {
			return err
		}
		defer st.Close()
		for _, id := range runIDs {
			run, err := st.FindRun(cmd.Context(), id)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "run %s: %s, %s of %s\n",
				terminal.Line(id), report.RunStatus(run), humanize.Comma(int64(run.Done)), english.Plural(run.Planned(), "trial", ""))
		}
		if *outPath == "" {
			return nil
		}
		return writeBundle(cmd.Context(), st, runIDs[0], *outPath)
	}
	return cmd
}

func reportMerged(cmd *cobra.Command, path string, merged store.Merged) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s added, %s already there\n",
		terminal.Line(path), english.Plural(merged.Added, "trial", ""), humanize.Comma(int64(merged.Skipped)))
	if merged.Conflicts > 0 {
		warn(cmd, "%s has %s that run %s already had from another time; the stored ones stay (a new run needs a new --run-id)",
			path, english.Plural(merged.Conflicts, "trial", ""), merged.RunID)
	}
}
