package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"toolmend/internal/chat"
	"toolmend/internal/loop"
	"toolmend/internal/record"
)

// exchange is a request that has been answered.
type exchange struct {
	model, policy string
	request       loop.Fingerprint
	reply         chat.Reply
}

// replyPool holds the replies of one case, model and repeat. Policies that
// would send the same request share one reply, which pairs them exactly.
type replyPool struct {
	exchanges []exchange
	// turns is the length of the case's conversation. Later messages are the loop's.
	turns int
	// reworded is set where the recording was made with another wording of the loop.
	reworded bool
}

// addTrial adds the replies of a stored trial.
func (p *replyPool) addTrial(trial record.Trial) {
	for attempt := range trial.Transcript.Attempts() {
		// Recorded first attempts and an agent's replies have no request.
		if attempt.Request.Messages != nil {
			p.exchanges = append(p.exchanges, exchange{cmp.Or(attempt.Model, trial.Model), trial.Policy, attempt.Request, attempt.Reply})
		}
	}
}

// pooledModel answers one trial from the pool, or else from the live model.
type pooledModel struct {
	pool         *replyPool
	name, policy string
	// live is nil with a recording: no reply is ever made up.
	live  chat.Model
	asked int
}

func (m *pooledModel) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	m.asked++
	fingerprint := loop.FingerprintOf(request)
	for _, known := range m.pool.exchanges {
		if known.model == m.name && known.request.Equal(fingerprint) {
			return known.reply, nil
		}
	}
	if m.live == nil {
		return chat.Reply{}, m.notRecordedError(fingerprint)
	}
	reply, err := m.live.Chat(ctx, request)
	if err == nil {
		m.pool.exchanges = append(m.pool.exchanges, exchange{m.name, m.policy, fingerprint, reply})
	}
	return reply, err
}

// notRecordedError says how a request differs from the one recorded at the same position.
func (m *pooledModel) notRecordedError(request loop.Fingerprint) error {
	recorded := slices.DeleteFunc(slices.Clone(m.pool.exchanges), func(e exchange) bool { return e.model != m.name })
	if len(recorded) == 0 {
		return errors.New("the recording has no reply for this case and repeat")
	}
	policy := recorded[0].policy
	if slices.ContainsFunc(recorded, func(e exchange) bool { return e.policy == m.policy }) {
		policy = m.policy
	}
	recorded = slices.DeleteFunc(recorded, func(e exchange) bool { return e.policy != policy })
	then := recorded[min(m.asked, len(recorded))-1].request
	problem := fmt.Sprintf("request %d differs from the recorded one: %s", m.asked, request.Difference(then))
	if m.asked > len(recorded) {
		problem = fmt.Sprintf("request %d was never recorded: the recording ends after %d", m.asked, len(recorded))
	}
	turns := m.pool.turns
	sameCase := len(request.Messages) > turns && len(then.Messages) >= turns &&
		request.Tools == then.Tools && slices.Equal(request.Messages[:turns], then.Messages[:turns])
	switch {
	case sameCase && m.pool.reworded:
		return errors.New("the loop's wording has changed since the recording, so this retry is not in it; " +
			"record it again, or use `eval regrade` (" + problem + ")")
	case sameCase && policy == m.policy && m.asked <= len(recorded) && !slices.Equal(request.Messages, then.Messages):
		return errors.New("the wording of the policy's feedback has changed since the recording (" + problem + ")")
	}
	return errors.New(problem)
}
