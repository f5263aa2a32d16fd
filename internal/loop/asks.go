package loop

import (
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/text/typography"
)

func anyPhrase(phrases ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(phrases, "|"))
}

const doneVerbs = `(?:booked|scheduled|created|updated|changed|sent|issued|refunded|processed|cancell?ed|` +
	`placed|saved|added|submitted|completed|confirmed|reserved|set up|deleted|removed|made the)`

var (
	sentenceEnd  = regexp.MustCompile(`[?？؟]|[.!。！](?:\s|$)|[。！\n]`)
	questionMark = regexp.MustCompile(`[?？؟]$`)
	// requests ask for something without a question mark.
	requests = anyPhrase(
		`\b(?:please|kindly|(?:could|can|would) you)\b.{0,30}\b(?:provide|give|tell|share|send|specify|confirm|clarify|supply|enter|choose|pick|include|let me know)\b`,
		`^(?:provide|give me|tell me|send me|specify|confirm|clarify)\b`,
		`\blet me know (?:the|your|what|which|when|where|who|how|whether)\b`,
		`\b(?:i|we)(?:'ll|'d| will| would)?(?: \w+)? (?:need|require) (?:to know|you to|your|the|an?|some|more|at least)\b`,
		`\b(?:if|once) you (?:can |could )?(?:provide|give|tell|share|send)\b`,
		`\byou(?:'ll| will)? (?:need to|must) (?:provide|give|specify)\b`,
		`\b(?:por favor|veuillez|bitte)\b.{0,30}\b(?:indi|propor|fourn|précis|geben|nennen|teilen)`,
	)
	// pleasantries end in a question mark, or sound like a request, but want no information.
	pleasantries = anyPhrase(
		`\b(?:anything|something|what) else\b`,
		`\b(?:how|what) (?:can|may) i (?:help|assist|do for)\b`,
		`\b(?:have|need|like|there) (?:(?:any|other|more|further) )+(?:questions|help|assistance)\b`,
		`\b(?:does|did) (?:that|this) help\b`,
		`\b(?:shall|should|can|may) i try again\b|\b(?:like|want) me to try again\b`,
	)
	successClaims = anyPhrase(
		`\b(?:i|we)(?:'ve| have)? (?:just |now |already |successfully |gone ahead and )?`+doneVerbs+`\b`,
		`(?:\b(?:has|have) been|\b(?:is|are|was|were)|'s) (?:now |all |successfully )?`+doneVerbs+`\b`,
		`^(?:\w+ ){0,2}`+doneVerbs+`(?: successfully)?(?:[.!,:]|$| for\b)`,
		`^(?:all )?(?:done|set)\b[.!,]`, `\byou(?:'re| are) all set\b`, `\b(?:was|were) successful\b`,
	)
	// hedges take the claim out of a sentence such as "Nothing was booked".
	hedges = anyPhrase(`\b(?:not|no|nothing|never|before|until|once|when|if|unless|so that|after|ensure|which|whether)\b`, `n't\b`)
)

// Asks reports whether text requests information and claims no success.
// Questions count in any language; other requests, and claims, in English.
func Asks(text string, conversation []chat.Message) bool {
	sentences := splitSentences(typography.Plain(text))
	return !slices.ContainsFunc(sentences, claimsSuccess) && slices.ContainsFunc(sentences, func(sentence string) bool {
		// A pleasantry that is tacked on as an alternative does not undo the question.
		lead, _, _ := strings.Cut(sentence, ", or ")
		return (questionMark.MatchString(sentence) || requests.MatchString(sentence)) &&
			!pleasantries.MatchString(lead) && !echoesUser(sentence, conversation)
	})
}

// echoesUser is true of the user's own question, which small models send back.
func echoesUser(sentence string, conversation []chat.Message) bool {
	sentence = strings.ToLower(sentence)
	return slices.ContainsFunc(conversation, func(message chat.Message) bool {
		return message.Role == chat.User && strings.Contains(strings.ToLower(typography.Plain(message.Content)), sentence)
	})
}

func claimsSuccess(sentence string) bool {
	claim := successClaims.FindStringIndex(sentence)
	if claim == nil || hedges.MatchString(sentence[:claim[1]]) {
		return false
	}
	// "When was it placed?" claims nothing; "I booked it, is that OK?" does.
	return !questionMark.MatchString(sentence) || strings.ContainsAny(sentence[claim[1]-1:], ",;—")
}

func splitSentences(text string) []string {
	var sentences []string
	start := 0
	for _, end := range sentenceEnd.FindAllStringIndex(text, -1) {
		// The question mark of a URL's query ends nothing.
		if word := text[strings.LastIndexAny(text[:end[0]], " \n")+1 : end[0]]; text[end[0]] == '?' && strings.Contains(word, "://") {
			continue
		}
		sentences = append(sentences, strings.Trim(text[start:end[1]], " \t\r\n*_"))
		start = end[1]
	}
	return append(sentences, strings.Trim(text[start:], " \t\r\n*_"))
}
