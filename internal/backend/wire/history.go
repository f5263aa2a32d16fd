package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/template"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// TemplateTraits describes how a server turns a conversation into a prompt. The zero value
// suits a server of which nothing is known.
type TemplateTraits struct {
	// ShowsOrphanResults means that a tool result needs no call before it.
	ShowsOrphanResults bool
	// LosesLaterSystem means that a system message after the first turn is dropped or refused.
	LosesLaterSystem bool

	// syntax is set where the template's way to write calls is known.
	syntax *callSyntax
	// losesCallsBesideText marks templates that show a turn's text or its calls, never both.
	losesCallsBesideText bool
}

// callSyntax is the text around calls: open NAME middle ARGUMENTS between ... end.
type callSyntax struct{ open, middle, between, end string }

var hermes = callSyntax{
	open:    "<tool_call>\n{\"name\": \"",
	middle:  `", "arguments": `,
	between: "}\n</tool_call>\n<tool_call>\n{\"name\": \"",
	end:     "}\n</tool_call>",
}

// OllamaTemplateTraits learns a model's traits from its built-in renderer's name, or
// by rendering sample conversations with its Go template.
func OllamaTemplateTraits(renderer, goTemplate string) TemplateTraits {
	if renderer != "" {
		return TemplateTraits{LosesLaterSystem: !slices.Contains([]string{"qwen3.5", "gemma4", "glm-4.7", "deepseek3.1"}, renderer)}
	}
	traits := TemplateTraits{ShowsOrphanResults: true}
	parsed, err := template.Parse(goTemplate)
	if err != nil {
		return traits
	}
	render := func(turn api.Message) string {
		var prompt strings.Builder
		messages := []api.Message{{Role: "user", Content: "@ask"}, turn, {Role: "user", Content: "@again"}}
		if parsed.Execute(&prompt, template.Values{Messages: messages}) != nil {
			return ""
		}
		return prompt.String()
	}
	before, after, ok := strings.Cut(render(api.Message{Role: "assistant", Content: "@text"}), "@text")
	if !ok {
		return traits
	}
	traits.LosesLaterSystem = !strings.Contains(render(api.Message{Role: "system", Content: "@text"}), "@text")

	arguments := api.NewToolCallFunctionArguments()
	arguments.Set("k", "v")
	call := api.ToolCall{Function: api.ToolCallFunction{Name: "@name", Arguments: arguments}}
	turn := api.Message{Role: "assistant", ToolCalls: []api.ToolCall{call, call}}
	calls, opens := strings.CutPrefix(render(turn), before)
	calls, closes := strings.CutSuffix(calls, after)
	parts := strings.Split(strings.ReplaceAll(calls, `{"k":"v"}`, "@name"), "@name")
	if opens && closes && len(parts) == 5 {
		traits.syntax = &callSyntax{parts[0], parts[1], parts[2], parts[4]}
		turn.Content = "@text"
		both := render(turn)
		traits.losesCallsBesideText = !strings.Contains(both, "@name") || !strings.Contains(both, "@text")
	}
	return traits
}

// Adapt rewrites a conversation so that the server accepts it and the
// model sees all of it. Calls that the server would refuse or alter become the
// text that the model wrote. Every other call has an id, and every result the
// id and name of its call.
func (t TemplateTraits) Adapt(messages []chat.Message) []chat.Message {
	out := make([]chat.Message, 0, len(messages))
	var unanswered []chat.Call
	inText := false
	for i := 0; i < len(messages); i++ {
		message := messages[i]
		for message.Role != chat.ToolRole && message.Role != chat.User && i+1 < len(messages) && messages[i+1].Role == message.Role {
			i++
			message.Content = paragraphs(message.Content, messages[i].Content)
			message.Thinking = paragraphs(message.Thinking, messages[i].Thinking)
			message.Calls = slices.Concat(message.Calls, messages[i].Calls)
		}
		switch message.Role {
		case chat.System:
			if len(out) > 0 && t.LosesLaterSystem {
				message.Role = chat.User
			}
		case chat.Assistant:
			message.Calls = withIDs(message.Calls, i)
			unanswered = slices.Clone(message.Calls)
			if inText = t.needsText(message); inText {
				message.Content, message.Calls = paragraphs(message.Content, t.write(message.Calls)), nil
			}
		case chat.ToolRole:
			if len(unanswered) > 0 {
				j := indexOfCall(unanswered, message)
				message.CallID, message.ToolName = unanswered[j].ID, cmp.Or(message.ToolName, unanswered[j].Name)
				unanswered = slices.Delete(unanswered, j, j+1)
			}
			if inText && !t.ShowsOrphanResults {
				message = chat.Message{Role: chat.User, Content: "<tool_response>\n" + message.Content + "\n</tool_response>"}
			}
		}
		// Some templates refuse two user turns in a row.
		if last := len(out) - 1; last >= 0 && message.Role == chat.User && out[last].Role == chat.User {
			out[last].Content = paragraphs(out[last].Content, message.Content)
			continue
		}
		out = append(out, message)
	}
	return out
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

func withIDs(calls []chat.Call, turn int) []chat.Call {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].ID == "" {
			calls[i].ID = fmt.Sprintf("c%04d%04d", turn, i) // Mistral's templates want nine letters or digits.
		}
		if calls[i].Name != "" && strings.TrimSpace(calls[i].Arguments) == "" {
			calls[i].Arguments = "{}"
		}
	}
	return calls
}

// indexOfCall finds a result's call by id, else by name, else by order.
func indexOfCall(calls []chat.Call, result chat.Message) int {
	if i := slices.IndexFunc(calls, func(call chat.Call) bool { return call.ID == result.CallID }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(calls, func(call chat.Call) bool { return call.Name == result.ToolName }))
}

func (t TemplateTraits) needsText(turn chat.Message) bool {
	return slices.ContainsFunc(turn.Calls, func(call chat.Call) bool {
		arguments := jsontext.Value(call.Arguments)
		if call.Name == "" || arguments.Kind() != '{' || !arguments.IsValid() {
			return true
		}
		overflows, rounds := floatDamage(call.Arguments)
		return overflows || t.syntax != nil && (rounds || t.losesCallsBesideText && turn.Content != "")
	})
}

// floatDamage reports what passing through float64 would do to the numbers.
func floatDamage(arguments string) (overflows, rounds bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(arguments))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false, rounds
		}
		if token.Kind() != '0' {
			continue
		}
		number := json.Number(token.String())
		float, err := number.Float64()
		if err != nil {
			return true, true
		}
		rounds = rounds || len(number) > 15 && !jsonval.Equal(number, json.Number(jsonval.Encode(float)))
	}
}

// write spells calls as the model would. One without a name is already text.
func (t TemplateTraits) write(calls []chat.Call) string {
	syntax := cmp.Or(t.syntax, &hermes)
	var text strings.Builder
	for i, call := range calls {
		if call.Name == "" {
			text.WriteString(call.Arguments)
			continue
		}
		if i == 0 || calls[i-1].Name == "" {
			text.WriteString(syntax.open)
		}
		text.WriteString(call.Name + syntax.middle + call.Arguments)
		if i+1 < len(calls) && calls[i+1].Name != "" {
			text.WriteString(syntax.between)
		} else {
			text.WriteString(syntax.end)
		}
	}
	return text.String()
}
