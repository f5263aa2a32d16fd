package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/spf13/cobra"

	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

const (
	pushRoute   = "/api/v1/runs"
	pushTries   = 4
	pushTimeout = 10 * time.Minute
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
		target, err := pushURL(args[1])
		if err != nil {
			return err
		}
		st, run, err := openRef(cmd.Context(), *dbPath, args[0])
		if err != nil {
			return err
		}
		defer st.Close()
		if err := pushRun(cmd.Context(), st, run.ID, args[1]); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "pushed run %s (%d trials) to %s\n", terminal.Line(run.ID), run.Done, target.Host)
		return nil
	}
	return cmd
}

// pushURL takes the address of a dashboard, with or without the route.
func pushURL(dashboard string) (*url.URL, error) {
	target, err := url.Parse(dashboard)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, errors.New("the dashboard's URL must be like http://127.0.0.1:8080 or https://evals.example.com")
	}
	target.Path = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), pushRoute) + pushRoute
	return target, nil
}

// pushRun sends a run as a bundle. Merging is idempotent, so it tries again when
// the dashboard is out of reach; if it stays so, the exit code is inconclusive.
func pushRun(ctx context.Context, st *store.Store, runID, dashboard string) error {
	target, err := pushURL(dashboard)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "toolmend-*.bundle")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	if err := st.Export(ctx, runID, file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, postBundle(ctx, target, io.NewSectionReader(file, 0, size))
	}, backoff.WithMaxTries(pushTries))
	if err != nil {
		return fmt.Errorf("push run %s to %s: %w", runID, target.Host, err)
	}
	return nil
}

func postBundle(ctx context.Context, target *url.URL, bundle *io.SectionReader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bundle)
	if err != nil {
		return backoff.Permanent(err)
	}
	request.ContentLength = bundle.Size()
	request.Header.Set("Content-Type", "application/gzip")
	request.Header.Set("Accept", "application/json")
	if token := strings.TrimSpace(os.Getenv("TOOLMEND_TOKEN")); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{
		Timeout: pushTimeout,
		// A redirect would turn the POST into a GET, whose 200 would pass for success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return exitError{exitInconclusive, err}
	}
	defer response.Body.Close()

	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return backoff.Permanent(fmt.Errorf("the server redirects to %q: give the dashboard's own URL", response.Header.Get("Location")))
	case status == http.StatusUnauthorized:
		return backoff.Permanent(errors.New("the dashboard wants its token: set TOOLMEND_TOKEN to the one that it was started with"))
	case status/100 == 5 || status == http.StatusTooManyRequests:
		return exitError{exitInconclusive, refusal(response)}
	default:
		return backoff.Permanent(refusal(response))
	}
}

// refusal quotes the reason that the dashboard gave.
func refusal(response *http.Response) error {
	var reason struct{ Error, Message string }
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&reason) != nil || reason.Error+reason.Message == "" {
		return errors.New(response.Status)
	}
	return fmt.Errorf("%s: %s", response.Status, reason.Error+reason.Message)
}
