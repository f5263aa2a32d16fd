package redact

import (
	"regexp"
	"slices"
	"strings"
)

// fieldKind is what a field's name or format says about its value.
type fieldKind int

const (
	public fieldKind = iota
	// person is an object about someone, such as "customer". Its "name" is private.
	person
	// opaque is a secret or an identifier, which is replaced as a whole.
	opaque
	personName
	postalAddress
	birthDate
)

func (k fieldKind) private() bool { return k > person }

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// A name is judged by its last words, run together, so that api_key, apiKey and
// X-API-Key are one name, and pin_message and address_type are not private.
var (
	opaqueNames = wordSet(`password passwd pwd passphrase passcode secret credential credentials cookie authorization
		pin otp totp mfa 2fa cvv cvc csc securitycode verificationcode authcode accesscode recoverycode backupcode onetimecode
		securityanswer seedphrase recoveryphrase mnemonic sessionid
		apikey accesskey secretkey privatekey authkey licensekey encryptionkey signingkey sshkey sessionkey
		accesstoken refreshtoken authtoken sessiontoken bearertoken apitoken idtoken csrftoken secrettoken resettoken jwt
		ssn socialsecurity socialinsurance nationalinsurance nationalid taxid taxnumber itin nino cpf aadhaar idcard
		passport driverlicense driverslicense drivinglicense driverlicence drivinglicence licensenumber licenseplate
		mrn medicalrecordnumber insurancenumber policynumber nhsnumber
		iban routingnumber routingno sortcode accountnumber accountno acctnumber acctno bankaccount
		cardnumber cardno creditcard debitcard ccnumber ccnum
		email phone telephone tel mobile cellphone phonenumber fax msisdn e164 username
		ip ipv4 ipv6 ipaddress macaddress emailaddress imei`)
	personNames = wordSet(`firstname lastname fullname surname forename givenname familyname middlename maidenname
		legalname nickname fname lname nameoncard holdername cardholder accountholder`)
	addressNames = wordSet(`address addr street streetname`)
	birthNames   = wordSet(`dob birthdate birthday dateofbirth birthdt bornon`)
	people       = wordSet(`customer user patient guest passenger employee recipient sender contact holder owner client member
		student driver buyer payee payer beneficiary attendee traveler traveller person people applicant candidate tenant
		subscriber caller parent child spouse mother father billing shipping profile lead`)
	// These are private only beside a person or in an address: a postcode may be a place to search in.
	addressParts = wordSet(`zip zipcode postcode postalcode line housenumber apartment apt unit`)
	// publicParts stay readable inside a private object.
	publicParts = wordSet(`type kind label status format country countrycode state region province city town
		primary verified domain path expires`)
	// suffixes say how a value is written, and not what it is.
	suffixes = wordSet(`number num no nr code value id string str text hash list line digits last confirm confirmation header`)
)

var nameWord = regexp.MustCompile(`2[Ff][Aa]|[Ii][Pp][Vv][46]|[Ee]164|[A-Z]+s?\b|[A-Z]?[a-z]+|[A-Z]+`)

// acronymEnd is where an acronym meets the next word, as in SSNNumber.
var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)

// wordsOf splits a name in any style into lower-case words, without its digits.
func wordsOf(name string) []string {
	words := nameWord.FindAllString(acronymEnd.ReplaceAllString(name, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// endsIn reports whether the last words are in a set, as they are or in the singular.
func endsIn(words []string, set map[string]bool) bool {
	const longestName = 3
	for start := max(0, len(words)-longestName); start < len(words); start++ {
		tail := strings.Join(words[start:], "")
		if set[tail] || set[strings.TrimSuffix(tail, "s")] || strings.HasSuffix(tail, "sses") && set[tail[:len(tail)-2]] {
			return true
		}
	}
	return false
}

// kindOf judges a field by its name, and by the kind of the object that holds it.
func kindOf(name string, parent fieldKind) fieldKind {
	all := wordsOf(name)
	for words := all; len(words) > 0; words = words[:len(words)-1] {
		last, before := words[len(words)-1], words[:len(words)-1]
		ofPerson := len(before) == 0 && parent == person || slices.ContainsFunc(before, func(word string) bool { return people[word] })
		switch {
		case endsIn(words, personNames),
			(last == "name" || last == "names") && (endsIn(before, people) || len(before) == 0 && parent != public),
			people[strings.TrimSuffix(last, "name")] && !people[last] && last != "username":
			return personName
		case endsIn(words, opaqueNames):
			return opaque
		case endsIn(words, birthNames):
			return birthDate
		case endsIn(words, addressNames), ofPerson && endsIn(words, addressParts):
			return postalAddress
		}
		if !suffixes[last] {
			break
		}
	}
	switch {
	case parent.private() && !endsIn(all, publicParts):
		return parent
	case endsIn(all, people):
		return person
	}
	return public
}
