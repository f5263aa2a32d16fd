package redact

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/proptest"
)

func TestFieldNames(t *testing.T) {
	for name := range strings.FieldsSeq(`cvv CVV2 card_cvc pin pinCode new_pin otp OTPCode cookie Set-Cookie cookies ssn SSNNumber ssn_last4 iban
		dob date_of_birth birthDate passport_number passportNo routing_number customer_name CustomerName customername guest-names
		address addresses shipping_address address_line_1 street billing_zip first_name surname X-API-Key accessToken client_ip
		account_number tax_id drivers_license user.name 2fa_code password_confirmation`) {
		if !kindOf(name, public).private() {
			t.Errorf("%s is taken for public", name)
		}
	}
	for name := range strings.FieldsSeq(`city location destination zip postal_code name file_name hotel_name tool_name address_type pin_message pinned
		shipping shipping_method spin mapping cookie_policy otp_required max_tokens page_token key sort_key customer_id user account_id
		routing date order_number description tip ip_version email_subject contact_reason command_line`) {
		if kindOf(name, public).private() {
			t.Errorf("%s is taken for private", name)
		}
	}
}

var marked = regexp.MustCompile(`«([^»]*)»`)

// In each text, the parts between « and » are private and the rest is not.
func TestPrivateFieldsAndTheirOtherPlaces(t *testing.T) {
	for _, text := range []string{
		`Code «4821», CVV «737». {"pin": «4821», "cvv": "«737»", "amount": 4821, "seats": [737], "room": "737", "on": "4821-10-06", "ref": "A4821"}`,
		`I'm «ada lovelace», or Ms «Lovelace», in Oslo. {"customer_name": "«Ada Lovelace»", "city": "Oslo", "note": "for «Ada», not Adam"}`,
		`I will come. {"guests": [{"name": "«Will Smith»", "seat": "4A"}, {"name": "«Bo Ek»"}], "hotel": {"name": "Savoy"}}`,
		`To «12 Baker» St in London. {"address": "«12 Baker Street, London»", "near": "«Baker Street»", "city": "London"}`,
		`{"address": {"line1": "«4 Elm Road»", "zip": "«90210»", "city": "Springfield", "country": "US"}, "n": 2}`,
		`Born «23rd of April 1990» («04/23/1990»). {"dob": "«1990-04-23»", "date": "2026-04-23"}`,
		`{"result": "{\"otp\": \"«918273»\", \"last_name\": \"«O\\\"Hara»\", \"ok\": true}"}`,
		`{"a": "x, "passport_number": «X1234567», 'customer_name': '«Ed O'Neil»', "cookie": "«sid=abcdef12; a=b` + "»",
		`pay(routing_number="«021000021»", pin=«4821», amount=20) for «021 000 021»`,
		"<parameter=pin>\n«4821»\n</parameter><arg_key>surname</arg_key><arg_value>«Hopper»</arg_value><parameter=n>4821</parameter>",
		"Full name: «Grace Hopper»\nDate of birth: «9 December 1906»\nCookie: «sid=abc123; theme=dark»\npin: must be a string",
		`{"headers": [{"name": "Cookie", "value": "«abcdefgh»"}, {"name": "Accept", "value": "text"}], "pins": ["«1111»", «2222»], "pin": true}`,
		`{"address": "unknown", "password": "", "secret": null} my pin is «4821», cvv «737»`,
		`Pay «DE89 3704 0044 0532 0130 00» from «gb82west12345698765432» or «DE88370400440532013000» then`,
		`SSN «078-05-1120», or «078051120»; from «84.12.9.201»:443, [«2a00:1450:4009:81f::200e»] and source:«2a00:1450::1».`,
	} {
		pattern := "(?s)^" + marked.ReplaceAllString(regexp.QuoteMeta(text), "(.+?)") + "$"
		got := redacted(t, marked.ReplaceAllString(text, "$1"))
		standIns := regexp.MustCompile(pattern).FindStringSubmatch(got)
		for i, private := range marked.FindAllStringSubmatch(text, -1) {
			words := regexp.MustCompile(`[\pL\d]{5,}`).FindAllString(private[1], -1)
			for _, word := range append(words, private[1]) {
				if standIns == nil || strings.Contains(standIns[i+1], word) {
					t.Fatalf("%s gave\n%s", text, got)
				}
			}
		}
	}
}

func TestOneValueHasOneStandInInEverySpelling(t *testing.T) {
	texts := []string{"April 23, 1990|ADA|DE89 3704 0044 0532 0130 00|078 05 1120|84.12.9.201",
		`{"dob":"1990-04-23","full_name":"Ada Lovelace","iban":"DE89370400440532013000","ssn":"078051120","ip":"84.12.9.201"}`}
	new(Rules).Apply(&texts[0], &texts[1])
	var sent struct {
		DOB, IBAN, SSN, IP string
		Name               string `json:"full_name"`
	}
	if err := json.Unmarshal([]byte(texts[1]), &sent); err != nil {
		t.Fatal(err)
	}
	born, _ := time.Parse(time.DateOnly, sent.DOB)
	want := strings.Join([]string{born.Format("January 2, 2006"), strings.ToUpper(sent.Name[:3]), sent.IBAN, sent.SSN, sent.IP}, "|")
	if _, err := netip.ParseAddr(sent.IP); err != nil || ibanRemainder(sent.IBAN) != 1 || strings.ReplaceAll(texts[0], " ", "") != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %q", texts)
	}
}

func TestStandInsAreAsValidAsTheirValues(t *testing.T) {
	tools, err := new(contract.Cache).Parse([]byte(`[{"name":"add_customer","parameters":{"properties":{
		"name":{"type":"string"},"max_price":{"type":"integer"},"target":{"type":"string","format":"ipv4"},"dob":{"type":"string","format":"date"},
		"pin":{"type":"integer","minimum":1000,"maximum":4999},"passport":{"type":"string","pattern":"^C[0-9]{8}$"},"address":{"enum":["home","work"]}}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	proptest.Check(t, func(t *rapid.T) {
		draw := func(pattern string) string { return rapid.StringMatching(pattern).Draw(t, pattern) }
		values := []any{draw(`(84|384)\.[1-9]\.[1-9]\.[1-9][0-9]{0,2}|gateway`), draw(`19[0-9]{2}-[01][1-9]-[0-3][1-9]`), draw(`[1-9][0-9]{2,4}`), draw(`[CD][0-9]{7,8}`)}
		arguments := fmt.Sprintf(`{"name":"Ann Price","max_price":5,"address":"home","target":%q,"dob":%q,"pin":%s,"passport":%q}`, values...)
		issues := func() (list []string) {
			found, _ := tools.Validate(chat.Call{Name: "add_customer", Arguments: arguments})
			for _, issue := range found {
				list = append(list, issue.Field+" "+string(issue.Kind))
			}
			return list
		}
		before := fmt.Sprint(issues())
		new(Rules).NewScope(tools, []string{"add_customer"}).Apply(&arguments)
		if fmt.Sprint(issues()) != before || !strings.Contains(arguments, `"max_price":5,"address":"home"`) {
			t.Fatalf("%s has %v, and had %s", arguments, issues(), before)
		}
		for _, value := range append(values, "Ann") {
			if regexp.MustCompile(`[":]` + regexp.QuoteMeta(value.(string)) + `[", ]`).MatchString(arguments) {
				t.Fatalf("%s is in %s", value, arguments)
			}
		}
	})
}
