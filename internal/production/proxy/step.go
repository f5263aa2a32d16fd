package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolmend/internal/backend"
	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/production/capture"
)

// retryTimeout bounds a retry. The first attempt is the client's own, and has its patience.
const retryTimeout = 10 * time.Minute

var errNoCallWanted = errors.New("the request asks for no call")

// step is one client request under a policy. It is the loop's model: each
// attempt is the client's own body, with the corrections appended.
type step struct {
	*Proxy
	dialect *dialect
	client  *http.Request
	body    []byte

	model        string
	conversation []chat.Message
	tools        *contract.Set
	options      chat.Options
	isOllama     bool
	// addsLogprobs means that log probabilities are asked for by the proxy, and are not the client's to see.
	addsLogprobs bool
	quirks       *backend.Quirks

	out *responder
	// attempts holds each answer of the upstream, the failed ones too.
	attempts []*attempt
	abort    context.CancelFunc
}

func (p *Proxy) newStep(w http.ResponseWriter, r *http.Request, dialect *dialect, body jsonval.Raw, fields jsonval.Fields) (*step, error) {
	switch {
	case !body.IsValid():
		return nil, errors.New("the request is not JSON")
	case fields.Text("tool_choice") == "none" || string(fields["_debug_render_only"]) == "true":
		return nil, errNoCallWanted
	case fields["n"].Int() > 1:
		return nil, errors.New("the request asks for several choices")
	}
	s := &step{Proxy: p, dialect: dialect, client: r, body: body, model: fields.Text("model")}
	for _, message := range fields["messages"].Items() {
		s.conversation = append(s.conversation, chat.ReadMessage(message.Fields()).Message)
	}
	if len(s.conversation) == 0 {
		return nil, errNoCallWanted
	}
	requested, err := p.schemas.Parse(fields["tools"])
	if err != nil {
		return nil, fmt.Errorf("its tools cannot be compiled: %w", err)
	}
	s.tools = p.opts.Tools.Apply(requested)
	sampling := fields
	if dialect == ollama {
		sampling = fields["options"].Fields()
	}
	s.options = chat.Options{Temperature: dialect.defaultTemperature, Seed: int(sampling["seed"].Int())}
	if temperature, err := strconv.ParseFloat(string(sampling["temperature"]), 64); err == nil {
		s.options.Temperature = temperature
	}
	s.isOllama = dialect == ollama || p.upstream.version(r) != ""
	_, refused := p.upstream.refusesLogprobs.Load(s.model)
	s.addsLogprobs = s.isOllama && !refused && string(fields["logprobs"]) != "true"
	streams := string(fields["stream"]) == "true" || dialect == ollama && !fields.Has("stream")
	s.out = &responder{w: w, dialect: dialect, streams: streams, holdback: holdback{tools: s.tools}}
	return s, nil
}

func (s *step) run(clock chat.Clock) {
	ctx, abort := context.WithCancel(s.client.Context())
	defer abort()
	s.abort = abort
	healing, _ := loop.New(*s.opts.Policy, upstreamModel, s.tools, s.connect) // connect cannot fail.
	healing.Clock = clock
	s.out.holdsText = healing.Policy.SecondLook && s.conversation[len(s.conversation)-1].Role != chat.ToolRole
	transcript := healing.Run(ctx, s.conversation, nil)
	if len(transcript.Steps) > 0 && s.opts.Sink != nil {
		s.record(transcript, clock)
	}
	switch {
	case s.client.Context().Err() != nil:
	case len(transcript.Steps) == 0:
		s.relayFailure(s.attempts[0])
	default:
		if transcript.Outcome == loop.Error {
			s.opts.Log.Warn("the upstream failed during a step", "model", s.model, "status", s.attempts[len(s.attempts)-1].status)
		}
		s.answer(transcript)
	}
}

// upstreamModel is the name under which the loop finds the client's model. The
// real name will not do, since a stand-in on another server may have the same.
const upstreamModel = ""

