package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract/mcp"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/report"
	"toolmend/internal/runner"
	"toolmend/internal/runner/execute"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
)

type tryFlags struct {
	modelFlags
	database                        *string
	model, policy                   string
	suite, tools, session, endpoint string
	json, liveTools                 bool
	// server is the suite's, under --live-tools.
	server *mcp.Client
}

func newTryCommand() *cobra.Command {
	f := &tryFlags{}
	cmd := &cobra.Command{
		Use:   "try PROMPT --model M",
		Short: "Show one conversation as it heals",
		Long: "Send one prompt through the healing loop, and show each attempt, its issues and what changed.\n" +
			"Accepted calls are executed if the suite has fixtures, or with --tool-endpoint or --live-tools.",
		Example: `  bin/eval try "Half an hour with ada@example.com tomorrow at ten" --model qwen3:4b`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.database = databaseFlag(cmd)
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.model, "model", "m", "", "an Ollama `model` at OLLAMA_HOST, or openai:NAME at OPENAI_BASE_URL")
	flags.StringVarP(&f.policy, "policy", "p", "", "healing `policy` (default: the first configured one other than none, or feedback)")
	flags.StringVar(&f.suite, "suite", "", "take the tools, system prompt and fixtures of this `suite` (default: the configured one, or calendar)")
	flags.StringVar(&f.tools, "tools", "", "take the tools from this `file`")
	flags.StringVar(&f.session, "session", "", "keep the conversation under this `name`, and continue it")
	flags.StringVar(&f.endpoint, "tool-endpoint", "", "really execute calls by POSTing them to `URL`")
	flags.BoolVar(&f.json, "json", false, "print the transcript as JSON")
	flags.BoolVar(&f.liveTools, "live-tools", false, "really execute calls at the suite's MCP server")
	cmd.MarkFlagsMutuallyExclusive("suite", "tools")
	cmd.MarkFlagsMutuallyExclusive("live-tools", "tools")
	cmd.MarkFlagsMutuallyExclusive("live-tools", "tool-endpoint")
	return cmd
}

func (f *tryFlags) run(cmd *cobra.Command, prompt string) error {
	ctx := cmd.Context()
	settings, err := config.Load(f.configPath)
	if err != nil {
		return err
	}
	c, err := f.newCase(settings, prompt)
	if err != nil {
		return err
	}
	if f.server != nil {
		defer f.server.Close()
	}
	l, err := f.newLoop(cmd, settings, c)
	if err != nil {
		return err
	}

	var sessions *store.Store
	conversation := c.Messages
	if f.session != "" {
		if sessions, err = store.Open(*f.database); err != nil {
			return err
		}
		defer sessions.Close()
		history, err := sessions.Session(ctx, f.session)
		if err != nil {
			return err
		}
		conversation = slices.Insert(conversation, len(conversation)-1, history...)
	}

	transcript := l.Run(ctx, conversation, nil)
	if f.json {
		fmt.Fprintln(cmd.OutOrStdout(), jsonval.Encode(transcript))
	} else {
		report.Timeline{Out: cmd.OutOrStdout()}.Ended(transcript)
	}
	if transcript.Outcome == loop.Error && (transcript.StandIn == nil || transcript.StandIn.Outcome == loop.Error) {
		return exitError{exitInconclusive, errors.New(transcript.Detail)}
	}
	if sessions == nil {
		return nil
	}
	turns := append([]chat.Message{{Role: chat.User, Content: prompt}}, transcript.Turns()...)
	return sessions.AppendSession(ctx, f.session, turns)
}

func (f *tryFlags) newCase(settings config.File, prompt string) (*dataset.Case, error) {
	if strings.TrimSpace(prompt) == "" {
		return nil, errors.New("the prompt is empty")
	}
	c := &dataset.Case{ID: "try", Messages: []chat.Message{{Role: chat.User, Content: prompt}}}
	if f.endpoint != "" {
		c.RunThrough = true
		if err := execute.CheckEndpoint(f.endpoint); err != nil {
			return nil, err
		}
	}
	if f.tools != "" {
		var err error
		c.Tools, err = dataset.LoadTools(f.tools)
		return c, err
	}
	open, ref := dataset.OpenNamed, cmp.Or(f.suite, cmp.Or(settings.Defaults.Suites...))
	if ref == "" {
		open, ref = dataset.OpenBundled, "calendar"
	}
	suite, err := open(ref)
	if err != nil {
		return nil, err
	}
	if suite.Tools == nil {
		return nil, fmt.Errorf("the suite %s has no tools of its own: name them with --tools", suite.Name)
	}
	if f.liveTools && suite.MCP == nil {
		return nil, fmt.Errorf(`--live-tools needs an MCP server, and the suite %s has no "mcp" in its suite.yaml`, suite.Name)
	} else if f.liveTools {
		f.server = &mcp.Client{Config: *suite.MCP}
	}
	c.RunThrough = c.RunThrough || f.liveTools || len(suite.Fixtures) > 0
	return c, suite.Complete(c)
}

func (f *tryFlags) newLoop(cmd *cobra.Command, settings config.File, c *dataset.Case) (loop.Loop, error) {
	model := cmp.Or(f.model, cmp.Or(settings.Defaults.Models...))
	if model == "" {
		return loop.Loop{}, runner.ErrNoModelNamed
	}
	via, err := f.connection(cmd)
	if err != nil {
		return loop.Loop{}, err
	}
	// A configured "none" is there for comparison, and would show no healing.
	healing := slices.DeleteFunc(slices.Clone(settings.Defaults.Policies), func(name string) bool { return name == "none" })
	policy, err := settings.Policy(cmp.Or(f.policy, cmp.Or(healing...), config.DefaultPolicy))
	if err != nil {
		return loop.Loop{}, err
	}
	l, err := loop.New(policy, model, c.Tools, backend.Connector(cmd.Context(), settings, via))
	l.Clock = c.Clock()
	if l.Clock.Now.IsZero() {
		l.Clock = chat.Clock{Now: time.Now(), Zone: cmp.Or(l.Clock.Zone, settings.Zone())}
	}
	if c.RunThrough {
		l.Executor = execute.New(c, execute.Options{Endpoint: f.endpoint, Server: f.server, Approve: approver(cmd)})
	}
	if !f.json {
		l.Watcher = report.Timeline{Out: cmd.OutOrStdout()}
	}
	return l, err
}

// approver asks on standard error. Anything but yes, the end of input too, denies.
func approver(cmd *cobra.Command) func(string, json.RawMessage) bool {
	answers := bufio.NewReader(cmd.InOrStdin())
	return func(tool string, input json.RawMessage) bool {
		fmt.Fprintf(cmd.ErrOrStderr(), "Run %s? [y/N] ", terminal.Line(tool+" "+string(input)))
		answer := make(chan string, 1)
		go func() {
			line, _ := answers.ReadString('\n')
			answer <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case line := <-answer:
			return line == "y" || line == "yes"
		case <-cmd.Context().Done():
			return false
		}
	}
}
