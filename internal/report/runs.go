package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"toolmend/internal/record"
	"toolmend/internal/text/terminal"
)

// WriteRuns lists runs as a table.
func WriteRuns(out io.Writer, runs []record.StoredRun) error {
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
			terminal.Line(run.ID), terminal.Line(cmp.Or(run.Label, "-")), run.StartedAt.UTC().Format("2006-01-02 15:04"), RunStatus(run),
			run.Done, run.Planned(), run.Errors, terminal.Line(strings.Join(models, ",")), terminal.Line(strings.Join(policies, ",")))
	}
	return table.Flush()
}

// RunStatus is a run's status, followed by its missing shards and whether it was pruned.
func RunStatus(run record.StoredRun) string {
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
