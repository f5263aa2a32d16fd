package ground_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop/ground"
)

// The cases in this file are model-written.

const toolsJSON = `[
 {"name": "book_meeting", "parameters": {"type": "object", "required": ["title", "attendees", "startsAt", "durationMinutes"], "properties": {
  "title": {"type": "string"}, "attendees": {"type": "array", "items": {"type": "string", "format": "email"}},
  "startsAt": {"type": "string", "format": "date-time"}, "durationMinutes": {"type": "integer", "minimum": 15},
  "priority": {"type": "string", "enum": ["low", "normal", "high"], "default": "normal"}}}},
 {"name": "issue_refund", "parameters": {"type": "object", "required": ["order_id", "amount", "reason"], "properties": {
  "order_id": {"type": "string", "pattern": "^ORD-[0-9]{6}$"}, "amount": {"type": "integer", "description": "In cents"},
  "reason": {"type": "string", "enum": ["damaged", "wrong_item", "not_delivered"]}}}},
 {"name": "find_restaurants", "description": "Find somewhere to eat", "parameters": {"type": "object", "required": ["cuisine", "city"], "properties": {
  "cuisine": {"type": "string", "description": "Kind of food"}, "city": {"type": "string"},
  "price_range": {"type": "string", "enum": ["inexpensive", "moderate", "expensive"]},
  "has_outdoor_seating": {"type": "boolean"}, "party_size": {"type": "integer", "default": 2},
  "time": {"type": "string", "pattern": "^[0-2][0-9]:[0-5][0-9]$"}}}},
 {"name": "find_flats", "description": "Find a flat to rent", "parameters": {"type": "object", "required": ["area", "number_of_beds"], "properties": {
  "area": {"type": "string"}, "number_of_beds": {"type": "integer"}, "number_of_baths": {"type": "integer"},
  "furnished": {"type": "boolean"}, "pets_allowed": {"type": "boolean"}}}},
 {"name": "find_rooms", "description": "Find hotel rooms", "parameters": {"type": "object", "required": ["city", "check_in", "check_out"], "properties": {
  "city": {"type": "string"}, "check_in": {"type": "string", "format": "date"}, "check_out": {"type": "string", "format": "date"}}}},
 {"name": "find_songs", "description": "Find music", "parameters": {"type": "object", "properties": {
  "artist": {"type": "string"}, "album": {"type": "string"}, "genre": {"type": "string"}}}},
 {"name": "find_shows", "parameters": {"type": "object", "required": ["city"], "properties": {
  "city": {"type": "string"}, "style": {"type": "string", "description": "The style. For example: Pop, Rock, Hard rock or Country."}}}},
 {"name": "get_weather", "parameters": {"type": "object", "required": ["city"], "properties": {
  "city": {"type": "string"}, "date": {"type": "string", "format": "date"}, "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}}}},
 {"name": "get_quote", "parameters": {"type": "object", "required": ["ticker"], "properties": {
  "ticker": {"type": "string", "pattern": "^[A-Z]{1,5}$"}, "year": {"type": "integer"}}}},
 {"name": "get_balance", "parameters": {"type": "object", "required": ["account_type"], "properties": {"account_type": {"enum": ["checking", "savings"]}}}},
 {"name": "paint", "parameters": {"type": "object", "required": ["colour", "idempotency_key"], "properties": {
  "colour": {"type": "string", "pattern": "^#[0-9a-f]{6}$"}, "walls": {"enum": ["1", "2"]}, "language": {"enum": ["en", "fr"]},
  "idempotency_key": {"type": "string"}}}},
 {"name": "list_orders", "parameters": {"type": "object", "required": ["start_date", "end_date"], "properties": {
  "start_date": {"type": "string", "format": "date"}, "end_date": {"type": "string", "format": "date"}}}}]`

const clockPrompt = "It is now Tuesday 2026-03-10 09:30 in Europe/Berlin (UTC+01:00)."

func tools(t testing.TB) *contract.Set {
	var set contract.Set
	if err := json.Unmarshal([]byte(toolsJSON), &set); err != nil {
		t.Fatal(err)
	}
	return &set
}

// turns reads "user | assistant | user", where a turn that opens with a brace is a tool's result.
func turns(system, dialogue string) []chat.Message {
	messages := []chat.Message{{Role: chat.System, Content: system}}
	for i, content := range strings.Split(dialogue, " | ") {
		role := []chat.Role{chat.User, chat.Assistant}[i%2]
		if strings.HasPrefix(content, "{") {
			role = chat.ToolRole
		}
		messages = append(messages, chat.Message{Role: role, Content: content})
	}
	return messages
}

