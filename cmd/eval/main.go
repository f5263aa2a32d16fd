// Command eval measures how well a healing loop mends a model's tool calls.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // Suites name time zones, and Windows and bare containers have none.

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/program"
	"toolmend/internal/text/terminal"
)

const (
	exitGateFailed   = 1
	exitBadInput     = 2
	exitInconclusive = 3
)

// exitError carries an exit code. Any other error is bad usage or input.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func main() {
	program.RelaxGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C kills the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(runEval(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func runEval(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "eval",
		Short: "Measure how well a healing loop mends a model's tool calls",
		Long: "Measure how well a healing loop mends a model's tool calls.\n\n" +
			"eval is also a shell builtin, so call this program by a path, such as bin/eval.\n" +
			"Exit codes: 0 fine, 1 the gate failed, 2 bad usage or input, 3 inconclusive.",
		Version:       program.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newInitCommand(), newGenerateCommand(), newImportCommand(), newLintCommand(), newCheckCommand(),
		newRunCommand(), newTryCommand(), newCompareCommand(), newReportCommand(), newRegradeCommand(), newTuneCommand(),
		newRunsCommand(), newMergeCommand(), newPushCommand(), newPruneCommand(), newCompletionCommand(),
	)
	for _, cmd := range root.Commands() {
		cmd.Args = withUsage(cmd.Args)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "eval:", terminal.Text(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if errors.Is(err, backend.ErrNoServer) {
		return exitInconclusive
	}
	return exitBadInput
}

// withUsage adds the usage line to cobra's error about the number of arguments.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
		}
		return nil
	}
}

// warn writes one line to standard error.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", terminal.Line(fmt.Sprintf(format, args...)))
}

// databaseFlag adds --db.
func databaseFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("db", "toolmend.db", "SQLite database `file`")
}
