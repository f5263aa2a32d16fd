package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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
	// peeking means that log probabilities are asked for on our account, and are not the client's to see.
	peeking bool
	quirks  *backend.Quirks

	out *responder
	// attempts holds each answer of the upstream, the failed ones too.
	attempts []*attempt
	abort    context.CancelFunc
}

func (p *Proxy) newStep(w http.ResponseWriter, r *http.Request, dialect *dialect, body []byte) (*step, error) {
	if !gjson.ValidBytes(body) {
		return nil, errors.New("the request is not JSON")
	}
	fields := gjson.ParseBytes(body).Map()
	switch {
	case fields["tool_choice"].Str == "none" || fields["_debug_render_only"].Bool() || !fields["messages"].Get("0").Exists():
		return nil, errNoCallWanted
	case fields["n"].Int() > 1:
		return nil, errors.New("the request asks for several choices")
	}
	s := &step{Proxy: p, dialect: dialect, client: r, body: body, model: fields["model"].Str}
	var err error
	if s.tools, err = p.tools.Parse([]byte(fields["tools"].Raw)); err != nil {
		return nil, fmt.Errorf("its tools cannot be compiled: %w", err)
	}
	if err := json.Unmarshal([]byte(fields["messages"].Raw), &s.conversation); err != nil {
		return nil, fmt.Errorf("its messages cannot be read: %w", err)
	}
	s.options = chat.Options{Temperature: dialect.defaultTemperature, Seed: int(gjson.GetBytes(body, dialect.seed).Int())}
	if temperature := gjson.GetBytes(body, dialect.temperature); temperature.Type == gjson.Number {
		s.options.Temperature = temperature.Num
	}
	s.isOllama = dialect == ollama || p.upstream.version(r) != ""
	s.peeking = s.isOllama && !fields["logprobs"].Bool()
	streams := fields["stream"].Type == gjson.True || dialect == ollama && fields["stream"].Type == gjson.Null
	s.out = &responder{w: w, dialect: dialect, streams: streams, holdback: holdback{tools: s.tools}}
	return s, nil
}

func (s *step) run() {
	ctx, abort := context.WithCancel(s.client.Context())
	defer abort()
	s.abort = abort
	at := time.Now()
	transcript := loop.Loop{
		Tools:    s.tools,
		Policy:   s.opts.Policy.WithRetryCap(s.opts.RetryCaps[s.model]),
		Model:    chat.ConfiguredModel{ModelConfig: chat.ModelConfig{ModelInfo: chat.ModelInfo{Name: s.model, StripsSchemas: s.isOllama}, Options: s.options}, Model: s},
		Stronger: s.opts.Stronger,
		StandIn:  s.opts.StandIn,
	}.Run(ctx, s.conversation, nil)
	if s.client.Context().Err() != nil {
		return
	}
	if len(transcript.Steps) == 0 {
		s.relayFailure(s.attempts[0])
		return
	}
	// What was cut off by an outage says nothing about the model.
	if transcript.Outcome == loop.Error {
		s.opts.Log.Warn("the upstream failed during a step", "model", s.model, "status", s.attempts[len(s.attempts)-1].status)
	} else if s.opts.Sink != nil {
		s.opts.Sink.Record(capture.Step{Model: s.model, Tools: s.tools, Conversation: s.conversation, Step: transcript.Steps[0], At: at})
	}
	s.answer(transcript)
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
	if s.peeking && !s.out.started && strings.Contains(strings.ToLower(a.output.Error), "logprobs") {
		s.peeking = false
		a = s.send(ctx, s.requestBody(request, first), first)
	}
	s.attempts = append(s.attempts, a)

	served := a.output.Served()
	refusal, refused := wire.Refused(a.output.Error)
	refused = refused && (a.status == http.StatusOK || a.status >= http.StatusInternalServerError)
	switch {
	case refused:
		served.Refusal, served.Swallowed, served.FinishReason = refusal.Refusal, refusal.Swallowed, refusal.FinishReason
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
	return s.excuseLongAnswer(reply, first), nil
}

// excuseLongAnswer lets prose that ran into the client's own token cap pass as text.
func (s *step) excuseLongAnswer(reply chat.Reply, first bool) chat.Reply {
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

func (s *step) requestBody(request chat.Request, first bool) []byte {
	body := s.body
	if s.peeking {
		body = set(body, "logprobs", true)
	}
	if s.opts.Policy.Reveal {
		body = withTools(body, request.Tools)
	}
	if first {
		return body
	}
	body = set(remove(body, "stream_options"), "stream", false)
	if request.Options.Temperature != s.options.Temperature {
		body = set(body, s.dialect.temperature, request.Options.Temperature)
	}
	// Without a seed of the client's, or with -1, the server draws a new one.
	if seed := gjson.GetBytes(body, s.dialect.seed); seed.Type == gjson.Number && seed.Num >= 0 {
		body = set(body, s.dialect.seed, request.Options.Seed)
	}
	switch {
	case request.Format == nil:
	case s.dialect == ollama:
		body = set(body, "format", request.Format)
	default:
		body = set(set(body, "response_format", wire.ResponseFormat(request.Format)), "tool_choice", "none")
	}
	corrections := request.Messages[len(s.conversation):]
	if len(corrections) == 0 {
		return body
	}
	corrections = s.modelQuirks().Template.Adapt(corrections)
	added := jsonval.Encode(corrections)
	if s.dialect == ollama {
		added = jsonval.Encode(wire.OllamaMessages(corrections))
	}
	sent := gjson.GetBytes(body, "messages").Raw
	return set(body, "messages", json.RawMessage(strings.TrimSuffix(sent, "]")+","+strings.TrimPrefix(added, "[")))
}

// withTools shows the model the tools as the policy words them.
func withTools(body []byte, tools []chat.Tool) []byte {
	for i, tool := range tools {
		path := fmt.Sprintf("tools.%d.function.", i)
		if gjson.GetBytes(body, path+"name").Str != tool.Name {
			continue
		}
		body = set(body, path+"description", tool.Description)
		if tool.Parameters != nil {
			body = set(body, path+"parameters", tool.Parameters)
		}
	}
	return body
}
