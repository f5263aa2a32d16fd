package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

func newPushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push REF URL",
		Short: "Send a run to a dashboard",
		Long: "Send a run to the dashboard at URL, with the token in TOOLMEND_TOKEN.\n\n" +
			"REF is a run id, a label, latest or a bundle file. Sending a run again changes nothing.",
		Example: "  bin/eval push latest https://evals.example.com",
		Args:    cobra.ExactArgs(2),
	}
	dbPath := databaseFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := bundle.PushURL(args[1])
		if err != nil {
			return err
		}
		st, run, err := openRef(cmd.Context(), *dbPath, args[0])
		if err != nil {
			return err
		}
		defer st.Close()
		if err := pushRun(cmd.Context(), st, run.ID, target); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "pushed run %s (%d trials) to %s\n", terminal.Line(run.ID), run.Done, target.Host)
		return nil
	}
	return cmd
}

func pushRun(ctx context.Context, st *store.Store, runID string, target *url.URL) error {
	err := bundle.Push(ctx, target, os.Getenv("TOOLMEND_TOKEN"), func(w io.Writer) error { return st.Export(ctx, runID, w) })
	if err == nil {
		return nil
	}
	err = fmt.Errorf("push run %s to %s: %w", runID, target.Host, err)
	if _, ok := errors.AsType[bundle.UnavailableError](err); ok {
		return exitError{exitInconclusive, err}
	}
	return err
}
