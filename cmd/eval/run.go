package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"toolmend/internal/config"
	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/runner"
	"toolmend/internal/runner/execute"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

// runFlags are the flags of `eval run`.
type runFlags struct {
	modelFlags
	database              *string
	request               runner.Request
	repeat, seed          int
	concurrency           int
	shard, suite          string
	replay, rerun, resume string
	out, baseline, push   string
	pushURL               *url.URL
	allowMissingBaseline  bool
	budget                time.Duration
	shuffle, json         bool
	liveTools             bool
}

// resumeFlags may accompany --resume: they affect no figure, or are checked against the run.
var resumeFlags = []string{
	"resume", "db", "config", "json", "concurrency", "timeout", "pull", "out", "push",
	"baseline", "allow-missing-baseline", "time-budget", "shuffle", "agent", "live-tools", "tool-endpoint",
}

func newRunCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [SUITE...] --model M...",
		Short: "Run trials and report their rates",
		Long: "Run each case through the healing loop, for each model and policy, and report the rates.\n" +
			"A SUITE is a .jsonl file, a folder or a bundled suite's name; all bundled suites by default.",
		Example: "  bin/eval run --model qwen3:4b --limit 20\n" +
			"  bin/eval run mysuite --model qwen3:4b --policy feedback --policy best --baseline baseline.bundle",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, suites []string) error {
			f.request.Selection.Suites = suites
			return f.run(cmd)
		},
	}
	f.database = databaseFlag(cmd)
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.request.Models, "model", "m", nil, "an Ollama `model` at OLLAMA_HOST, or openai:NAME at OPENAI_BASE_URL (repeatable)")
	flags.StringSliceVarP(&f.request.Policies, "policy", "p", nil, "healing `policy` (repeatable; default feedback)")
	flags.StringVar(&f.request.Agent, "agent", "", "also measure your own agent, as the policy agent: a `command`, or a name in toolmend.yaml")
	flags.StringArrayVar(&f.request.Selection.Tags, "tag", nil, "only cases with this `tag` (repeatable)")
	flags.StringArrayVar(&f.request.Selection.IDs, "id", nil, "only the case with this `id` (repeatable)")
	flags.IntVar(&f.request.Selection.Limit, "limit", 0, "a seeded sample of `N` cases")
	flags.IntVar(&f.repeat, "repeat", 1, "trials of each case")
	flags.IntVar(&f.seed, "seed", 1, "seed of the sample and of the trials")
	flags.IntVar(&f.concurrency, "concurrency", 1, "requests at once; match it to the server's parallelism")
	flags.StringVar(&f.request.Label, "label", "", "a name for the run, usable as a REF")
	flags.BoolVar(&f.json, "json", false, "print the results as JSON")
	flags.StringVar(&f.out, "out", "", "write the run to a bundle `file`")
	flags.StringVar(&f.replay, "replay", "", "take the models' replies from a bundle `file`")
	flags.StringVar(&f.baseline, "baseline", "", "gate the run against `REF`: a run id, label, latest or bundle file")
	flags.BoolVar(&f.allowMissingBaseline, "allow-missing-baseline", false, "on the first night, gate on must_pass cases and limits alone")
	flags.StringVar(&f.resume, "resume", "", "finish the run `REF`, and retry its error trials")
	flags.StringVar(&f.rerun, "rerun", "", "make a new run with the settings of the run `REF`, apart from those given here")
	flags.StringVar(&f.suite, "suite", "", "with --rerun, only the suite of this `name`")
	flags.DurationVar(&f.budget, "time-budget", 0, "begin no case after this long, such as 45m; suites are covered evenly")
	flags.StringVar(&f.shard, "shard", "", "run only shard `I/N` of the cases, counting from 1; needs --run-id")
	flags.StringVar(&f.request.ID, "run-id", "", "the run's `id`, shared by its shards")
	flags.StringVar(&f.push, "push", "", "send the run to the dashboard at `URL`, with TOOLMEND_TOKEN")
	flags.StringVar(&f.request.ToolEndpoint, "tool-endpoint", "", "really execute calls by POSTing them to `URL`, in place of fixtures")
	flags.BoolVar(&f.shuffle, "shuffle", false, "take cases in seeded order, not in the order that suits the prompt cache")
	flags.BoolVar(&f.liveTools, "live-tools", false, "really execute the calls of run_through cases at the suite's MCP server, in place of fixtures")
	cmd.MarkFlagsMutuallyExclusive("replay", "rerun")
	cmd.MarkFlagsMutuallyExclusive("live-tools", "tool-endpoint")
	cmd.MarkFlagsMutuallyExclusive("live-tools", "replay")
	return cmd
}

var runIDPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]{0,127}$`)

var errReservedName = errors.New(`"latest" always means the newest run, so it cannot be a label or an id`)

const maxConcurrency = 1024

// check finds the bad flags, and bad combinations of them.
func (f *runFlags) check(cmd *cobra.Command) error {
	switch {
	case f.repeat < 1:
		return errors.New("--repeat must be at least 1")
	case f.concurrency < 1 || f.concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency must be from 1 to %d", maxConcurrency)
	case cmd.Flags().Changed("limit") && f.request.Selection.Limit < 1:
		return errors.New("--limit must be at least 1")
	case f.budget < 0:
		return errors.New("--time-budget cannot be negative")
	case f.request.Label == store.Latest || f.request.ID == store.Latest:
		return errReservedName
	case f.request.ID != "" && !runIDPattern.MatchString(f.request.ID):
		return errors.New("--run-id takes up to 128 letters, digits and . _ : -")
	case f.shard != "" && f.request.ID == "":
		return errors.New("--shard needs --run-id, the same for every shard")
	case f.shard != "" && f.baseline != "":
		return errors.New("one shard cannot be gated: run `eval merge` on all of them, then `eval compare`")
	case f.allowMissingBaseline && !cmd.Flags().Changed("baseline"):
		return errors.New("--allow-missing-baseline needs --baseline")
	case f.replay != "" && f.request.ToolEndpoint != "":
		return errors.New("a replay executes nothing: leave --tool-endpoint out")
	case f.rerun != "" && len(f.request.Selection.Suites) > 0 && !f.liveTools:
		return errors.New("--rerun takes its suites from the run: leave them out, or pick one with --suite")
	case f.suite != "" && f.rerun == "":
		return errors.New("--suite goes with --rerun: otherwise name suites as arguments")
	case f.request.ToolEndpoint != "" && execute.CheckEndpoint(f.request.ToolEndpoint) != nil:
		return errors.New("--tool-endpoint takes an http:// or https:// URL")
	}
	// An unset shell variable must not turn the run into one of another kind.
	for _, flag := range []string{"baseline", "replay", "rerun", "resume", "shard", "agent"} {
		if given := cmd.Flag(flag); given.Changed && given.Value.String() == "" {
			return fmt.Errorf("--%s is empty", flag)
		}
	}
	inputs := append([]string{f.replay, f.rerun, f.resume}, f.request.Selection.Suites...)
	return cmp.Or(checkOut(f.out, *f.database, f.configPath, inputs...), f.checkResume(cmd))
}

// complete checks the flags, and fills in the request.
func (f *runFlags) complete(cmd *cobra.Command) (err error) {
	request := &f.request
	if err := f.check(cmd); err != nil {
		return err
	}
	if f.push != "" {
		if f.pushURL, err = bundle.PushURL(f.push); err != nil {
			return errors.New("--push takes an http:// or https:// URL")
		}
	}
	if request.Shard, request.ShardCount, err = parseShard(f.shard); err != nil {
		return err
	}
	if request.Config, err = config.Load(f.configPath); err != nil {
		return err
	}
	if cmd.Flags().Changed("repeat") {
		request.Repeat = f.repeat
	}
	if cmd.Flags().Changed("seed") {
		request.Seed = &f.seed
	}
	if f.liveTools {
		request.ToolEndpoint = record.LiveTools
	}
	reportPlanTo(cmd, request)
	request.Connection, err = f.connection(cmd)
	request.Connection.Concurrency = f.concurrency
	return err
}

// reportPlanTo sends a plan's notes and warnings to standard error.
func reportPlanTo(cmd *cobra.Command, request *runner.Request) {
	request.Note = func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), terminal.Line(text)) }
	request.Warn = func(text string) { warn(cmd, "%s", text) }
}

func (f *runFlags) checkResume(cmd *cobra.Command) (err error) {
	if f.resume == "" {
		return nil
	}
	if len(f.request.Selection.Suites) > 0 && !f.liveTools {
		return errors.New("--resume takes its suites from the run: leave them out")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(resumeFlags, flag.Name) {
			err = fmt.Errorf("--resume takes its settings from the run: leave --%s out", flag.Name)
		}
	})
	return err
}

// parseShard reads I/N. No shard is 0 of 0.
func parseShard(text string) (index, count int, err error) {
	if text == "" {
		return 0, 0, nil
	}
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if cmp.Or(indexErr, countErr) != nil || index < 1 || index > count {
		return 0, 0, fmt.Errorf("--shard takes I/N with I from 1 to N, not %q", text)
	}
	return index, count, nil
}
