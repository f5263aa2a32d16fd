package backend

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// Check implements Backend.
func (o *openAI) Check(ctx context.Context) (chat.ModelInfo, error) {
	if err := o.identify(ctx); err != nil {
		return chat.ModelInfo{}, err
	}
	info := o.identity.Load().info
	if !o.behindOllama() {
		o.probe(ctx)
	}
	info.Adaptations = o.quirks.Load().adaptations()
	return info, ctx.Err()
}

// identify finds out which server this is, and that it has the model.
func (o *openAI) identify(ctx context.Context) error {
	found, err := o.describe(ctx)
	if err == nil {
		o.identity.Store(found)
	}
	return err
}

func (o *openAI) describe(parent context.Context) (*identity, error) {
	ctx, cancel := context.WithTimeout(parent, checkTimeout)
	defer cancel()
	body, err := o.send(ctx, "/models", nil)
	switch code, _ := status(err); {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("%s refused the credentials (%d): set OPENAI_API_KEY, or the model's api_key_env", o.base, code)
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed: // Listing models is optional.
	case code != 0:
		return nil, fmt.Errorf("%w: wait until it is ready", o.unreachable(err))
	case err != nil:
		return nil, fmt.Errorf("%w: start it, or set OPENAI_BASE_URL", err)
	}
	models := jsonval.Raw(body).Get("data").Items()
	owner := jsonval.Raw(body).Get("data", "0", "owned_by").Text()
	found := &identity{info: chat.ModelInfo{Name: openAIPrefix + o.model, Server: OtherServer}}
	i := slices.IndexFunc(models, func(model jsonval.Raw) bool { return model.Get("id").Text() == o.model })

	if owner != "llamacpp" && owner != VLLMServer && owner != SGLangServer && o.isOllama(ctx) {
		// A server that lists the model and cannot describe it only imitates Ollama.
		if info, err := o.root.Check(parent); err == nil {
			info.Name = found.info.Name
			o.quirks.Store(o.root.quirks.Load())
			return &identity{info: info}, nil
		} else if i < 0 || !errors.Is(err, ErrNoModel) {
			return nil, err
		}
	}
	if i < 0 && owner == "llamacpp" && len(models) == 1 {
		i = 0 // With one model, llama-server answers to any name.
	}
	if i < 0 && len(models) > 0 {
		var names []string
		for _, model := range models[:min(len(models), 10)] {
			names = append(names, string(model.Get("id")))
		}
		return nil, fmt.Errorf("%w: %s has no %q; choose from %s", ErrNoModel, o.base, o.model, strings.Join(names, ", "))
	}
	if i >= 0 {
		found.window = int(models[i].Get("max_model_len").Int())
	}
	switch owner {
	case SGLangServer:
		found.info.Server = SGLangServer
		o.quirks.Store(&Quirks{NoToolChoice: true}) // Under "none" it leaves the tools out of the prompt.
	case "llamacpp":
		return found, o.describeLlama(ctx, models[i], found)
	case VLLMServer:
		version, _ := o.root.send(ctx, "/version", nil) // A gateway may hide this route.
		found.info.Server, found.info.ServerVersion = VLLMServer, jsonval.Raw(version).Get("version").Text()
	}
	return found, nil
}

func (o *openAI) isOllama(ctx context.Context) bool {
	version, err := o.root.api.Version(ctx)
	return err == nil && version != ""
}

func (o *openAI) describeLlama(ctx context.Context, model jsonval.Raw, found *identity) error {
	info := &found.info
	info.Server, info.Constrained = LlamaServer, true
	body, err := o.root.send(ctx, "/props", nil)
	if errors.Is(err, ErrNoServer) {
		return err
	}
	props := jsonval.Raw(body).Fields()
	template := props.Text("chat_template_tool_use", "chat_template")
	info.ServerVersion, found.window = props.Text("build_info"), int(props["default_generation_settings"].Get("n_ctx").Int())
	// The server gives no hash of the weights, so their shape and size stand in.
	if meta := model.Get("meta"); meta.IsObject() {
		sizes := []jsonval.Raw{meta.Get("n_vocab"), meta.Get("n_embd"), meta.Get("n_params"), meta.Get("size")}
		info.Digest = jsonval.Hash(jsonval.List(slices.DeleteFunc(sizes, func(size jsonval.Raw) bool { return size == nil })...))
	}
	if template == "" {
		return nil
	}
	info.TemplateHash, info.Thinks = jsonval.Hash([]byte(template)), strings.Contains(template, "think")
	if !strings.Contains(template, "tools") {
		return fmt.Errorf("%w: the chat template at %s never shows the model its tools; start llama-server with --jinja --chat-template-file and one that does, such as scripts/templates/smollm2.jinja", ErrNoTools, o.base)
	}
	return nil
}
