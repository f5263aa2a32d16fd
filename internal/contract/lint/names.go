package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"toolmend/internal/contract"
)

var nameWord = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+|\pN+`)

// toolName is a tool as a model tells it from others.
type toolName struct {
	contract.Spec
	// joined is the name's words in lower case, and sorted the same in alphabetical order.
	joined, sorted string
}

// confusableNames reports each tool that resembles an earlier one.
func confusableNames(specs []contract.Spec) map[string][]Finding {
	findings := map[string][]Finding{}
	var earlier []toolName
	for _, spec := range specs {
		words := nameWord.FindAllString(spec.Name, -1)
		for i, word := range words {
			words[i] = strings.ToLower(word)
		}
		name := toolName{spec, strings.Join(words, ""), strings.Join(slices.Sorted(slices.Values(words)), " ")}
		for _, other := range earlier {
			if message, fix := name.resemblance(other); message != "" {
				findings[spec.Name] = []Finding{{Tool: spec.Name, Code: ConfusableName, Message: fmt.Sprintf(message, other.Name), Fix: fix}}
				break
			}
		}
		earlier = append(earlier, name)
	}
	return findings
}

// resemblance gives a message with %s for the other's name.
func (n toolName) resemblance(other toolName) (message, fix string) {
	const rename = "rename one so that the names say how they differ, or merge the tools"
	// Two letters are a slip in a long name, and another word in a short one.
	slip := 1
	if len(n.joined) > 10 {
		slip = 2
	}
	gap := len(n.joined) - len(other.joined)
	switch {
	case n.joined == other.joined:
		return "the name differs from %s only in case or separators, so repair cannot tell them apart", rename
	case n.sorted == other.sorted:
		return "the name has the same words as %s", rename
	case max(gap, -gap) <= slip && len(n.joined) < 200 && levenshtein.ComputeDistance(n.joined, other.joined) <= slip:
		return "the name is within two letters of %s", rename
	case n.Description != "" && n.Description == other.Description:
		return "the description is the same as that of %s", "say when to call this tool and not the other"
	default:
		return "", ""
	}
}

// keywordNames warns of the fields that some models are never shown.
func keywordNames(set *contract.Set) []Finding {
	var findings []Finding
	for _, name := range set.Names() {
		for _, field := range set.Lookup(name).Schema().Properties() {
			if slices.Contains([]string{"description", "nullable", "properties", "required", "type"}, field) {
				findings = append(findings, Finding{
					Tool: name, Field: field, Code: ConfusableName, Fix: "rename it, or check your model with --model",
					Message: "the name is a schema keyword too, and Ollama drops such a field for some models, such as Gemma 4",
				})
			}
		}
	}
	return findings
}
