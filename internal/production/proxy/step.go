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

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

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
	quirks       backend.Quirks
	// knowsQuirks is false until they are needed: a valid first attempt costs no further request.
	knowsQuirks bool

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
	if learnt, ok := p.upstream.learnt.Load(s.model); ok {
		s.quirks, s.knowsQuirks = learnt.(backend.Quirks), true
	}
	s.addsLogprobs = s.isOllama && string(fields["logprobs"]) != "true"
	streams := string(fields["stream"]) == "true" || dialect == ollama && !fields.Has("stream")
	s.out = &responder{w: w, dialect: dialect, streams: streams, holdback: holdback{tools: s.tools}}
	return s, nil
}

func (s *step) run(clock chat.Clock) {
	ctx, abort := context.WithCancel(s.client.Context())
	defer abort()
	s.abort = abort
	healing, _ := loop.New(*s.opts.Policy, upstreamModel, s.tools, s.connect) // connect cannot fail.
	healing.Clock, healing.ForgiveChecks, healing.DeferDoubts = clock, true, true
	s.out.holdsText = s.out.streams && healing.MayLookAgain(s.conversation)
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
