package backend

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"toolmend/internal/chat"
	"toolmend/internal/config"
)

const (
	// DefaultMaxTokens caps a reply unless a setting says otherwise.
	DefaultMaxTokens = 1024
	// A thinking model spends tokens before it calls, and needs the context to hold them.
	thinkingMaxTokens = 4096
	thinkingNumCtx    = 16384
)

// Connection says how to reach models, beyond what the file says.
type Connection struct {
	Options
	// Override holds settings from flags, which outrank the file's.
	Override config.Model
}

// OpenConfigured prepares a model's backend, as the file describes it, without contacting it.
func OpenConfigured(f config.File, name string, options Options) (Backend, error) {
	settings := f.Model(name)
	options.BaseURL = cmp.Or(settings.BaseURL, options.BaseURL)
	if settings.APIKeyEnv != "" {
		if options.APIKey = os.Getenv(settings.APIKeyEnv); options.APIKey == "" {
			return nil, fmt.Errorf("%s takes its key from %s, which is not set", name, settings.APIKeyEnv)
		}
	}
	return Open(name, options)
}

// Connect checks that a model can be used, and settles what it runs under.
func Connect(ctx context.Context, f config.File, name string, via Connection) (chat.ConfiguredModel, error) {
	server, err := OpenConfigured(f, name, via.Options)
	if err != nil {
		return chat.ConfiguredModel{}, err
	}
	info, err := server.Check(ctx)
	if err != nil {
		return chat.ConfiguredModel{}, err
	}
	model := chat.ModelConfig{ModelInfo: info}
	model.Name = name
	f.Model(name).Apply(&model)
	via.Override.Apply(&model)

	options := &model.Options
	if info.Thinks && (options.Think == nil || *options.Think) {
		options.MaxTokens = cmp.Or(options.MaxTokens, thinkingMaxTokens)
		options.NumCtx = cmp.Or(options.NumCtx, thinkingNumCtx)
	}
	options.MaxTokens = cmp.Or(options.MaxTokens, DefaultMaxTokens)
	if info.Server == OllamaServer && !info.Thinks && options.Think != nil && *options.Think {
		return chat.ConfiguredModel{}, fmt.Errorf("%s cannot think: leave think off for it", name)
	}
	return chat.ConfiguredModel{ModelConfig: model, Model: server}, nil
}

// Connector returns a function that connects models by name, for loop.New.
func Connector(ctx context.Context, f config.File, via Connection) func(name string) (chat.ConfiguredModel, error) {
	return func(name string) (chat.ConfiguredModel, error) { return Connect(ctx, f, name, via) }
}
