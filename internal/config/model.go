package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"toolmend/internal/chat"
)

// Model holds one model's settings. What is unset has its default.
type Model struct {
	BaseURL string `json:"base_url"`
	// APIKeyEnv names the environment variable that holds the key.
	APIKeyEnv   string   `json:"api_key_env"`
	Temperature *float64 `json:"temperature"`
	MaxTokens   int      `json:"max_tokens"`
	NumCtx      int      `json:"num_ctx"`
	Think       *bool    `json:"think"`
	Retries     *int     `json:"retries"`
}

// Check names the first setting that is out of range.
func (m Model) Check() error {
	switch {
	case m.Temperature != nil && !(*m.Temperature >= 0 && *m.Temperature <= 2):
		return errors.New("the temperature must be from 0 to 2")
	case m.MaxTokens < 0 || m.NumCtx < 0:
		return errors.New("a number of tokens cannot be negative")
	case m.Retries != nil && (*m.Retries < 0 || *m.Retries > MaxRetries):
		return fmt.Errorf("retries must be from 0 to %d", MaxRetries)
	}
	return nil
}

// Model finds a model's settings. Ollama's NAME and NAME:latest are one model.
func (f File) Model(name string) Model {
	if settings, ok := f.Models[name]; ok || strings.HasPrefix(name, "openai:") {
		return settings
	}
	if bare, tagged := strings.CutSuffix(name, ":latest"); tagged {
		return f.Models[bare]
	}
	return f.Models[name+":latest"]
}

// Apply writes the settings that are set over a model's.
func (m Model) Apply(model *chat.ModelConfig) {
	if m.Temperature != nil {
		model.Options.Temperature = *m.Temperature
	}
	model.Options.MaxTokens = cmp.Or(m.MaxTokens, model.Options.MaxTokens)
	model.Options.NumCtx = cmp.Or(m.NumCtx, model.Options.NumCtx)
	model.Options.Think = cmp.Or(m.Think, model.Options.Think)
	model.Retries = cmp.Or(m.Retries, model.Retries)
}
