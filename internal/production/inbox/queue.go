package inbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"toolmend/internal/production/capture"
	"toolmend/internal/production/logs"
)

const (
	// maxQueued and maxQueuedBytes bound what waits while storage is slow.
	maxQueued      = 20_000
	maxQueuedBytes = 64 << 20
	// batchDelay lets a burst of traffic share one transaction.
	batchDelay = 20 * time.Millisecond
)

// Queue is a capture.Sink that stores in the background. When storage cannot
// keep up or fails, it loses captures and logs that, and never holds up its caller.
type Queue struct {
	inbox *Inbox
	log   *slog.Logger

	mutex   sync.Mutex
	pending backlog
	wake    chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
}

type backlog struct {
	exchanges   []capture.Exchange
	steps       []capture.Step
	bytes, lost int
}

// NewQueue starts a queue, which must be closed.
func NewQueue(inbox *Inbox, log *slog.Logger) *Queue {
	ctx, stop := context.WithCancel(context.Background())
	q := &Queue{inbox: inbox, log: log, wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go q.run(ctx)
	return q
}

// Observe implements capture.Sink.
func (q *Queue) Observe(exchange capture.Exchange) {
	q.push(len(exchange.Request)+len(exchange.Response), func(b *backlog) { b.exchanges = append(b.exchanges, exchange) })
}

// Record implements capture.Sink.
func (q *Queue) Record(step capture.Step) {
	size := 0
	for _, message := range step.Conversation {
		size += len(message.Content)
	}
	q.push(size, func(b *backlog) { b.steps = append(b.steps, step) })
}

func (q *Queue) push(size int, add func(*backlog)) {
	q.mutex.Lock()
	if b := &q.pending; b.bytes >= maxQueuedBytes || len(b.exchanges)+len(b.steps) >= maxQueued {
		b.lost++
	} else {
		b.bytes += size
		add(b)
	}
	q.mutex.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Close stores what is still waiting, and returns when that is done.
func (q *Queue) Close() {
	q.stop()
	<-q.stopped
}

func (q *Queue) run(ctx context.Context) {
	defer close(q.stopped)
	for closing := false; !closing; {
		select {
		case <-ctx.Done():
			closing = true
		case <-q.wake:
			time.Sleep(batchDelay)
		}
		q.mutex.Lock()
		work := q.pending
		q.pending = backlog{}
		q.mutex.Unlock()
		if work.lost > 0 {
			q.log.Warn("storage cannot keep up with the proxy, so exchanges were not captured", "lost", work.lost)
		}
		if err := q.save(context.WithoutCancel(ctx), work); err != nil {
			q.log.Error("captures could not be stored", "exchanges", len(work.exchanges)+len(work.steps), "error", err)
		}
	}
}

func (q *Queue) save(ctx context.Context, work backlog) (err error) {
	// No request is waiting on this goroutine, so a panic here would end the process and the traffic.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	receipt, err := q.inbox.Ingest(ctx, func(yield func(logs.Record, error) bool) {
		for _, exchange := range work.exchanges {
			if !yield(q.inbox.ReadExchange(exchange), nil) {
				return
			}
		}
	})
	if n := receipt.Skipped[logs.BadSchemas]; n > 0 {
		q.log.Warn("exchanges were not captured", "count", n, "first", receipt.Faults[0])
	}
	return errors.Join(err, q.inbox.Record(ctx, work.steps...))
}
