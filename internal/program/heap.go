package program

import (
	"os"
	"runtime/debug"
)

// RelaxGC collects a third as often as Go's default, unless GOGC says otherwise.
// The live heap is a few megabytes, so the default would collect all the time.
func RelaxGC() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

// LimitHeap collects more often as the program's memory nears a size, unless GOMEMLIMIT says otherwise.
func LimitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}
