//go:build unix

// Command bench measures what the harness itself costs, as ratios from one
// run. docs/benchmarks.md has the method and the figures.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

func main() {
	program := flag.String("eval", "bin/eval", "the built eval program")
	model := flag.String("model", "", "the Ollama model for order and sharing")
	flag.Parse()

	scratch, err := os.MkdirTemp("", "toolmend-bench")
	if err == nil {
		b := bench{eval: *program, scratch: scratch}
		switch flag.Arg(0) {
		case "cpu":
			err = b.cpu()
		case "memory":
			err = b.memory()
		case "import":
			err = b.importLog()
		case "order":
			err = b.order(context.Background(), *model)
		case "sharing":
			err = b.sharing(context.Background(), *model)
		case bareCommand:
			err = bareLoop(flag.Arg(1), scratch)
		default:
			err = errors.New("usage: go run ./bench [-eval F] cpu | memory | import | -model M order | -model M sharing")
		}
		os.RemoveAll(scratch)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct{ eval, scratch string }

// usage is what one child process took.
type usage struct {
	cpu, wall time.Duration
	peakMB    float64
	stdout    []byte
	// busy is how long a real server had a chat request in hand.
	busy time.Duration
}

func measure(cmd *exec.Cmd) (usage, error) {
	began := time.Now()
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return usage{}, fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	} else if err != nil {
		return usage{}, err
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return usage{cpu: state.UserTime() + state.SystemTime(), wall: time.Since(began), peakMB: peak / 1e6, stdout: stdout}, nil
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
