package textfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends a message about an unknown name with the known one that it is
// nearest to, or else with the known ones.
func Suggest(name string, known []string) string {
	const listed = 20
	if nearest, ok := Nearest(name, known); ok {
		return fmt.Sprintf(": did you mean %q?", nearest)
	}
	if len(known) == 0 {
		return ""
	}
	if len(known) > listed {
		known = append(known[:listed:listed], "...")
	}
	return " (known: " + strings.Join(known, ", ") + ")"
}

// Nearest returns the known name that name is most likely a typo of.
func Nearest(name string, known []string) (nearest string, ok bool) {
	const longestName = 200
	if len(name) > longestName {
		return "", false
	}
	best := min(3, 1+len(name)/4) + 1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < best {
			nearest, best, ok = candidate, distance, true
		}
	}
	return nearest, ok
}