// findings writes each as "field kind readings", with "!" after one that is sure.
func findings(t *testing.T, set *contract.Set, messages []chat.Message, clock chat.Clock, call string) string {
	t.Helper()
	name, text, _ := strings.Cut(call, " ")
	arguments, ok := jsonval.Object(text)
	if !ok {
		t.Fatalf("bad arguments: %s", text)
	}
	var lines []string
	for _, f := range ground.Read(messages, clock).Check(ground.Call{Tool: set.Lookup(name), Arguments: arguments}).Findings {
		line := strings.TrimSpace(f.Field + " " + string(f.Kind))
		if len(f.Readings) > 0 {
			line += " " + fmt.Sprint(f.Values())
		}
		lines = append(lines, line+map[bool]string{true: "!"}[f.Sure])
	}
	return strings.Join(lines, "; ")
}

func meeting(startsAt string, minutes int) string {
	return fmt.Sprintf(`book_meeting {"title":"Anything at all","attendees":["bo@example.com"],"startsAt":%q,"durationMinutes":%d}`, startsAt, minutes)
}

func TestAWorkedExampleIsNoEvidence(t *testing.T) {
	set := tools(t)
	for system, want := range map[string]string{
		"The shop is in Bergen.": "",
		"<examples>\nUser: Rain in Bergen?\nAssistant: …\n</examples>": "city unsupported!",
		"Be brief.\nExample: \"Rain in Bergen?\" means Bergen.":        "city unsupported!",
		"<example>Rain in Oslo?</example> The shop is in Bergen.":      "",
	} {
		if got := findings(t, set, turns(system, "What is the weather like?"), chat.Clock{}, `get_weather {"city":"Bergen"}`); got != want {
			t.Errorf("after %q: got %q, want %q", system, got, want)
		}
	}
}

