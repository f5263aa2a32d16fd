package ground

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/loop/ground/english"
)

// enumMention is a place where the conversation names a member of an enum.
type enumMention struct {
	english.Span
	turn   *turn
	member string
	// whole is true if all of the member's words are there, rather than a part or a synonym.
	whole bool
}

// enumMember is one value of an enum.
type enumMember struct {
	value string
	words []string
	// own holds the stems that no other member has, and alias the stem that the description gives for it.
	own   []string
	alias string
}

func (f *field) readMembers() (members []enumMember) {
	uses := map[string]int{}
	for _, value := range f.node.Enum() {
		if value, ok := value.(string); ok {
			m := enumMember{value: value, words: english.Words(value), alias: f.aliasOf(value)}
			m.own = stemsOf(m.words)
			for _, stem := range m.own {
				uses[stem]++
			}
			members = append(members, m)
		}
	}
	for i := range members {
		members[i].own = slices.DeleteFunc(members[i].own, func(stem string) bool { return uses[stem] > 1 })
	}
	return members
}

// enumMentions finds the members of a field's enum in a turn.
func (k *checker) enumMentions(f *field, t *turn) []enumMention {
	found, known := f.mentionsByTurn[t]
	if known {
		return found
	}
	for _, m := range f.members {
		for i := range t.Tokens {
			isAlias := m.alias != "" && english.Related(t.stems[i], m.alias) && !english.UnitOf(t.Tokens[i].Text).Known()
			if end := t.matchWords(i, m.words); end > i {
				found = append(found, enumMention{english.Span{From: i, To: end}, t, m.value, true})
			} else if isAlias || t.abbreviates(i, m.words) || !t.calendar[i] && t.namesInPart(i, m, k.vocabulary) {
				found = append(found, enumMention{english.Span{From: i, To: i + 1}, t, m.value, isAlias})
			}
		}
	}
	// "Premium Economy" does not name Economy too.
	all := slices.Clone(found)
	f.mentionsByTurn[t] = slices.DeleteFunc(found, func(n enumMention) bool {
		return slices.ContainsFunc(all, func(other enumMention) bool {
			return other.whole && other.Overlaps(n.Span) && (other.To-other.From > n.To-n.From || !n.whole)
		})
	})
	return f.mentionsByTurn[t]
}

var aliasPattern = regexp.MustCompile(`(\pL+) \(([^()]+)\)`)

// aliasOf finds the word that a description puts before a member, as in "Annual (10-K)".
func (f *field) aliasOf(member string) string {
	for _, parts := range aliasPattern.FindAllStringSubmatch(f.description, -1) {
		if parts[2] == member {
			return english.Stem(strings.ToLower(parts[1]))
		}
	}
	return ""
}

// matchWords is the end of words if the turn has them at i, however they are
// joined or parted: "full-size", "full size" and "fullsize". Otherwise it is i.
func (t *turn) matchWords(i int, words []string) int {
	if len(words) == 0 || t.Tokens[i].Kind == english.Mark || t.Tokens[i].Text[0] != words[0][0] {
		return i
	}
	if len(words) == 1 && (english.FunctionWords[words[0]] || len(words[0]) == 1) && (!t.At(i).Capital || t.At(i).First || t.Is(i, "i")) {
		return i
	}
	at, matched := i, 0
	for ; matched < len(words) && at < len(t.Tokens) && t.isFormOf(at, words[matched]); matched++ {
		if at++; matched+1 < len(words) {
			at = t.Skip(at, "-", "/", "_", ".", "&", ",", ":")
		}
	}
	if matched == len(words) {
		return at
	}
	whole, said := strings.Join(words, ""), ""
	for at = i; at < len(t.Tokens) && strings.HasPrefix(whole, said); at = t.Skip(at+1, "-", "/") {
		if said += t.Tokens[at].Text; said == whole || said == whole+"s" {
			return at + 1
		}
	}
	return i
}

// isFormOf is true of a word or another form of it. An everyday word counts
// only in the plural, since "check" does not name a checking account.
func (t *turn) isFormOf(i int, word string) bool {
	said := t.Tokens[i].Text
	return said == word || said == word+"s" || said+"s" == word || !t.common(i) && t.stems[i] == english.Stem(word)
}

