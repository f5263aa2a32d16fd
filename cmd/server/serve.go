package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// shutdownGrace is how long requests in flight may take to finish at shutdown.
const shutdownGrace = 20 * time.Second

// service is one listening server.
type service struct {
	Name, Addr string
	Server     *http.Server
	// Close, if set, runs after shutdown and before the store closes.
	Close func()
}

// serve runs the services until ctx ends or one of them fails. It prints their
// addresses once all of them are listening.
func serve(ctx context.Context, services []*service, out io.Writer, log *slog.Logger) error {
	listeners := make([]net.Listener, len(services))
	for i, s := range services {
		listener, err := net.Listen("tcp", s.Addr)
		if err != nil {
			return fmt.Errorf("the %s cannot start; give it another address: %w", s.Name, err)
		}
		defer listener.Close()
		listeners[i] = listener
	}

	group, ctx := errgroup.WithContext(ctx)
	for i, s := range services {
		fmt.Fprintf(out, "%s: http://%s\n", s.Name, listeners[i].Addr())
		s.Server.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelWarn)
		group.Go(func() error {
			if err := s.Server.Serve(listeners[i]); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("the %s stopped: %w", s.Name, err)
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
			defer cancel()
			if err := s.Server.Shutdown(shutdownCtx); err != nil {
				log.Warn("cutting off requests that did not finish", "service", s.Name, "error", err)
				return s.Server.Close()
			}
			return nil
		})
	}
	return group.Wait()
}
