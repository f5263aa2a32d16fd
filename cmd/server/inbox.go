package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"toolmend/internal/production/inbox"
	"toolmend/internal/production/redact"
	"toolmend/internal/store"
)

const day = 24 * time.Hour

type inboxFlags struct {
	tools       string
	patterns    []string
	noRedact    bool
	days, count int
}

func (f *inboxFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.tools, "tools", "", "`file` of tools, whose settings apply to the proxy and to captures, and whose schemas judge logs that carry none")
	flags.StringArrayVar(&f.patterns, "redact", nil, "also redact what this `regexp` matches in captures (repeatable)")
	flags.BoolVar(&f.noRedact, "no-redact", false, "store captures with their personal data and secrets")
	flags.IntVar(&f.days, "keep-capture-days", 30, "`days` for which a captured failure is kept; 0 sets no limit")
	flags.IntVar(&f.count, "keep-captures", 10_000, "most captured failures to keep; 0 sets no limit")
	cmd.MarkFlagsMutuallyExclusive("redact", "no-redact")
}

// open returns the inbox, which is swept until ctx ends.
func (f *inboxFlags) open(ctx context.Context, env environment) (*inbox.Inbox, error) {
	const maxDays = 36_500
	if f.days < 0 || f.days > maxDays || f.count < 0 {
		return nil, errors.New("--keep-capture-days must be from 0 to 36500, and --keep-captures cannot be negative")
	}
	options := inbox.Options{
		Tools: env.ToolsFile, Declared: env.Tools, Zone: env.Config.Zone(),
		NoRedact: f.noRedact, Keep: store.Retention{Age: time.Duration(f.days) * day, Count: f.count},
	}
	var err error
	if options.Redact, err = redact.New(slices.Concat(env.Config.Redact, f.patterns)...); err != nil {
		return nil, err
	}
	box := inbox.New(env.Store, options)
	go sweepHourly(ctx, box, env.Log)
	return box, nil
}

func sweepHourly(ctx context.Context, box *inbox.Inbox, log *slog.Logger) {
	for ticks := time.Tick(time.Hour); ; {
		if err := box.Sweep(ctx); err != nil && ctx.Err() == nil {
			log.Error("old captures could not be removed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