func (s *step) connect(name string) (chat.ConfiguredModel, error) {
	if name != upstreamModel {
		return s.helpers[name], nil
	}
	model := chat.ConfiguredModel{Model: s}
	model.Name, model.StripsSchemas, model.Options = s.model, s.isOllama, s.options
	// The file may name the model as either of its backends does.
	bare := strings.TrimSuffix(s.model, ":latest")
	for _, name := range []string{s.model, "openai:" + s.model, "openai:" + bare, "openai:" + bare + ":latest"} {
		model.Retries = cmp.Or(model.Retries, s.opts.Config.Model(name).Retries)
	}
	return model, nil
}

// record hands the sink what the client's model did. An outage, or a client who
// hangs up, cuts the step short, but the replies before that still count.
func (s *step) record(transcript loop.Transcript, clock chat.Clock) {
	step := transcript.Steps[0]
	if i := slices.IndexFunc(step.Attempts, func(a loop.Attempt) bool { return a.Source == loop.FromStandIn }); i >= 0 {
		step = loop.Step{Attempts: step.Attempts[:i], Outcome: loop.Error}
	}
	if len(step.Attempts) > 0 {
		s.opts.Sink.Record(capture.Step{Model: s.model, Tools: s.tools, Conversation: s.conversation, Step: step, At: clock.Now, Zone: clock.Zone})
	}
}

// Chat implements chat.Model.
func (s *step) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	first := len(s.attempts) == 0
	if !first {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, retryTimeout)
		defer cancel()
	}
	a := s.send(ctx, s.requestBody(request, first), first)
	if s.addsLogprobs && !s.out.started && strings.Contains(strings.ToLower(a.output.Error), "logprobs") {
		s.addsLogprobs = false
		if a = s.send(ctx, s.requestBody(request, first), first); a.err == nil {
			s.upstream.refusesLogprobs.Store(s.model, true)
		}
	}
	s.attempts = append(s.attempts, a)

	served := a.output.Served()
	refusal, refused := wire.Refused(a.output.Error)
	refused = refused && (a.status == http.StatusOK || a.status >= http.StatusInternalServerError)
	if generation, ok := wire.FailedGeneration(a.output.ErrorBody); ok {
		refusal, refused = generation, true
	}
	switch {
	case refused:
		served.Refusal, served.Swallowed, served.FinishReason = refusal.Refusal, refusal.Swallowed, refusal.FinishReason
		served.Content = cmp.Or(refusal.Content, served.Content)
	case a.err != nil:
		// A stand-in is for an outage, never for a client whom the upstream turned away.
		if a.status >= http.StatusMultipleChoices && a.status < http.StatusInternalServerError && a.status != http.StatusTooManyRequests {
			s.abort()
		}
		return chat.Reply{}, a.err
	}
	// On /v1, Ollama ends a stream without a word where its parser failed.
	lostError := s.dialect == openAI && a.streamed && !a.output.Done
	if (refused || lostError) && s.modelQuirks().HangsAfterParserError {
		backend.Unload(ctx, s.upstream.ollamaClient(s.client), s.model)
	}
	served.Usage.LatencyMS = cmp.Or(served.Usage.LatencyMS, float64(a.elapsed.Microseconds())/1000)
	if request.Format != nil {
		return wire.RecoverText(served, a.output.Raw()), nil
	}
	reply := wire.Recover(served, a.output.Raw(), request.Tools)
	reply.Swallowed = cmp.Or(reply.Swallowed, refusal.Swallowed)
	if lostError && reply.Swallowed != "" {
		reply.FinishReason = ""
	}
	return s.allowLongAnswer(reply, first), nil
}

// allowLongAnswer lets prose that ran into the client's own token cap pass as text.
func (s *step) allowLongAnswer(reply chat.Reply, first bool) chat.Reply {
	if first && reply.FinishReason == chat.FinishLength && reply.Swallowed == "" && len(reply.Calls) == 0 {
		ended := reply
		ended.FinishReason = ""
		if len(repair.Judge(s.tools, ended, false)) == 0 {
			return ended
		}
	}
	return reply
}

func (s *step) modelQuirks() backend.Quirks {
	if s.quirks == nil {
		s.quirks = new(backend.Quirks)
		if s.isOllama {
			*s.quirks = s.upstream.quirks(s.client, s.model)
		}
	}
	return *s.quirks
}