func TestFindings(t *testing.T) {
	set := tools(t)
	for _, test := range []struct{ said, call, want string }{
		// Dates and times
		{"Half an hour with bo@example.com tomorrow at 3pm.", meeting("2026-03-11T15:00:00+01:00", 30), ""},
		{"Half an hour with bo@example.com tomorrow at 3pm.", meeting("2026-03-11T14:00:00Z", 30), ""},
		{"Half an hour with bo@example.com tomorrow at 3pm.", meeting("2026-03-11T15:00:00Z", 15), "startsAt contradicted [2026-03-11T15:00:00+01:00]!; durationMinutes contradicted [30]!"},
		{"An hour and a half with bo@example.com on 1 April at half past 12 in the afternoon.", meeting("TBD", 1), "startsAt contradicted [2026-04-01T12:30:00+02:00]!; durationMinutes contradicted [90]!"},
		{"Meet bo@example.com on March 17 at 10am New York time, for 2 hours.", meeting("2026-03-17T10:00:00+01:00", 120), "startsAt contradicted [2026-03-17T10:00:00-04:00]!"},
		{"Meet bo@example.com on March 17 at 10am Narnia time, for 2 hours.", meeting("2026-03-17T13:00:00+01:00", 120), ""},
		{"Get bo@example.com on a call two hours from now, 20 minutes.", meeting("2026-03-10T09:30:00+01:00", 120), "startsAt contradicted [2026-03-10T11:30:00+01:00]!; durationMinutes contradicted [20]!"},
		{"Review with bo@example.com: 19 March, 15:00 to 15:45.", meeting("2026-03-19T15:45:00+01:00", 30), "startsAt contradicted [2026-03-19T15:00:00+01:00]!; durationMinutes contradicted [45]!"},
		{"A two-hour class with bo@example.com that ends at 17:00 on Friday.", meeting("2026-03-13T15:00:00+01:00", 120), ""},
		{"Meet bo@example.com for 30 minutes tomorrow.", meeting("2026-03-11T09:00:00+01:00", 30), "startsAt contradicted!"},
		{"Meet bo@example.com for 30 minutes tomorrow morning.", meeting("2026-03-11T09:00:00+01:00", 30), ""},
		{"Meet bo@example.com tomorrow at noon.", meeting("2026-03-11T12:00:00+01:00", 60), "durationMinutes unsupported!"},
		{"A room in Oslo from the 12th until the 15th.", `find_rooms {"city":"Oslo","check_in":"2026-03-15","check_out":"2026-03-12"}`, "check_in contradicted [2026-03-12]!; check_out contradicted [2026-03-15]!"},
		{"A room in Oslo on Friday for three nights.", `find_rooms {"city":"Oslo","check_in":"2026-03-13","check_out":"2026-03-14"}`, "check_out contradicted [2026-03-16]!"},
		{"A room in Oslo from Friday to Wednesday.", `find_rooms {"city":"Oslo","check_in":"2026-03-13","check_out":"2026-03-18"}`, ""},
		{"A room in Oslo, Monday through Friday.", `find_rooms {"city":"Oslo","check_in":"2026-03-13","check_out":"2026-03-16"}`, "check_in contradicted [2026-03-16]!; check_out contradicted [2026-03-20]!"},
		{"List next week's orders, Wednesday to Friday.", `list_orders {"start_date":"2026-03-18","end_date":"2026-03-20"}`, ""},
		{"Next week I am away. Weather in Oslo on Friday?", `get_weather {"city":"Oslo"}`, "date omitted [2026-03-20 2026-03-13]"},
		{"Meet bo@example.com tomorrow at noon for half an hour. Actually, a full hour.", meeting("2026-03-11T12:00:00+01:00", 60), ""},
		{"A room in Oslo from Friday.", `find_rooms {"city":"Oslo","check_in":"2026-03-13","check_out":"2026-03-14"}`, "check_out unsupported!"},
		{"A room in Oslo over Easter.", `find_rooms {"city":"Oslo","check_in":"2026-04-03","check_out":"2026-04-06"}`, ""},
		{"List my orders of yesterday.", `list_orders {"start_date":"2026-03-09","end_date":"2026-03-10"}`, "end_date contradicted [2026-03-09]!"},
		{"List my orders of last month.", `list_orders {"start_date":"2026-02-01","end_date":"2026-02-28"}`, ""},
		{"List my orders of last month.", `list_orders {"start_date":"2026-03-01","end_date":"2026-02-28"}`, "start_date contradicted [2026-02-01]"},
		{"Weather in Oslo on Friday? | Friday, then? | No, make it Saturday.", `get_weather {"city":"Oslo"}`, "date omitted [2026-03-14]!"},
		{"What is the weather in Oslo right now?", `get_weather {"city":"Oslo","date":"2026-03-10"}`, ""},
		{"Thai food in Leeds at 8 tonight.", `find_restaurants {"cuisine":"Thai","city":"Leeds","time":"08:00"}`, "time contradicted [20:00]!"},

		// Values that a description lists
		{"Any pop shows in Oslo?", `find_shows {"city":"Oslo"}`, "style omitted [Pop]!"},
		{"Any pop shows in Oslo?", `find_shows {"city":"Oslo","style":"pop"}`, ""},
		{"Something with hard rock in Oslo.", `find_shows {"city":"Oslo","style":"Pop"}`, "style contradicted [Hard rock]!"},
		{"Thrilling shows in Oslo. I love rock.", `find_shows {"city":"Oslo","style":"thrilling"}`, "style contradicted [Rock]"},
		{"Shows in Oslo, but no country.", `find_shows {"city":"Oslo"}`, ""},
		{"Any shows in Little Rock?", `find_shows {"city":"Little Rock"}`, ""},
		{"Any shows in Little Rock?", `find_shows {}`, "city omitted [Little Rock]!"},

		// Quantities and ids
		{"Refund $90 on ORD-123456, it came broken.", `issue_refund {"order_id":"ORD-123456","amount":90,"reason":"damaged"}`, "amount contradicted [9000]!"},
		{"Refund twelve dollars and five cents on order 123456. It was in pieces.", `issue_refund {"order_id":"ORD-123456","amount":1205,"reason":"damaged"}`, ""},
		{"Refund $5 on ORD-123456, it was not delivered.", `issue_refund {"order_id":"ORD-123465","amount":500,"reason":"damaged"}`, "order_id contradicted [ORD-123456]!; reason contradicted [not_delivered]!"},
		{"Refund $5 on order 12345.", `issue_refund {"order_id":"ORD-012345","amount":500,"reason":"damaged"}`, "order_id unsupported!; reason unsupported!"},
		{`Refund my last order in full, it is broken. | {"id": "ORD-777001", "total_cents": 2375}`, `issue_refund {"order_id":"ORD-777001","amount":2375,"reason":"damaged"}`, ""},
		{"Refund $5 on order one two three, zero zero six. It is broken.", `issue_refund {"order_id":"ORD-123600","amount":500,"reason":"damaged"}`, "order_id contradicted [ORD-123006]!"},
		{"Meet bob@example.com, not al@example.com, tomorrow at 3pm for an hour.", meeting("2026-03-11T15:00:00+01:00", 60), "attendees[] contradicted [bob@example.com]!"},
		{"Meet the candidate tomorrow at 3pm for an hour.", meeting("2026-03-11T15:00:00+01:00", 60), "attendees[] unsupported!"},
		{"A flat in Camden with two bedrooms and 1 bathroom.", `find_flats {"area":"Camden","number_of_beds":1,"number_of_baths":2}`, "number_of_beds contradicted [2]!; number_of_baths contradicted [1]!"},
		{"I need a flat in Camden. | How many beds? | Three, please.", `find_flats {"area":"Camden"}`, "number_of_beds omitted [3]!"},
		{"I need a flat in Camden by March 3rd.", `find_flats {"area":"Camden","number_of_beds":3}`, "number_of_beds unsupported!"},
		{"A table for four in Leeds, Thai.", `find_restaurants {"cuisine":"Thai","city":"Leeds"}`, "party_size omitted [4]!"},
		{"How did Apple do in FY2023?", `get_quote {"ticker":"AAPL","year":2024}`, "year contradicted [2023]!"},
		{"How is that stock doing?", `get_quote {"ticker":"AAPL"}`, "ticker unsupported!"},

		// Names and places
		{"What's the weather in SD?", `get_weather {"city":"San Diego"}`, ""},
		{"what's the weather in nyc", `get_weather {"city":"New York, NY"}`, ""},
		{"Weather in Philly, please.", `get_weather {"city":"Philadelphia"}`, ""},
		{"Weather in Sacremento, please.", `get_weather {"city":"Sacramento"}`, ""},
		{"Weather in Zürich, please.", `get_weather {"city":"Zurich"}`, ""},
		{"What's the weather in San Jose?", `get_weather {"city":"San Diego"}`, "city contradicted [San Jose]!"},
		{"What's the weather like?", `get_weather {"city":"Berlin"}`, "city unsupported!"},
		{"What's the weather like?", `get_weather {"city":"unknown"}`, "city unsupported!"},
		{"Oslo?", `get_weather {"city":"Oslo"}`, ""},
		{"Oslo?", `get_weather {}`, "city [Oslo]"},
		{"Oslo weather, please.", `get_weather {"city":"Bergen"}`, "city unsupported [Oslo]"},
		{"What's the weather at the Eiffel Tower?", `get_weather {"city":"Paris"}`, "city unsupported [Eiffel Tower]"},
		{"I want to eat in Leeds.", `find_restaurants {"cuisine":"Italian","city":"Leeds"}`, "cuisine unsupported!"},
		{"I want to eat in Leeds.", `find_restaurants {"cuisine":"restaurants","city":"Leeds"}`, "cuisine unsupported!"},
		{"Find me Korean food in Leeds.", `find_restaurants {"cuisine":"Italian","city":"Leeds"}`, "cuisine contradicted [Korean]"},
		{"Find me Korean food in Leeds.", `find_restaurants {"cuisine":"Food","city":"Leeds"}`, "cuisine contradicted [Korean]"},
		{"Find me a diner in Stoke-on-Trent, England.", `find_restaurants {"cuisine":"diner","city":"Stoke"}`, ""},
		{"Find songs from the album Blue by Joni Mitchell.", `find_songs {"artist":"Joni Mitchell"}`, "album omitted [Blue]!"},
		{"Find some songs by Joni Mitchell.", `find_songs {"artist":"Joni Mitchell","album":"Joni Mitchell","genre":"Folk"}`, "album unsupported!; genre unsupported!"},

		// Options
		{"Somewhere cheap for Thai food in Leeds.", `find_restaurants {"cuisine":"Thai","city":"Leeds","price_range":"inexpensive"}`, ""},
		{"Find a cheap Thai restaurant in Leeds.", `find_restaurants {"cuisine":"Thai","city":"Leeds"}`, "price_range omitted [inexpensive]!"},
		{"Thai food in Leeds.", `find_restaurants {"cuisine":"Thai","city":"Leeds","price_range":"moderate","has_outdoor_seating":true,"party_size":2}`, "price_range unsupported!; has_outdoor_seating unsupported!"},
		{"Thai food in Leeds, with outdoor seating.", `find_restaurants {"cuisine":"Thai","city":"Leeds"}`, "has_outdoor_seating omitted [true]!"},
		{"An unfurnished flat in Camden, 2 beds, that takes dogs.", `find_flats {"area":"Camden","number_of_beds":2,"furnished":true}`, "furnished contradicted [false]!; pets_allowed omitted [true]!"},
		{"Weather in Oslo, in Fahrenheit.", `get_weather {"city":"Oslo","unit":"celsius"}`, "unit contradicted [fahrenheit]!"},
		{"Weather in Oslo, but not in Fahrenheit.", `get_weather {"city":"Oslo","unit":"celsius"}`, ""},

		{"Please check my balance.", `get_balance {"account_type":"checking"}`, "account_type unsupported!"},
		{"What is my balance? | Of which account? | The rainy-day one.", `get_balance {"account_type":"savings"}`, ""},

		// Notations, and values that the model makes up by design
		{"Paint two walls red, in French.", `paint {"colour":"#ff0000","walls":"2","language":"fr","idempotency_key":"k-8841"}`, ""},

		// What cannot be read
		{"Wie wird das Wetter morgen in Oslo?", `get_weather {"city":"Bergen","date":"2026-03-20"}`, ""},
		{"Bagaimana cuaca di Oslo besok pagi?", `get_weather {"city":"Bergen","date":"2026-03-20"}`, ""},
		{"明日のオスロの天気は？", `get_weather {"city":"Oslo","date":"2026-03-11"}`, ""},
		{"What is the weather in this place?\n[image_url]", `get_weather {"city":"Oslo"}`, ""},
	} {
		if got := findings(t, set, turns(clockPrompt, test.said), chat.Clock{}, test.call); got != test.want {
			t.Errorf("%s\n%s\n got: %s\nwant: %s", test.said, test.call, got, test.want)
		}
	}
}

