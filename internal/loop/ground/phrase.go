package ground

import (
	"slices"
	"strings"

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
	if k.claimants != nil {
		return k.phraseList
	}
	k.claimants, k.capitals = map[phrase][]*field{}, map[*turn]bool{}
	for _, t := range slices.Backward(k.users) {
		for i := 0; i < len(t.Tokens); i++ {
			if p, ok := k.phraseAt(t, i); ok {
				k.phraseList, i = append(k.phraseList, p), p.To-1
				if p.proper && !t.At(p.From).First {
					k.capitals[t] = true
				}
			}
		}
	}
	return k.phraseList
}

// isPlainWord is false of a word in a date, an address or an id.
func (t *turn) isPlainWord(i int) bool {
	inID := t.Is(i+1, "@", "_") || t.At(i).Joined && t.Is(i-1, "@", "_") || t.At(i).Joined && t.Is(i-1, ".") && !t.At(i).Capital
	return t.At(i).Kind == english.Word && !t.calendar[i] && !inID && len(t.At(i).Text) > 1
}

func (k *checker) phraseAt(t *turn, i int) (phrase, bool) {
	rare := func(i int) bool {
		return t.isPlainWord(i) && !t.common(i) && !k.isToolWord(t, i) && !english.UnitOf(t.At(i).Text).Known()
	}
	// An everyday word is part of a name only by a capital that neither the sentence nor shouting explains.
	capital := func(i int) bool {
		token := t.At(i)
		return t.isPlainWord(i) && token.Capital && (rare(i) || !token.First && t.isContent(i) && (!token.Upper || len(token.Text) == 2))
	}
	p := phrase{Span: english.Span{From: i, To: i}, turn: t}
	if namePrefixes[t.At(i).Text] && t.isPlainWord(i) && rare(i+1) && t.At(i).Capital == t.At(i+1).Capital {
		p.To++
	}
	if p.proper = capital(p.To); !p.proper && !rare(p.To) {
		return p, false
	}
	for p.To++; ; p.To++ {
		next := p.To
		if p.proper && t.Is(next, "of", "de", "&", "-") || t.Is(next, "-") && t.At(next).Joined {
			next++
		}
		if next > p.To && t.At(p.To).Joined && t.At(next).Joined && t.isPlainWord(next) && !k.isToolWord(t, next) {
			p.To = next // "Chi-town"
			continue
		}
		if p.proper && !capital(next) || !p.proper && (capital(next) || !rare(next) && !nameSuffixes[t.At(next).Text]) {
			break
		}
		p.To = next
	}
	if p.To == i+1 && !rare(i) && (k.vocabulary[t.stems[i]] || t.common(i) && !t.Is(i-1, "in", "to", "from")) {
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
	return i < len(t.Tokens) && (k.vocabulary[t.stems[i]] || english.RelatedToAny(t.stems[i], k.topic))
}

// unclaimed lists the phrases that no other field of the call accounts for.
func (k *checker) unclaimed(f *field) []phrase {
	return slices.DeleteFunc(slices.Clone(k.phrases()), func(p phrase) bool { return k.claimedByAnother(f, p) })
}

func (k *checker) claimedByAnother(f *field, p phrase) bool {
	k.phrases() // It makes claimants.
	if k.claimants[p] == nil {
		k.claimants[p] = slices.DeleteFunc(slices.Clone(k.fields), func(other *field) bool { return !k.claims(other, p) })
	}
	return slices.ContainsFunc(k.claimants[p], func(other *field) bool { return other != f })
}

func (k *checker) claims(f *field, p phrase) bool {
	if f.kind == enumKind {
		return slices.ContainsFunc(k.enumMentions(f, p.turn), func(n enumMention) bool { return n.Overlaps(p.Span) && (n.whole || k.isPlainMention(f, n)) })
	}
	if f.kind == numberKind || f.kind == flagKind {
		return p.To == p.From+1 && english.RelatedToAny(p.turn.stems[p.From], f.subject)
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
	return slices.ContainsFunc(k.phrases(), func(p phrase) bool {
		return !p.proper && k.isToolWord(p.turn, p.To) && !p.turn.common(p.To) && !k.claimedByAnother(f, p)
	})
}

func (k *checker) properNames(f *field) []phrase {
	return slices.DeleteFunc(slices.Clone(k.phrases()), func(p phrase) bool { return !p.proper || k.claimedByAnother(f, p) })
}

// writesCapitals reports whether the user writes names with a capital, so that a word without one is no name.
func (k *checker) writesCapitals() bool {
	k.phrases()
	return len(k.capitals) > 0
}

// saidByOthers reports whether the system prompt, the assistant, a result or an earlier call has a value.
func (k *checker) saidByOthers(value string) bool {
	main, _, _ := strings.Cut(english.Fold(value), ",")
	return HoldsWhole(k.sent, main) || slices.ContainsFunc(k.otherTurns(), func(t *turn) bool {
		return slices.ContainsFunc(t.find(value), func(s english.Span) bool {
			return !t.common(s.From) && !k.vocabulary[t.stems[s.From]] || s.To > s.From+1 && t.At(s.From).Capital
		})
	})
}
