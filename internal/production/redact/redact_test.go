package redact

import (
	"encoding/json"
	"net/mail"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolmend/internal/proptest"
)

func redacted(t testing.TB, text string, patterns ...string) string {
	t.Helper()
	rules, err := New(patterns...)
	if err != nil {
		t.Fatal(err)
	}
	rules.Apply(&text)
	return text
}

// In each text, the part between « and » is private and the rest is not.
func TestPrivateValuesGoAndTheRestStays(t *testing.T) {
	for _, text := range []string{
		"mail «sam.okoro@corp.co.uk».", `"«o'brien+x@corp.io»"`, `'«sam@corp.io»'`, "请发给«sam@corp.cn»谢谢", "«józef@poczta.pl»",
		`line\n«sam@corp.io»`, `\\\"«sam\\u0040corp.io»\\\"`, "?to=«sam%40corp.io»&x=1",
		"+1 202 «555 0143» 2 times", "+1202«7654321»", "+44 20 7«946 0958»", "(415) «867-5309».", "415.«867.5309»", "1-800-«867-5309»", "415-«867-5309»x12",
		"020 7«946 0958»", "06 1«2 34 56 78»", `"phone": "415«8675309»"`, `{"mobile":415«8675309»}`, "call me on «867-5309»", "+49\u00a030\u00a01«2345678»",
		"41«11 1111 1111 1111» 12/28", "55«00-0055-5555-5559»", "37«8282246310005»", "37«82 822463 10005»", "card number 12«34567812345678»",
		"sk-proj-«Ab3dEf6hIj9kLm2nOp5qRs8t»", "sk_test_«4eC39HqLyjWDarjtT1zd»", "ghp_«16C7e42F292c6912E7710c838347Ae178B4a»", "AKIA«IOSFODNN7EXAMPLE»",
		"xoxb-«1234567890-abcdefghij»", "Authorization: Bearer «abc123def456»", "Authorization: Basic «dXNlcjpwYXNz»",
		"eyJ«hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.dBjftJeZ4CVP»", `{"api_key": "«9f8e7d6c5b4a»", "n": 1}`, `{\"password\":\"«open sesame»\"}`,
		"my password is «hunter2».", "ACCESS_TOKEN=«t0k3nvalue»", "redis://admin:«s3cret»@cache:6379",
		`-----BEGIN RSA PRIVATE KEY-----\n«MIIEow1BAAKC\nAQEA7x»\n-----END RSA PRIVATE KEY-----`,
	} {
		before, rest, _ := strings.Cut(text, "«")
		private, after, _ := strings.Cut(rest, "»")
		got := redacted(t, before+private+after)
		middle, kept := strings.CutPrefix(got, before)
		middle, keptAfter := strings.CutSuffix(middle, after)
		words := regexp.MustCompile(`[\pL\d]{4,}`).FindAllString(strings.ReplaceAll(private, "u0040", " "), -1)
		for _, word := range append(words, private) {
			if !kept || !keptAfter || strings.Contains(middle, word) {
				t.Errorf("%s gave %s", text, got)
				break
			}
		}
	}
}

