package ground

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"toolmend/internal/loop/ground/english"
)

// phrase is a run of the user's words that may be a name or some other value.
type phrase struct {
	english.Span
	turn *turn
	// proper is true if it is written as a name is.
	proper bool
}

func (p phrase) quote() string { return p.turn.Quote(p.Span) }

var (
	// namePrefixes and nameSuffixes are everyday words that are often part of a name.
	namePrefixes = english.NewSet("new long san los las santa north south east west fort saint st port lake mount el la de big little great")
	nameSuffixes = english.NewSet("city beach park town valley island")
)

// phrases lists the runs of words that are neither everyday words, nor dates,
// nor the tool's own words, latest turn first.
func (k *checker) phrases() []phrase {
	if k.phrased {
		return k.phraseList
	}
	k.phrased, k.claimants = true, map[phrase][]*field{}
	for _, t := range slices.Backward(k.users) {
		for i := 0; i < len(t.Tokens); i++ {
			if p, ok := k.phraseAt(t, i); ok {
				k.phraseList, i = append(k.phraseList, p), p.To-1
			}
		}
	}
	return k.phraseList
}

func (k *checker) phraseAt(t *turn, i int) (phrase, bool) {
	isWord := func(i int) bool {
		return t.At(i).Kind == english.Word && !t.calendar[i] && !t.Is(i+1, "@", "_") && !(t.At(i).Joined && t.Is(i-1, "@", "_", "."))
	}
	rare := func(i int) bool {
		return isWord(i) && !t.common(i) && !k.isToolWord(t, i) && english.UnitOf(t.At(i).Text) == english.Unit{} && len(t.At(i).Text) > 1
	}
	capital := func(i int) bool {
		token := t.At(i)
		return isWord(i) && token.Capital && (rare(i) || !token.First && !english.FunctionWords[token.Text] && (!token.Upper || len(token.Text) == 2) && len(token.Text) > 1)
	}
	p := phrase{Span: english.Span{From: i, To: i}, turn: t}
	if namePrefixes[t.At(i).Text] && isWord(i) && rare(i+1) && t.At(i).Capital == t.At(i+1).Capital {
		p.To++
	}
	p.proper = capital(p.To)
	belongs := rare
	if p.proper {
		belongs = capital
	}
	for first := p.To; ; p.To++ {
		if p.To > first && p.proper && t.Is(p.To, "of", "de", "&", "-") && capital(p.To+1) || p.To > first && t.Is(p.To, "-") && t.At(p.To).Joined && belongs(p.To+1) {
			continue
		}
		if p.To > first && !p.proper && capital(p.To) || !belongs(p.To) && (p.To == first || !nameSuffixes[t.At(p.To).Text] || p.proper) {
			break
		}
	}
	if p.To == i || p.To == i+1 && p.proper && !rare(i) && (k.vocabulary[t.stems[i]] || t.common(i) && !t.Is(i-1, "in", "to", "from")) {
		return p, false
	}
	// A state's two letters belong to the town before them.
	if state := t.At(p.To + 1); t.Is(p.To, ",") && state.Kind == english.Word && len(state.Text) == 2 && (state.Upper || !t.common(p.To+1)) {
		p.To += 2
	}
	return p, true
}

// isToolWord is true of the tool's own words, and of others for its topic: "food" for a search of restaurants.
func (k *checker) isToolWord(t *turn, i int) bool {
	return i < len(t.Tokens) && (k.vocabulary[t.stems[i]] || relatedToAny(t.stems[i], k.topic))
}

// unclaimed lists the phrases that no other field of the call accounts for.
func (k *checker) unclaimed(f *field) []phrase {
	return slices.DeleteFunc(slices.Clone(k.phrases()), func(p phrase) bool {
		if k.claimants[p] == nil {
			k.claimants[p] = slices.DeleteFunc(slices.Clone(k.fields), func(other *field) bool { return !k.claims(other, p) })
		}
		return slices.ContainsFunc(k.claimants[p], func(other *field) bool { return other != f })
	})
}

func (k *checker) claims(f *field, p phrase) bool {
	if f.kind == enumKind {
		return slices.ContainsFunc(k.namings(f, p.turn), func(n naming) bool { return n.Overlaps(p.Span) && (n.whole || k.plainly(f, n)) })
	}
	if f.kind == numberKind || f.kind == flagKind {
		return p.To == p.From+1 && relatedToAny(p.turn.stems[p.From], f.subject)
	}
	value, ok := f.value.(string)
	if !ok || f.kind == composed {
		return false
	}
	return slices.ContainsFunc(p.turn.find(value), func(s english.Span) bool { return s.Overlaps(p.Span) })
}

// hasQualifier reports whether a word that nothing explains describes the tool's
// subject, as in "a roomy car". It may ask for an option by another name.
func (k *checker) hasQualifier(f *field) bool {
	return slices.ContainsFunc(k.unclaimed(f), func(p phrase) bool {
		return !p.proper && k.isToolWord(p.turn, p.To) && !p.turn.common(p.To)
	})
}

