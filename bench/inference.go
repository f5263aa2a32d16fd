//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"toolmend/internal/config"
	"toolmend/internal/jsonval"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/envconfig"
)

// order measures how busy a real server is kept, and what its prompt cache saves.
func (b bench) order(ctx context.Context, model string) error {
	ordered, err := b.coldRun(ctx, model, "--limit=8", "--policy=none")
	if err != nil {
		return err
	}
	shuffled, err := b.coldRun(ctx, model, "--limit=8", "--policy=none", "--shuffle")
	if err != nil {
		return err
	}
	wall := ordered.wall.Seconds()
	fmt.Printf("of %.0f s, the server had a chat request for %.1f%%, and was evaluating tokens for %.1f%%\n",
		wall, 100*ordered.busy.Seconds()/wall, 100*modelTime(ordered).Seconds()/wall)
	printRatio("cache-aware order", modelTime(ordered), "shuffled", modelTime(shuffled))
	return nil
}

// sharing measures what one run of all policies saves over a run of each.
func (b bench) sharing(ctx context.Context, model string) error {
	// Wall time stands for model time here, since a shared reply is charged to every policy.
	var names []string
	var apart time.Duration
	for _, policy := range config.Presets() {
		alone, err := b.coldRun(ctx, model, "calendar", "--limit=2", "--policy="+policy.Name)
		if err != nil {
			return err
		}
		names, apart = append(names, policy.Name), apart+alone.wall
	}
	together, err := b.coldRun(ctx, model, "calendar", "--limit=2", "--policy="+strings.Join(names, ","))
	if err != nil {
		return err
	}
	printRatio("all policies in one run", together.wall, "one run each", apart)
	return nil
}

// coldRun starts with the model loaded and its prompt cache empty.
func (b bench) coldRun(ctx context.Context, model string, args ...string) (usage, error) {
	if model == "" {
		return usage{}, errors.New("name an Ollama model with -model")
	}
	client, err := api.ClientFromEnvironment()
	if err != nil {
		return usage{}, err
	}
	for _, keepAlive := range []time.Duration{0, time.Hour} {
		request := &api.GenerateRequest{Model: model, KeepAlive: &api.Duration{Duration: keepAlive}}
		if err := client.Generate(ctx, request, func(api.GenerateResponse) error { return nil }); err != nil {
			return usage{}, err
		}
	}
	shared := []string{"run", "--model", model, "--max-tokens=48", "--json", "--db", filepath.Join(b.scratch, "inference.db")}

	var busy atomic.Int64
	server := httputil.NewSingleHostReverseProxy(envconfig.Host())
	stopwatch := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		server.ServeHTTP(w, r)
		if r.URL.Path == "/api/chat" {
			busy.Add(int64(time.Since(began)))
		}
	}))
	cmd := exec.CommandContext(ctx, b.eval, append(shared, args...)...)
	cmd.Env = append(os.Environ(), "OLLAMA_HOST="+stopwatch.URL)
	used, err := measure(cmd)
	stopwatch.Close()
	used.busy = time.Duration(busy.Load())
	return used, err
}

// modelTime is the server's own account of a one-policy run.
func modelTime(run usage) time.Duration {
	spent, _ := time.ParseDuration(jsonval.Raw(run.stdout).Get("results", "0", "cost", "latency_ms").Verbatim() + "ms")
	return spent
}

func printRatio(name string, took time.Duration, otherName string, other time.Duration) {
	fmt.Printf("%s: %.0f s, %.2f of %s (%.0f s)\n", name, took.Seconds(), float64(took)/float64(other), otherName, other.Seconds())
}
