package store

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"toolmend/internal/grade"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/proptest"
)

// fill gives every number and name under v a value of its own.
func fill(v reflect.Value, next *int) {
	*next += 37
	switch v.Kind() {
	case reflect.Int:
		v.SetInt(int64(*next))
	case reflect.Float64:
		v.SetFloat(float64(*next) + 0.125)
	case reflect.String:
		v.SetString(fmt.Sprint("név", *next))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), next)
		fill(v.Index(1), next)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range 2 {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(key, next)
			fill(value, next)
			v.SetMapIndex(key, value)
		}
	default:
		panic("the codec has no layout for " + v.Type().String())
	}
}

func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), new(int))
	return value
}

func checkLayout[T any](t *testing.T, want T, layout func(*codec, *T)) {
	t.Helper()
	got, err := decode(encode(&want, layout), layout)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("the layout of %T loses something: %v\n%s", want, err, diff)
	}
}

// A count that is added to a type, and not to its layout, fails here.
func TestLayoutsCoverEveryField(t *testing.T) {
	checkLayout(t, filled[metrics.Tally](), (*codec).tally)
	totals := filled[metrics.Totals]()
	totals.Tools = nil
	checkLayout(t, totals, (*codec).totals)
	checkLayout(t, filled[metrics.ToolTotals](), (*codec).toolTotals)
}

func TestCaseCountsAreReadAsTheTallyHasThem(t *testing.T) {
	tally := filled[metrics.Tally]()
	tally.Outcomes[string(loop.Error)], tally.Outcomes[string(loop.NoCall)], tally.Grades[string(grade.Ungraded)] = 3, 500, 7
	for _, tool := range tally.Tools {
		tool.Fields[""] = tool.RateCounts
	}
	want := tally.Counts()
	if want.Errors != 3 || want.NoCalls != 500 || want.Ungraded != 7 || len(want.Places) != 6 {
		t.Fatalf("the counts of the tally are %+v", want)
	}
	reader := countsReader{withPlaces: true, names: map[string]string{}}
	// These are enough to use up several slabs.
	all := make([]*metrics.CaseCounts, 3*slabSize)
	for i := range all {
		var err error
		if all[i], err = reader.decode(encode(&tally, (*codec).tally)); err != nil {
			t.Fatal(err)
		}
	}
	anyOrder := cmpopts.SortSlices(func(a, b metrics.PlaceCounts) bool { return a.Tool+" "+a.Field < b.Tool+" "+b.Field })
	for _, got := range all {
		if diff := cmp.Diff(want, *got, anyOrder); diff != "" {
			t.Fatal(diff)
		}
	}
	reader.withPlaces, want.Places = false, nil
	got, err := reader.decode(encode(&tally, (*codec).tally))
	if diff := cmp.Diff(want, *got); diff != "" || err != nil {
		t.Fatal(err, diff)
	}
}

func TestDamagedCountsAreAnErrorAndNoPanic(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		tally := filled[metrics.Tally]()
		data := encode(&tally, (*codec).tally)
		data[rapid.IntRange(0, len(data)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		if _, err := decode(data, (*codec).tally); err != nil && !errors.Is(err, errDamaged) {
			t.Fatal(err)
		}
		reader := countsReader{withPlaces: true, names: map[string]string{}}
		if _, err := reader.decode(data); err != nil && !errors.Is(err, errDamaged) {
			t.Fatal(err)
		}
	})
	if _, err := decode([]byte{0x80}, (*codec).tally); !errors.Is(err, errDamaged) {
		t.Errorf("half a number: got %v", err)
	}
}

// BenchmarkCodec decodes the 5,840 values of a trend over a year of eight arms.
func BenchmarkCodec(b *testing.B) {
	var totals metrics.Totals
	for _, rate := range metrics.MeasuresAt(metrics.OfResult) {
		*totals.Of(rate) = metrics.Sums{K: 210, N: 300, Cases: 300, KK: 210, KN: 210, NN: 300}
	}
	varints := encode(&totals, (*codec).totals)
	text, _ := json.Marshal(totals.RateSums)
	for name, read := range map[string]func() error{
		"varints": func() error {
			c := newDecoder(varints)
			c.headline(&totals.Trials, &totals.RateSums)
			return c.err()
		},
		"json": func() error { return json.Unmarshal(text, &totals.RateSums) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for range 365 * 8 * 2 {
					if err := read(); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