// abbreviates is true of "ROE" for return_on_equity.
func (t *turn) abbreviates(i int, words []string) bool {
	return t.At(i).Upper && len(words) > 1 && t.At(i).Text == initials(words)
}

func initials(words []string) string {
	var letters []rune
	for _, word := range words {
		letters = append(letters, []rune(word)[0])
	}
	return string(letters)
}

// namesInPart is true of a word that only this member has, or of a synonym of
// one: "Delta" for Delta Airlines, "concert" for Music, "P/E" for pe_ratio.
func (t *turn) namesInPart(i int, m enumMember, vocabulary english.Set) bool {
	if t.Tokens[i].Kind != english.Word || english.FunctionWords[t.Tokens[i].Text] {
		return false
	}
	return slices.ContainsFunc(m.own, func(stem string) bool {
		if t.common(i) && english.Alike(t.stems[i], stem) && !slices.Contains(m.words, t.Tokens[i].Text) {
			return false
		}
		if len(m.words) == 1 {
			return english.Related(t.stems[i], stem) && (!vocabulary[t.stems[i]] || english.Alike(t.stems[i], stem))
		}
		return !vocabulary[stem] && len(stem) > 1 && (english.Related(t.stems[i], stem) || t.matchWords(i, []string{stem}) > i)
	})
}

// isPlainMention reports whether a naming can be taken at its word. In "a business
// trip" and "to France" a member's word is about something else.
func (k *checker) isPlainMention(f *field, n enumMention) bool {
	t := n.turn
	if t.Negated(n.Span) || !t.sinceLastCall || slices.ContainsFunc(k.fields, func(other *field) bool {
		value, ok := other.value.(string)
		return ok && other != f && other.kind != enumKind && other.kind != composed && HoldsWhole(english.Fold(value), english.Fold(t.Quote(n.Span)))
	}) {
		return false
	}
	next := t.Skip(n.To, "-")
	// The "sized" of "medium-sized" does not name Full-size.
	if words := english.Words(n.member); !n.whole && len(words) > 1 && (t.Is(n.From-1, "-") || !t.At(n.From).Capital && !english.Related(t.stems[n.From], english.Stem(words[0]))) {
		return false
	}
	if next < len(t.Tokens) && (k.isToolWord(t, next) || english.RelatedToAny(t.stems[next], f.subject)) && !t.Is(next, "trip") || t.question.mentions(f.subject) {
		return true
	}
	first, after := t.At(n.From), t.At(next)
	if alias := f.aliasOf(n.member); english.Related(t.stems[n.From], alias) {
		return true
	}
	if t.common(n.From) && n.To == n.From+1 && (!first.Capital || first.First) {
		return false
	}
	switch {
	case n.whole && n.To > n.From+1:
		return true
	case !n.whole && len(english.Words(n.member)) > 1:
		return first.Capital && !first.First && !after.Capital && !t.At(n.From-1).Capital && !t.Is(n.From-1, "to", "from", "in", ",")
	}
	return after.Kind != english.Word || t.common(next) && !t.Is(next, "trip", "travel", "meeting") || first.Capital && !first.First || !n.whole
}

