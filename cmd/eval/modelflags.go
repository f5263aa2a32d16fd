package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"toolmend/internal/backend"
	"toolmend/internal/config"
)

// modelFlags are the flags that every command which talks to a model shares.
type modelFlags struct {
	configPath        string
	temperature       float64
	think, pull       bool
	numCtx, maxTokens int
	timeout           time.Duration
}

func (f *modelFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.configPath, "config", "", "configuration `file` (default toolmend.yaml, if it is there)")
	flags.Float64Var(&f.temperature, "temperature", 0, "sampling temperature")
	flags.BoolVar(&f.think, "think", false, "turn a model's thinking on, or off with --think=false (default: the server's choice)")
	flags.IntVar(&f.numCtx, "num-ctx", 0, "context size in tokens (default: the server's)")
	flags.IntVar(&f.maxTokens, "max-tokens", 0, "output tokens a reply (default 1024, or 4096 for a thinking model)")
	flags.DurationVar(&f.timeout, "timeout", 0, "longest wait for one reply, such as 10m")
	flags.BoolVar(&f.pull, "pull", false, "fetch a model that Ollama does not have")
}

// connection turns the flags that were given into overrides.
func (f *modelFlags) connection(cmd *cobra.Command) (backend.Connection, error) {
	if f.timeout < 0 {
		return backend.Connection{}, errors.New("--timeout cannot be negative")
	}
	via := backend.Connection{Override: config.Model{NumCtx: f.numCtx, MaxTokens: f.maxTokens}}
	via.Timeout, via.Pull, via.Progress = f.timeout, f.pull, cmd.ErrOrStderr()
	if cmd.Flags().Changed("temperature") {
		via.Override.Temperature = &f.temperature
	}
	if cmd.Flags().Changed("think") {
		via.Override.Think = &f.think
	}
	return via, via.Override.Check()
}