func TestTheClock(t *testing.T) {
	// It is already the 11th in Tokyo.
	moment, tokyo := time.Date(2026, 3, 10, 20, 0, 0, 0, time.UTC), time.FixedZone("", 9*3600)
	for _, test := range []struct {
		system string
		clock  chat.Clock
		want   string
	}{
		{"", chat.Clock{Now: moment, Zone: tokyo}, "date contradicted [2026-03-12]!"},
		{"", chat.Clock{Now: moment}, ""},
		{"The user is in Asia/Tokyo.", chat.Clock{Now: moment}, "date contradicted [2026-03-12]!"},
		{"Today is 5 May 2025.", chat.Clock{Now: moment, Zone: tokyo}, "date contradicted [2025-05-06]!"},
		{"Current time: 2026-03-10T20:00:00Z. Zone: Asia/Tokyo.", chat.Clock{}, "date contradicted [2026-03-12]!"},
		{"Your knowledge cutoff date is 1 June 2024.", chat.Clock{}, ""},
	} {
		got := findings(t, tools(t), turns(test.system, "Weather in Oslo tomorrow?"), test.clock, `get_weather {"city":"Oslo","date":"2020-01-01"}`)
		if got != test.want {
			t.Errorf("%q with %v: got %q, want %q", test.system, test.clock, got, test.want)
		}
	}
}

