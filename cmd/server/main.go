// Command server serves toolmend's dashboard, and its proxy on request.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
	_ "time/tzdata" // Suites name time zones, and Windows and bare containers have none.

	"github.com/spf13/cobra"

	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/demo"
	"toolmend/internal/production/capture"
	"toolmend/internal/production/inbox"
	"toolmend/internal/program"
	"toolmend/internal/store"
	"toolmend/internal/text/terminal"
	"toolmend/web"
	"toolmend/web/guard"
)

const exitBadInput = 2

// environment is what the services share.
type environment struct {
	Store  *store.Store
	Inbox  *inbox.Inbox
	Config config.File
	// Tools are those of --tools and --suite, and ToolsFile those of --tools alone.
	Tools     *capture.DeclaredTools
	ToolsFile *contract.Set
	Token     string
	Log       *slog.Logger
}

type flags struct {
	database, listen, config, suite string
	demo                            bool
	inbox                           inboxFlags
	proxy                           proxyFlags
}

func main() {
	program.RelaxGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C kills the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(runServer(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func runServer(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var f flags
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Serve the toolmend dashboard",
		Long: "Serve the toolmend dashboard.\n\n" +
			"Any address but loopback needs a token in " + guard.TokenVariable + ". A token that is set is always required.",
		Example:       "  server --demo\n  server --db toolmend.db --listen 127.0.0.1:8080",
		Version:       program.Version(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return start(cmd, f) },
	}
	cmd.Flags().StringVar(&f.database, "db", "toolmend.db", "SQLite database `file`")
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8080", "the dashboard's `address`")
	cmd.Flags().BoolVar(&f.demo, "demo", false, "show recorded runs of real models, in memory unless --db is given")
	cmd.Flags().StringVar(&f.config, "config", "", "configuration `file` (default toolmend.yaml, if there is one)")
	cmd.Flags().StringVar(&f.suite, "suite", "", "suite `folder` that the inbox promotes cases to, and whose tools' settings apply like those of --tools")
	f.inbox.add(cmd)
	f.proxy.add(cmd)
	cmd.SetArgs(args)
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	if err := cmd.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "server:", terminal.Text(err.Error()))
		return exitBadInput
	}
	return 0
}

func start(cmd *cobra.Command, f flags) error {
	ctx := cmd.Context()
	env := environment{Token: os.Getenv(guard.TokenVariable), Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
	access, err := guard.New(f.listen, env.Token)
	if err != nil {
		return err
	}
	if env.Config, err = config.Load(f.config); err != nil {
		return err
	}
	configFile, err := filepath.Abs(cmp.Or(f.config, config.DefaultPath))
	if err != nil {
		return err
	}
	if err := env.loadTools(f); err != nil {
		return err
	}
	var database string
	if f.demo && !cmd.Flags().Changed("db") {
		env.Store, err = store.OpenMemory()
	} else if database, err = filepath.Abs(f.database); err == nil {
		env.Store, err = store.Open(f.database)
	}
	if err != nil {
		return err
	}
	defer env.Store.Close()
	if f.demo {
		if err := demo.Load(ctx, env.Store); err != nil {
			return err
		}
	}
	sweeping, stopSweeping := context.WithCancel(ctx)
	defer stopSweeping()
	if env.Inbox, err = f.inbox.open(sweeping, env); err != nil {
		return err
	}

	dashboard := web.New(web.Options{
		Store: env.Store, Inbox: env.Inbox, Guard: access, Config: env.Config, SuiteDir: f.suite, Demo: f.demo, Log: env.Log,
		Database: database, ConfigFile: configFile,
	})
	services := []*service{{Name: "dashboard", Addr: f.listen, Server: &http.Server{
		Handler: dashboard,
		// The routes that take uploads extend the last two for themselves.
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute,
	}}}
	if f.proxy != (proxyFlags{}) {
		proxy, err := f.proxy.start(ctx, env)
		if err != nil {
			return err
		}
		defer proxy.Close()
		services = append(services, proxy)
	}
	return serve(ctx, services, cmd.OutOrStdout(), env.Log)
}
