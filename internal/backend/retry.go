package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"toolmend/internal/chat"
)

const (
	// maxFaults is how often a request is sent to a server that is up and fails it.
	maxFaults = 4
	// maxHangs is how often a request may wait out the time-out.
	maxHangs = 2
)

var (
	errHung  = errors.New("the model server stopped answering")
	errReset = errors.New("the model is being reloaded")
)

// retrier is the one layer of retries. Its requests share what they learn:
// that the server is working through its queue, that it is gone, or that the
// model must be reloaded.
type retrier struct {
	timeout, patience time.Duration
	concurrency       int
	// unload, if set, drops the model from the server's memory.
	unload func(context.Context)

	answeredAt atomic.Pointer[time.Time]
	awaySince  atomic.Pointer[time.Time]

	// mutex is held while the model unloads, which keeps new requests back.
	mutex sync.Mutex
	// epoch is cancelled when the model is unloaded, which cancels the requests in flight.
	epoch    context.Context
	endEpoch context.CancelFunc
}

func newRetrier(opts Options) *retrier {
	r := &retrier{
		timeout:     cmp.Or(opts.Timeout, 10*time.Minute),
		patience:    cmp.Or(opts.Patience, 20*time.Second),
		concurrency: max(opts.Concurrency, 1),
	}
	r.epoch, r.endEpoch = context.WithCancel(context.Background())
	return r
}

// retry runs attempt until it succeeds, fails for good, or has been tried enough.
func (r *retrier) retry(ctx context.Context, attempt func(context.Context) (chat.Reply, error)) (chat.Reply, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: r.patience / 200, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: r.patience / 10}
	var faults, hangs int
	var failingSince time.Time
	for {
		epoch := r.currentEpoch()
		reply, err := r.runWithTimeout(ctx, epoch, attempt)
		code, _ := status(err)
		switch {
		case err == nil:
			r.awaySince.Store(nil)
			return reply, nil
		case ctx.Err() != nil:
			return chat.Reply{}, ctx.Err()
		case errors.Is(err, errReset):
			continue
		case errors.Is(err, errHung):
			r.reset(ctx, epoch)
			if hangs++; hangs == maxHangs {
				return chat.Reply{}, fmt.Errorf("%w: no reply in %s, twice", errHung, r.timeout)
			}
			continue
		case errors.Is(err, ErrNoServer), code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code > http.StatusNotImplemented:
			// The clock is shared, so that a dead server costs one wait and not one a trial.
			now := time.Now()
			r.awaySince.CompareAndSwap(nil, &now)
			failingSince = cmp.Or(failingSince, now)
			if since := r.awaySince.Load(); since != nil && now.Sub(*since) > r.patience || now.Sub(failingSince) > 3*r.patience {
				return chat.Reply{}, err
			}
		case code == http.StatusInternalServerError:
			if faults++; faults == maxFaults {
				return chat.Reply{}, err
			}
		default:
			return chat.Reply{}, err
		}
		pause := pauses.NextBackOff()
		if failure, ok := errors.AsType[*statusError](err); ok {
			pause = max(pause, min(failure.retryAfter, r.patience))
		}
		select {
		case <-ctx.Done():
			return chat.Reply{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// runWithTimeout runs one attempt, and cuts it off if the server hangs or the epoch ends.
// Time in the server's queue is not a hang while other requests are being answered.
func (r *retrier) runWithTimeout(ctx, epoch context.Context, attempt func(context.Context) (chat.Reply, error)) (chat.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(epoch, func() { cancel(errReset) })()
	limit := time.Now().Add(r.timeout * time.Duration(r.concurrency))
	var look func()
	look = func() {
		if answered := r.answeredAt.Load(); ctx.Err() == nil && answered != nil && time.Now().Before(limit) {
			if left := r.timeout - time.Since(*answered); left > 0 {
				time.AfterFunc(left, look)
				return
			}
		}
		cancel(errHung)
	}
	defer time.AfterFunc(r.timeout, look).Stop()

	reply, err := attempt(ctx)
	if err != nil {
		return reply, cmp.Or(context.Cause(ctx), err)
	}
	r.answeredAt.Store(new(time.Now()))
	return reply, nil
}

func (r *retrier) currentEpoch() context.Context {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.epoch
}

// reset unloads the model, unless that has been done since epoch. Requests in
// flight would keep it loaded, so they are withdrawn, to be sent again.
func (r *retrier) reset(ctx, epoch context.Context) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.unload == nil || epoch != r.epoch {
		return
	}
	r.endEpoch()
	r.epoch, r.endEpoch = context.WithCancel(context.Background())
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	r.unload(ctx)
}
