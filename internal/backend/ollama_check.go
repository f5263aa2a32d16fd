package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// defaultWindow is the least context that Ollama gives a model by default.
const defaultWindow = 4096

// profile is what shapes the requests to one Ollama model.
type profile struct {
	// window is the least context to expect where a request names none.
	window, trainedWindow int
	cannotThink           bool
	// renders means that the server builds the prompt itself, and can return it.
	renders bool
}

// QuirksOf reads an Ollama model's quirks from its server's version and its description.
func QuirksOf(version string, shown *api.ShowResponse) Quirks {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // An unreadable version counts as old.
	// Ollama shows a model's Jinja template only where it uses it.
	native := rendererOf(shown) == "" && parserOf(shown) == "" && wire.IsJinja(shown.Template)
	return Quirks{
		Template:              wire.OllamaTemplateTraits(rendererOf(shown), shown.Template),
		HangsAfterParserError: runsLocally(shown) && !native && major == 0 && minor < 40,
		NativeChat:            native,
		NoLogprobs:            native,
		NoFormat:              shown.RemoteHost != "",
	}
}

func parserOf(shown *api.ShowResponse) string {
	return cmp.Or(shown.Parser, setting(shown.Modelfile, "PARSER"))
}

// IsCloud reports whether a model runs in Ollama's cloud, which has no structured output.
func IsCloud(host, model string) bool {
	return host == "ollama.com" || strings.HasSuffix(model, ":cloud") || strings.Contains(model, ":") && strings.HasSuffix(model, "-cloud")
}

func rendererOf(shown *api.ShowResponse) string {
	return cmp.Or(shown.Renderer, setting(shown.Modelfile, "RENDERER"))
}

func runsLocally(shown *api.ShowResponse) bool {
	return shown.Modelfile != "" && shown.RemoteHost == ""
}

// coercingParsers read XML, and cast each value to the type in the schema.
var coercingParsers = []string{
	"qwen3-coder", "qwen3.5", "ornith", "glm-4.7", "glm-ocr", "nemotron-3-nano", "nemotron-3.5-nano", "laguna", "poolside-v1", "glimmer",
}

// Check implements Backend.
func (o *ollama) Check(ctx context.Context) (chat.ModelInfo, error) {
	info, err := o.describe(ctx)
	if errors.Is(err, ErrNoModel) && o.opts.Pull {
		if err := o.pull(ctx); err != nil {
			return chat.ModelInfo{}, err
		}
		info, err = o.describe(ctx)
	}
	if errors.Is(err, ErrNoServer) {
		err = fmt.Errorf("%w: start one with `ollama serve`, or set OLLAMA_HOST", err)
	}
	if err == nil {
		o.probeRendering(ctx, &info)
		info.Adaptations = o.quirks.Load().adaptations()
	}
	return info, err
}

// knownProfile serves callers that never ran Check. If the server is up but
// will not describe the model, the chat request is sent anyway and reports the error.
func (o *ollama) knownProfile(ctx context.Context) (*profile, error) {
	if o.profile.Load() == nil {
		if _, err := o.describe(ctx); errors.Is(err, ErrNoServer) && !errors.Is(err, errNotOllama) {
			return nil, err
		}
		if o.profile.CompareAndSwap(nil, &profile{window: defaultWindow}) {
			o.quirks.Store(new(QuirksOf("", new(api.ShowResponse))))
		}
	}
	return o.profile.Load(), nil
}