func (k *checker) enumEvidence(f *field) evidence {
	value, _ := f.value.(string)
	var plain, unclear evidence
	turns := k.users
	if f.value != nil {
		turns = slices.Concat(k.otherTurns(), k.users)
	}
	for _, t := range slices.Backward(turns) {
		for _, n := range k.enumMentions(f, t) {
			mine := f.value != nil && strings.EqualFold(n.member, value) && f.accepts(value)
			switch {
			case t.role != chat.User:
				// A question that lists the options chooses none of them.
				unclear.tolerated = unclear.tolerated || mine && (t.role != chat.Assistant || !k.answeredWithAnother(f, t))
			case k.isPlainMention(f, n):
				plain.add(n.member, t, n.Span)
				plain.traced = plain.traced || mine
			case t.Negated(n.Span):
				unclear.tolerated = unclear.tolerated || f.value != nil && !mine && f.accepts(value)
			default:
				unclear.add(n.member, t, n.Span)
				unclear.tolerated, unclear.traced = unclear.tolerated || mine, unclear.traced || mine && f.required
			}
		}
	}
	valid := f.isValid()
	tolerated := unclear.tolerated || valid && (HoldsWhole(k.sent, `"`+english.Fold(value)+`"`) || len(f.members) == 1 || k.mayStandFor(value))
	if len(plain.readings) == 0 && f.value != nil && !valid {
		// The model has heard a member, and written it in other words.
		written := k.readText(value)
		for _, n := range k.enumMentions(f, written) {
			unclear.add(n.member, written, n.Span)
		}
	}
	if len(plain.readings) > 0 {
		plain.stated, plain.sure, plain.tolerated = true, !k.several, tolerated || valid && (k.several || f.inList)
		return plain
	}
	if !f.required && f.value == nil {
		return unclear
	}
	if !f.required {
		onSubject := k.userMentions(f.subject)
		unclear.tolerated, unclear.sure = tolerated, len(unclear.readings) == 0 && (!onSubject || k.subjectOnlyViaTool(f)) && !k.hasQualifier(f)
		// An invalid value in the user's own words is a synonym that is not known here.
		unclear.sure = unclear.sure && (valid || !k.mostlySaid(show(f.value)))
		if !unclear.sure && len(unclear.readings) == 0 && valid {
			unclear.tolerated = unclear.tolerated || len(k.unclaimed(f)) > 0 && slices.ContainsFunc(k.users, func(t *turn) bool { return t.question.mentions(f.subject) })
		}
		return unclear
	}
	// People name a member by any synonym, so every word that nothing else explains may be one.
	unclear.sure = len(unclear.readings) == 0 && len(k.unclaimed(f)) == 0
	if i := slices.IndexFunc(k.unclaimed(f), func(p phrase) bool { return k.answers(f, p.turn) }); i >= 0 && len(unclear.readings) == 0 {
		// The user was asked for it and answered, so any member may have been meant.
		answer := k.unclaimed(f)[i]
		for _, m := range f.members {
			unclear.add(m.value, answer.turn, answer.Span)
		}
		unclear.traced = valid
	}
	unclear.tolerated = tolerated || !unclear.sure && len(unclear.readings) == 0 || valid && len(k.unclaimed(f)) > 0
	return unclear
}

// mayStandFor reports whether a member that is a number or a few letters, such
// as "2", "M" or "fr", may stand for something that the user said in full.
func (k *checker) mayStandFor(member string) bool {
	number, code := rational(json.Number(member)), strings.ToLower(member)
	return slices.ContainsFunc(k.users, func(t *turn) bool {
		return slices.ContainsFunc(t.quantities, func(q english.Quantity) bool { return !t.calendar[q.From] && equal(number, q.Value) })
	}) || len(code) <= 3 && number == nil && (len(code) < 3 || member == strings.ToUpper(member)) && len(k.phrases()) > 0
}

// subjectOnlyViaTool is true where the field's subject is that of the whole tool,
// as with flight_class: to speak of a flight says nothing about its class.
func (k *checker) subjectOnlyViaTool(f *field) bool {
	tool := slices.Concat(k.topic, cachedStems(k.tool.Description))
	own := slices.DeleteFunc(slices.Clone(f.subject), func(stem string) bool { return english.RelatedToAny(stem, tool) })
	return !k.userMentions(own)
}

// answers reports whether a turn follows a question that speaks of an enum's subject or names its members.
func (k *checker) answers(f *field, t *turn) bool {
	asksKind := t.question != nil && categoryWords.Any(f.words) && t.question.Has(categoryWords)
	return asksKind || t.question.mentions(f.subject) || t.question != nil && len(k.enumMentions(f, t.question)) > 0
}

// answeredWithAnother reports whether the user's answer to a question names a member itself.
func (k *checker) answeredWithAnother(f *field, question *turn) bool {
	return slices.ContainsFunc(k.users, func(t *turn) bool { return t.question == question && len(k.enumMentions(f, t)) > 0 })
}
