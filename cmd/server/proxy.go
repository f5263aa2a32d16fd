package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/production/inbox"
	"toolmend/internal/production/proxy"
	"toolmend/web/guard"
)

type proxyFlags struct{ listen, upstream, policy string }

func (f *proxyFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.listen, "proxy-listen", "", "also serve the proxy at this `address`, such as 127.0.0.1:11435")
	cmd.Flags().StringVar(&f.upstream, "upstream", "", "`URL` of the model server behind the proxy, such as http://127.0.0.1:11434")
	cmd.Flags().StringVar(&f.policy, "proxy-policy", "", "heal calls under this `policy`; without one the proxy only observes")
}

func (f *proxyFlags) start(ctx context.Context, env environment) (*service, error) {
	if f.listen == "" || f.upstream == "" {
		return nil, errors.New("the proxy needs both --proxy-listen and --upstream")
	}
	access, err := guard.New(f.listen, env.Token)
	if err != nil {
		return nil, fmt.Errorf("--proxy-listen: %w", err)
	}
	if f.isOwnUpstream() {
		return nil, errors.New("--upstream is the proxy's own address: it must be that of the model server")
	}
	opts := proxy.Options{Upstream: f.upstream, Config: env.Config, Tools: env.Tools, Log: env.Log}
	if f.policy != "" {
		policy, err := env.Config.Policy(f.policy)
		if err != nil {
			return nil, fmt.Errorf("--proxy-policy: %w", err)
		}
		opts.Policy, opts.Connect = &policy, backend.Connector(ctx, env.Config, backend.Connection{})
	}
	queue := inbox.NewQueue(env.Inbox, env.Log)
	opts.Sink = queue
	handler, err := proxy.New(opts)
	if err != nil {
		queue.Close()
		return nil, err
	}
	// A reply takes as long as the model does, so only the headers have a deadline here.
	return &service{Name: "proxy", Addr: f.listen, Close: queue.Close, Server: &http.Server{
		Handler: access.WrapProxy(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}}, nil
}

func (f *proxyFlags) isOwnUpstream() bool {
	hostOf := func(address string) string {
		parsed, err := backend.ParseAddress(address, "")
		if err != nil {
			return address
		}
		return strings.Replace(parsed.Host, "localhost:", "127.0.0.1:", 1)
	}
	return hostOf(f.listen) == hostOf(f.upstream)
}