func TestOrdinaryValuesStay(t *testing.T) {
	for _, text := range []string{
		"2026-10-06T14:00:00+05:30", "05-10-2026 14:00", "06.10.2026 1400", "1798219900", "1798219900123", "9007199254740993001",
		"ORD-048213", "ORD-202-555-0143", "550e8400-e29b-41d4-a716-446655440000", "00000000-0000-0000-0000-000000000000",
		"+48.85661234", "0.4111111111111111", "127.0.0.1:8080", "version 1.2.3.4", "1.2.3.4.5", "10.0.0.0/8", "255.255.255.0", "12:30:45", "std::vector", "1 234 567 890", "100 200 300 400", "react@latest", "lodash@4.17.21", "@ada",
		`"max_tokens": 4096`, "the token is missing", "password: must be a string", "task-management-overview-page", "the bearer of news",
		`C:\new\table`, "100% done", "phone ordered on 2026-10-06",
	} {
		if got := redacted(t, text); got != text {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestOneValueHasOneStandIn(t *testing.T) {
	// A value is known in the earlier texts too, and in its other spellings.
	texts := []string{
		"2027654321 hunter2 4111111111111111 SAM@corp",
		"+1 202 765 4321 password=hunter2 4111 1111 1111 1111 sam@corp.io",
		`{"a":"(202) 765-4321","b":"hunter2","c":4111111111111111,"d":"sam\u0040corp.io","e":"sam@other.io"}`,
	}
	new(Rules).Apply(&texts[0], &texts[1], &texts[2])
	words := strings.Fields(texts[0])
	secret, card, local := words[1], words[2], strings.ToLower(strings.TrimSuffix(words[3], "@example"))
	want := `{"a":"(202) 555-0101","b":"` + secret + `","c":` + card + `,"d":"` + local + `\u0040example.com","e":"` + local + `@example.org"}`
	if words[0] != "2025550101" || secret == "hunter2" || local == "sam" || texts[2] != want || !passesLuhn(card) || card == "4111111111111111" {
		t.Errorf("got %q", texts)
	}
	if want := "+1 202 555 0101 password=" + secret + " 4100 0000 0000 00"; !strings.HasPrefix(texts[1], want) {
		t.Errorf("got %s", texts[1])
	}
}

func TestUsersPatterns(t *testing.T) {
	for _, test := range []struct{ pattern, text, want string }{
		{`\bCUST-\d{6}`, "CUST-482913 CUST-482913", `^CUST-\d{6} CUST-\d{6}$`},
		{`patient (?P<value>\pL+ \pL+)`, "patient Tomas Verhey; TOMAS VERHEY", `^patient [A-Z][a-z]{4} [A-Z][a-z]{5}; [A-Z]{5} [A-Z]{6}$`},
		{`Anne-Marie`, "Anne-Marie", `^[A-Z][a-z]{3}-[A-Z][a-z]{4}$`},
		{`Müller`, `"M\u00fcller"`, `^"\pL{6}"$`},
		{`CORP\\\w+`, `CORP\tomas`, `^[A-Z]{4}\\\w+$`},
	} {
		got := redacted(t, test.text, test.pattern)
		if !regexp.MustCompile(test.want).MatchString(got) || regexp.MustCompile(`(?i)482913|omas|verhey|anne|ller`).MatchString(got) {
			t.Errorf("%s on %s gave %s", test.pattern, test.text, got)
		}
	}
	for _, pattern := range []string{`(`, `\d*`} {
		if _, err := New(pattern); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestAddressesStayDistinctAndValid(t *testing.T) {
	address := rapid.StringMatching(`[a-z]{2,8}(\.[a-z0-9]{1,5})?@[a-z]{1,6}\.(com|de)`)
	proptest.Check(t, func(t *rapid.T) {
		addresses := rapid.SliceOfNDistinct(address, 1, 30, rapid.ID).Draw(t, "addresses")
		text := strings.Join(addresses, " ")
		new(Rules).Apply(&text)
		seen := map[string]bool{}
		for i, standIn := range strings.Fields(text) {
			if _, err := mail.ParseAddress(standIn); err != nil || seen[standIn] || standIn == addresses[i] {
				t.Fatalf("%s became %s", addresses[i], standIn)
			}
			seen[standIn] = true
		}
	})
}

func FuzzJSONStaysAsValidAsItWas(f *testing.F) {
	f.Add(`{"to":"a\n\u00e9b@corp.io","n":4111111111111111,"phone":2025550143,"password":"a\\\"b12 \ud83d\ude00"}`)
	f.Add(`["+1 202 555 0143", "{\"token\":\"abc12345\"}",]`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := redacted(t, text); json.Valid([]byte(text)) && strings.HasPrefix(text, `["`) && !json.Valid([]byte(got)) {
			t.Errorf("%s gave %s", text, got)
		}
	})
}

func BenchmarkApply(b *testing.B) {
	text := strings.Repeat(`The key point: order 48213 ships on 2026-10-06 to {\"city\":\"Oslo\"}. `, 300) + "sam@corp.io +1 202 555 0143"
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		redacted(b, text)
	}
}
