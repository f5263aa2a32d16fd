package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/loop/repair"
)

const maxTemperature = 2

// requestOverrides is what sets one request apart from a plain first attempt.
type requestOverrides struct {
	// retry counts from 1.
	retry  int
	format json.RawMessage
	// messages, if set, stand in place of the history.
	messages []chat.Message
}

// ask sends the history to whichever model's turn it is.
func (t *trial) ask(ctx context.Context, q requestOverrides) (Attempt, error) {
	model, source := t.Model, FromModel
	switch {
	case t.Policy.EscalateTo != "" && q.retry > 0 && q.retry == t.Policy.Retries:
		model, source = t.Stronger, FromStronger
	case t.transcript.StandIn != nil:
		model, source = t.StandIn, FromStandIn
	}
	request := chat.Request{
		Messages: t.history,
		Tools:    t.Tools.Tools(t.Policy.Reveal),
		Options:  t.retryOptions(model.Options, q.retry),
		Format:   q.format,
	}
	if q.messages != nil {
		request.Messages = q.messages
	}
	reply, err := model.Chat(ctx, request)
	if err != nil {
		err = fmt.Errorf("%s: %w", model.Name, err)
		if source != FromModel || t.Policy.StandIn == "" || ctx.Err() != nil {
			return Attempt{}, err
		}
		t.transcript.StandIn = &StandIn{Model: t.StandIn.Name}
		t.noteDetail(err.Error())
		return t.ask(ctx, q)
	}
	attempt := Attempt{Source: source, Request: FingerprintOf(request), Reply: reply}
	if source != FromModel {
		attempt.Model = model.Name
	}
	return attempt, nil
}

func (t *trial) retryOptions(options chat.Options, retry int) chat.Options {
	if retry == 0 {
		return options
	}
	options.Seed += retry
	raised := max(options.Temperature, t.Policy.RetryTemperature) + float64(retry)*t.Policy.TemperatureStep
	options.Temperature = math.Round(min(raised, maxTemperature)*1000) / 1000
	return options
}

// judge fills in an attempt's calls or text from the reply that it stands for.
func (t *trial) judge(attempt *Attempt, reply chat.Reply) {
	attempt.Calls = repair.Judge(t.Tools, reply, t.Policy.Repair)
	if len(attempt.Calls) == 0 {
		attempt.Text = repair.Prose(reply.Content)
	}
	t.check(attempt.Calls)
	view := contract.ViewOf(t.Model.ModelInfo, t.Policy.Reveal)
	for i := range attempt.Calls {
		call := &attempt.Calls[i]
		// What the model behind a recorded reply was shown is not known.
		if attempt.Source == FromModel && attempt.Decoding == config.Free {
			for j, issue := range call.Issues {
				call.Issues[j].Hidden = t.Tools.Hides(view, issue)
			}
		}
		// Ids of our own keep results matched where a server sends none or repeats them.
		call.Sent.ID = t.nextCallID()
		for j := range call.Repaired {
			call.Repaired[j].ID = call.Sent.ID
			if j > 0 {
				call.Repaired[j].ID = t.nextCallID()
			}
		}
	}
}

// nextCallID has nine letters and digits, the only form that Mistral's templates take.
func (t *trial) nextCallID() string {
	for {
		t.callCount++
		id := fmt.Sprintf("call%05d", t.callCount)
		if !slices.ContainsFunc(t.evidence, func(m chat.Message) bool { return m.CallID == id }) {
			return id
		}
	}
}
