package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

func newPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Drop old transcripts, and keep their rates",
		Long: "Drop the transcripts of old runs, and give the space back.\n\n" +
			"A pruned run keeps its rates, its place in trends and its use as a baseline. It can no\n" +
			"longer be read, searched or replayed. Given both flags, a run is spared if either spares it.",
		Example: "  bin/eval prune --older-than 30d\n  bin/eval prune --keep 10 --dry-run",
		Args:    cobra.NoArgs,
	}
	var options store.PruneOptions
	dbPath := databaseFlag(cmd)
	olderThan := cmd.Flags().String("older-than", "", "prune runs that started longer ago than this `age`, such as 30d, 8w or 12h")
	cmd.Flags().IntVar(&options.Keep, "keep", 0, "spare the newest `N` runs")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only say what would be pruned")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case cmd.Flags().Changed("older-than"):
			age, err := parseAge(*olderThan)
			if err != nil {
				return err
			}
			options.Before = time.Now().Add(-age)
		case !cmd.Flags().Changed("keep"):
			return errors.New("say which runs to prune, with --older-than 30d or --keep 10")
		}
		if options.Keep < 0 {
			return errors.New("--keep cannot be negative")
		}
		st, err := store.OpenExisting(*dbPath)
		if err != nil {
			return err
		}
		defer st.Close()
		pruned, err := st.Prune(cmd.Context(), options)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		for _, id := range pruned.Runs {
			fmt.Fprintln(out, terminal.Line(id))
		}
		summary := fmt.Sprintf("%s of %s", english.Plural(pruned.Transcripts, "transcript", ""), english.Plural(len(pruned.Runs), "run", ""))
		if options.DryRun {
			fmt.Fprintf(out, "would drop %s\n", summary)
		} else {
			fmt.Fprintf(out, "dropped %s, and freed %.1f MB\n", summary, float64(pruned.Bytes)/1e6)
		}
		return nil
	}
	return cmd
}

// parseAge takes whole hours, days or weeks. It has no "m", which would be
// minutes to Go and months to many users, whose transcripts would all be gone.
func parseAge(text string) (time.Duration, error) {
	const longest = 200 * 365 * 24
	for suffix, hours := range map[string]uint64{"h": 1, "d": 24, "w": 7 * 24} {
		number, ok := strings.CutSuffix(text, suffix)
		if count, err := strconv.ParseUint(number, 10, 32); ok && err == nil {
			return time.Duration(min(count*hours, longest)) * time.Hour, nil
		}
	}
	return 0, fmt.Errorf("--older-than takes whole hours, days or weeks, such as 12h, 30d or 8w, not %q", text)
}