func (o *ollama) describe(ctx context.Context) (chat.ModelInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// A gateway may hide the version and the list, and the model still works.
	version, versionErr := o.api.Version(ctx)
	if versionErr != nil && apiStatus(versionErr) != http.StatusNotFound {
		return chat.ModelInfo{}, o.checkFailed(versionErr)
	}
	shown, err := o.api.Show(ctx, &api.ShowRequest{Model: o.model})
	if code := apiStatus(err); (code == http.StatusNotFound || code == http.StatusBadRequest) && (versionErr == nil || strings.Contains(err.Error(), o.model)) {
		return chat.ModelInfo{}, o.noModel()
	} else if err != nil {
		return chat.ModelInfo{}, o.checkFailed(err)
	}
	listed, err := o.api.List(ctx)
	if apiStatus(err) == http.StatusNotFound {
		listed = new(api.ListResponse)
	} else if err != nil {
		return chat.ModelInfo{}, o.checkFailed(err)
	}

	parser, quirks := parserOf(shown), QuirksOf(version, shown)
	cloud := IsCloud(o.base.Hostname(), o.model)
	quirks.NoFormat = quirks.NoFormat || cloud
	o.quirks.Store(&quirks)
	info := chat.ModelInfo{
		Name:          o.model,
		Server:        OllamaServer,
		ServerVersion: version,
		Quantization:  shown.Details.QuantizationLevel,
		TemplateHash:  jsonval.Hash([]byte(shown.Template + shown.System + rendererOf(shown) + parser)),
		Thinks:        slices.Contains(shown.Capabilities, model.CapabilityThinking),
		Constrained:   quirks.NativeChat || slices.Contains(coercingParsers, parser),
		StripsSchemas: true,
	}
	for _, entry := range listed.Models {
		if sameModel(cmp.Or(entry.Name, entry.Model), o.model) {
			info.Digest = entry.Digest
		}
	}
	window, _ := strconv.Atoi(setting(shown.Parameters, "num_ctx"))
	trained, _ := shown.ModelInfo[fmt.Sprint(shown.ModelInfo["general.architecture"], ".context_length")].(float64)
	o.profile.Store(&profile{
		window:        cmp.Or(window, defaultWindow),
		trainedWindow: int(trained),
		cannotThink:   len(shown.Capabilities) > 0 && !info.Thinks,
		renders:       runsLocally(shown) && !cloud,
	})
	if len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, model.CapabilityTools) {
		return info, o.noTools()
	}
	return info, nil
}

// setting reads a one-word value from a Modelfile or a list of parameters.
func setting(text, key string) string {
	if found := regexp.MustCompile(`(?m)^` + key + `\s+(\S+)\s*$`).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

func sameModel(a, b string) bool {
	return a == b || model.ParseName(a).EqualFold(model.ParseName(b))
}

func apiStatus(err error) int {
	failure, _ := errors.AsType[api.StatusError](err)
	return failure.StatusCode
}

var errNotOllama = errors.New("it does not answer as Ollama does")

func (o *ollama) checkFailed(err error) error {
	if _, refused := errors.AsType[api.AuthorizationError](err); refused {
		return o.noAccess()
	}
	if _, unreachable := errors.AsType[*url.Error](err); unreachable || apiStatus(err) >= http.StatusInternalServerError {
		return o.unreachable(err)
	}
	return fmt.Errorf("%w at %s (%w: %.200s; other servers are named as openai:NAME)", ErrNoServer, o.base, errNotOllama, o.scrub(err.Error()))
}

func (o *ollama) noAccess() error {
	return fmt.Errorf("%s refused the credentials: set OLLAMA_API_KEY or the model's api_key_env, or run `ollama signin`", o.base)
}

func (o *ollama) noModel() error {
	return fmt.Errorf("%w: Ollama at %s has no %q; add --pull to fetch it, or see `ollama list`", ErrNoModel, o.base, o.model)
}

func (o *ollama) noTools() error {
	return fmt.Errorf("%w: %q cannot call tools; choose a model for which `ollama show` lists \"tools\", or give it a tool-calling template", ErrNoTools, o.model)
}

// pull reports each stage and each tenth of a download on a line of its own,
// which suits a terminal and a CI log alike.
func (o *ollama) pull(ctx context.Context) error {
	progress := cmp.Or(o.opts.Progress, io.Discard)
	var last string
	err := o.api.Pull(ctx, &api.PullRequest{Model: o.model}, func(update api.ProgressResponse) error {
		line := strings.Trim(strconv.Quote(update.Status), `"`)
		if update.Total > 0 {
			line += fmt.Sprintf(": %d%% of %d MB", update.Completed*10/update.Total*10, update.Total/1e6)
		}
		if line != last {
			fmt.Fprintf(progress, "%s: %s\n", o.model, line)
		}
		last = line
		return nil
	})
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: Ollama could not pull %q (%s); check the name, or import it with scripts/import-model.sh", ErrNoModel, o.model, o.scrub(err.Error())))
	}
	return nil
}