func (k *checker) properNames(f *field) []phrase {
	return slices.DeleteFunc(k.unclaimed(f), func(p phrase) bool { return !p.proper })
}

// find lists where a turn has a value, in full, misspelled or in a short form.
// What follows a comma, such as a state, need not have been said.
func (t *turn) find(value string) []english.Span {
	main, _, _ := strings.Cut(value, ",")
	words := english.Words(strings.ToLower(main))
	if len(words) > 1 && words[0] == "the" {
		words = words[1:]
	}
	var spans []english.Span
	for i := 0; i < len(t.Tokens) && len(words) > 0; i++ {
		if end := t.hasAt(i, words, main); end > i {
			spans, i = append(spans, english.Span{From: i, To: end}), end-1
		}
	}
	return spans
}

func (t *turn) hasAt(i int, words []string, value string) (end int) {
	token := t.Tokens[i]
	if token.Kind == english.Mark {
		return i
	}
	if end = t.spells(i, words); end > i {
		return end
	}
	// All its words, with a slip or cut short: "San Fran", "Philly", "Sacremento".
	at := i
	for n, word := range words {
		if n > 0 {
			at = t.Skip(at, ".", "-")
		}
		if !resembles(t.At(at), word) {
			break
		}
		if at++; n == len(words)-1 || n > 0 && n == len(words)-2 && nameSuffixes[words[n+1]] {
			return at
		}
	}
	if token.Kind != english.Word || t.common(i) && !token.Upper {
		return i
	}
	// The word that tells it from others, as long as it is not part of another name: "Vegas", "Einstein".
	inOtherName := t.At(i-1).Capital && !t.At(i-1).First && !t.Is(i-1, "i") || t.At(i+1).Capital && !t.Is(i+1, "i") && !t.calendar[i+1] || namePrefixes[t.At(i-1).Text]
	if len(words) > 1 && len(words) <= 3 && !inOtherName && !namePrefixes[token.Text] && !nameSuffixes[token.Text] && slices.Contains(words, token.Text) {
		return i + 1
	}
	if standsFor(token, words) && !namePrefixes[token.Text] || token.Text == "la" && standsFor(token, words) && !inOtherName {
		return i + 1
	}
	// The value may itself be the short form: "LA" for "Los Angeles".
	if short := english.Split(value).At(0); len(words) == 1 && short.Upper && len(short.Text) <= 4 {
		for end = i + 1; end <= i+4 && t.At(end-1).Kind == english.Word && (t.At(end-1).Capital || !t.common(end-1) || end == i+1); end++ {
			if standsFor(short, english.Words(t.Quote(english.Span{From: i, To: end}))) {
				return end
			}
		}
	}
	return i
}

func resembles(token english.Token, word string) bool {
	said := token.Text
	switch {
	case said == word:
		return true
	case token.Kind != english.Word || len(said) < 4 || len(word) < 5 || english.Common(said, english.Stem(said)):
		return shortForms[said] == word || shortForms[word] == said && said != ""
	}
	nickname := strings.TrimRight(said, "y")
	return strings.HasPrefix(word, said) || len(nickname) >= 5 && nickname != said && strings.HasPrefix(word, nickname[:len(nickname)-1]) ||
		len(word) > 5 && said[0] == word[0] && levenshtein.ComputeDistance(said, word) <= len(word)/6
}

var shortForms = map[string]string{"st": "saint", "mt": "mount", "ft": "fort", "rd": "road", "ave": "avenue", "dr": "doctor", "blvd": "boulevard"}

// standsFor reports whether a token of a few letters is made from a name's
// letters, as initials and the codes of airports are: SD, NYC, LAX, ATL, PHX.
func standsFor(token english.Token, words []string) bool {
	short := token.Text
	if len(short) < 2 || len(short) > 4 || len(words) == 0 {
		return false
	}
	if first := initials(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "of" || word == "the" && len(words) > 1 })); len(first) > 1 {
		return strings.HasPrefix(short, first) && len(short) <= len(first)+1 || len(first) > 2 && first[:len(first)-1] == short
	}
	rest := words[0]
	if len(short) == 4 || len(rest) < 5 || short[0] != rest[0] || !token.Upper && !strings.HasPrefix(rest, short) {
		return false
	}
	for _, letter := range short {
		var found bool
		if _, rest, found = strings.Cut(rest, string(letter)); !found {
			return false
		}
	}
	return true
}

// mostlySaid reports whether half or more of a text's telling words are in the conversation.
func (k *checker) mostlySaid(value string) bool {
	stems := stemsOf(english.Words(value))
	said := 0
	for _, stem := range stems {
		if slices.ContainsFunc(k.turns, func(t *turn) bool { return t.mentions([]string{stem}) }) {
			said++
		}
	}
	return said > 0 && said*2 >= len(stems)
}