func TestTheSystemPromptIsEvidence(t *testing.T) {
	if got := findings(t, tools(t), turns("The user lives in Bergen.", "What's the weather like?"), chat.Clock{}, `get_weather {"city":"Bergen"}`); got != "" {
		t.Error(got)
	}
}

func TestCandidates(t *testing.T) {
	for said, want := range map[string]string{
		"Will it rain in Oslo on Friday?":                                      "get_weather map[]",
		"I'm hungry. | What kind of food, and where? | Sushi, in Leeds.":       "find_restaurants map[cuisine:[Sushi]]",
		"I'd like to find somewhere to eat in Leeds.":                          "",
		"Play me some jazz songs.":                                             "find_songs map[genre:[jazz]]",
		"I have to move. | Which area, and how many beds? | Camden, two.":      "find_flats map[]",
		"Who founded Oslo?":                                                    "",
		`Weather in Oslo? | {"sky": "clear"} | Thanks! Is Oslo a large place?`: "",
	} {
		var got []string
		for _, c := range ground.Read(turns(clockPrompt, said), chat.Clock{}).Candidates(tools(t), "You may like the flats on Mill Lane.") {
			got = append(got, fmt.Sprint(c.Tool.Name, " ", c.Open))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", said, got, want)
		}
	}
}

// BenchmarkCheck takes a conversation of one turn and of a hundred. The second should cost about a hundred times the first.
func BenchmarkCheck(b *testing.B) {
	tool := tools(b).Lookup("find_restaurants")
	arguments, _ := jsonval.Object(`{"cuisine":"Thai","city":"Leeds","price_range":"moderate","time":"20:00"}`)
	for _, count := range []int{1, 100} {
		messages := turns(clockPrompt, strings.Repeat("A cheap Thai place in Leeds for four, at 8 tonight. | Anything else? | ", count)+"No.")
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				ground.Read(messages, chat.Clock{}).Check(ground.Call{Tool: tool, Arguments: arguments})
			}
		})
	}
}
