package execute

import (
	"fmt"
	"strings"
)

// These are all the words that execution shows a model. Recorded runs replay
// only against the same words, so none may hold a time or an error's detail.

func resultMessage(result string) string {
	if strings.TrimSpace(result) == "" {
		return "The tool ran and returned no content."
	}
	return result
}

func failedMessage(tool string) string {
	return fmt.Sprintf("Error: %s failed. Tell the user that it did not work. Do not make up a result.", tool)
}

func notFoundMessage(tool string) string {
	return fmt.Sprintf("Error: nothing was found by %s for these arguments. Do not make up a result.", tool)
}

func deniedMessage(tool string) string {
	return fmt.Sprintf("Not done: %s needs approval, which was denied. Tell the user that it was not done. Do not call it again.", tool)
}

func alternateMessage(tool, alternate, result string) string {
	return fmt.Sprintf("Note: %s failed, so this result is from %s instead. Tell the user so.\n%s", tool, alternate, resultMessage(result))
}

func partialMessage(succeeded, failed []string) string {
	return fmt.Sprintf("Failed: %s. Succeeded: %s. Use the results that you have, and say what is missing.",
		strings.Join(failed, ", "), strings.Join(succeeded, ", "))
}
