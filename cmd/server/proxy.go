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
	"toolmend/internal/config"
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
	doorman, err := guard.New(f.listen, env.Token)
	if err != nil {
		return nil, fmt.Errorf("--proxy-listen: %w", err)
	}
	if f.isOwnUpstream() {
		return nil, errors.New("--upstream is the proxy's own address: it must be that of the model server")
	}
	opts := proxy.Options{Upstream: f.upstream, Log: env.Log}
	if f.policy != "" {
		if err := applyPolicy(ctx, &opts, env.Config, f.policy); err != nil {
			return nil, fmt.Errorf("--proxy-policy: %w", err)
		}
	}
	queue := inbox.NewQueue(env.Inbox, env.Log)
	opts.Sink = queue
	handler, err := proxy.New(opts)
	if err != nil {
		queue.Close()
		return nil, fmt.Errorf("--upstream: %w", err)
	}
	// A reply takes as long as the model does, so only the headers have a deadline here.
	return &service{Name: "proxy", Addr: f.listen, Close: queue.Close, Server: &http.Server{
		Handler: doorman.WrapProxy(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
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

func applyPolicy(ctx context.Context, opts *proxy.Options, file config.File, name string) error {
	policy, err := file.Policy(name)
	if err != nil {
		return err
	}
	opts.Policy, opts.RetryCaps = &policy, map[string]*int{}
	for model, settings := range file.Models {
		if settings.Retries != nil {
			opts.RetryCaps[strings.TrimPrefix(model, "openai:")] = settings.Retries
		}
	}
	if policy.EscalateTo != "" {
		opts.Stronger, err = backend.Connect(ctx, file, policy.EscalateTo, backend.Connection{})
	}
	if err == nil && policy.StandIn != "" {
		opts.StandIn, err = backend.Connect(ctx, file, policy.StandIn, backend.Connection{})
	}
	return err
}
