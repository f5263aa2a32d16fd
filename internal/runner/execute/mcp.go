package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolmend/internal/contract/mcp"
)

// liveTools answers calls at the suite's MCP server.
type liveTools struct {
	server  *mcp.Client
	timeout time.Duration
}

func (l liveTools) respond(ctx context.Context, call invocation, try int) (string, error) {
	if err := pauseBefore(ctx, try); err != nil {
		return "", err
	}
	result, err := l.server.Call(ctx, call.tool.Name, call.encoded, l.timeout)
	switch {
	case errors.Is(err, mcp.ErrNoAnswer):
		return "", transient{err}
	case err != nil:
		return "", fmt.Errorf("%.*s", maxDetail, err.Error())
	case len(result) > maxResult:
		return "", errTooLarge
	}
	return result, nil
}
