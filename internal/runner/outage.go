package runner

import (
	"context"
	"errors"
	"sync/atomic"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
)

// outageLimit is how many trials in a row may find no server before a model's
// remaining ones are left for a resume.
const outageLimit = 5

// outageWatch counts the requests in a row that found no server.
type outageWatch struct {
	chat.Model
	failures atomic.Int32
}

func (w *outageWatch) Chat(ctx context.Context, request chat.Request) (chat.Reply, error) {
	reply, err := w.Model.Chat(ctx, request)
	if errors.Is(err, backend.ErrNoServer) {
		w.failures.Add(1)
	} else if !w.isDown() {
		w.failures.Store(0)
	}
	return reply, err
}

func (w *outageWatch) isDown() bool { return w.failures.Load() >= outageLimit }
