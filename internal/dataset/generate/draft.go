package generate

import (
	"cmp"
	"context"
	"strings"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/repair"
)

const (
	generatedTag = "generated"
	// askOneIn is how rarely a draft leaves out a required field.
	askOneIn = 4
)

// drafter has a model word requests for sampled arguments.
type drafter struct {
	writer  chat.ConfiguredModel
	sampler *sampler
	// hasClock means that cases know their zone, so that dates can be put in words.
	hasClock bool
}

// newDrafter returns a drafter of cases for a suite. The seed decides the
// arguments, and the seeds that the model is given.
func newDrafter(writer chat.ConfiguredModel, suite *dataset.Suite, seed uint64) *drafter {
	zone := (&dataset.Case{TimeZone: suite.TimeZone}).Zone()
	now := cmp.Or(suite.Now, time.Now()).In(cmp.Or(zone, time.UTC))
	return &drafter{writer, newSampler(seed, now), zone != nil}
}

// Draft is one request, kept or not.
type Draft struct {
	Request string
	// Case is nil if the draft was discarded, and Reason then says why.
	Case   *dataset.Case
	Reason string
}

// draft makes one draft for a tool. An error means that the model's server failed.
func (d *drafter) draft(ctx context.Context, tool *contract.Tool) (Draft, error) {
	p, err := d.plan(tool)
	if err != nil {
		return Draft{Reason: err.Error()}, nil //nolint:nilerr // One tool's schema must not end the others' drafts.
	}
	options := d.writer.Options
	options.Seed = int(d.sampler.random.Int32())
	reply, err := d.writer.Chat(ctx, chat.Request{Messages: d.prompt(p), Options: options})
	if err != nil {
		return Draft{}, err
	}
	draft := Draft{Request: unquote(repair.Prose(reply.Content))}
	if reply.FinishReason == chat.FinishLength {
		draft.Reason = "it was cut off"
	} else {
		draft.Reason = d.rejectionReason(p, draft.Request)
	}
	if draft.Reason == "" {
		id := tool.Name + "-" + jsonval.Hash([]byte(draft.Request))[:8]
		draft.Case = p.toCase(id, draft.Request, isFlag, generatedTag)
		draft.Case.Origin = &dataset.Origin{Kind: generatedTag, Model: d.writer.Name}
	}
	return draft, nil
}

func (d *drafter) plan(tool *contract.Tool) (plan, error) {
	arguments, err := d.sampler.arguments(tool, d.sampler.random.IntN(maxOptional))
	p := plan{tool: tool, arguments: arguments}
	if err == nil && d.sampler.random.IntN(askOneIn) == 0 {
		p, _ = d.sampler.omit(p)
	}
	return p, err
}

// unquote takes off the quotes that models put around a whole message.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if inner := strings.Trim(text, `"“”`); len(inner) < len(text) && !strings.ContainsAny(inner, `"“”`) {
		return inner
	}
	return text
}
