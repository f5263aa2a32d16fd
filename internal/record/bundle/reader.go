package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/record"
)

// Reader streams a bundle, and checks all that it hands out.
type Reader struct {
	lines   *lineReader
	version int
	run     record.Run
	read    counts

	tools   *contract.Set
	current *dataset.Case
	// cases holds a digest of each case's name, and trials the keys of the current one.
	cases  map[[12]byte]struct{}
	trials map[record.TrialKey]struct{}
}

// Item is a case as it begins, with a nil Trial, or one of its trials.
type Item struct {
	Case  *dataset.Case
	Trial *record.Trial
}

// NewReader reads the first line of a bundle, which may be uncompressed.
func NewReader(r io.Reader) (*Reader, error) {
	lines, err := newLineReader(r)
	if err != nil {
		return nil, err
	}
	text, err := lines.next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, lines.wrapError(err)
	}
	// The version is read alone, since a later one may change all the rest.
	var first header
	if json.Unmarshal(text, &first.format) != nil || first.Format != formatName || first.Version < 1 {
		return nil, lines.wrapError(errors.New("it does not begin as the files of `eval run --out` do, with one whole line of JSON that names the format"))
	}
	if first.Version > Version {
		return nil, fmt.Errorf("%w (format %d, and this one reads up to %d): upgrade to open it", ErrNewer, first.Version, Version)
	}
	if err = json.Unmarshal(text, &first); err == nil {
		err = CheckRun(first.Run)
	}
	if err != nil {
		return nil, lines.wrapError(err)
	}
	return &Reader{lines: lines, version: first.Version, run: first.Run, cases: map[[12]byte]struct{}{}, trials: map[record.TrialKey]struct{}{}}, nil
}

// Run is the run that the bundle holds, or holds some shards of.
func (r *Reader) Run() record.Run { return r.run }

// Offset is how many bytes of content have been read.
func (r *Reader) Offset() int64 { return r.lines.offset }

// Items yields each case and then its trials, once. The bundle is known to be
// whole only when the sequence ends without an error.
func (r *Reader) Items() iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for {
			item, err := r.next()
			if err != nil {
				yield(Item{}, r.lines.wrapError(err))
				return
			}
			if item.Case == nil || !yield(item, nil) {
				return
			}
		}
	}
}

// next returns the zero Item at the end.
func (r *Reader) next() (Item, error) {
	for {
		text, err := r.lines.next()
		if err != nil {
			return Item{}, err
		}
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return Item{}, err
		}
		switch {
		case l.Trial != nil:
			return Item{r.current, l.Trial}, r.readTrial(l.Trial)
		case l.Case != nil:
			err := r.readCase(l.Case)
			return Item{Case: r.current}, err
		case l.End != nil:
			return Item{}, r.end(*l.End)
		case l.Tools == nil:
			return Item{}, errors.New(`the line has none of "tools", "case", "trial" and "end"`)
		}
		r.tools = nil
		if err := json.Unmarshal(l.Tools, &r.tools); err != nil {
			return Item{}, err
		}
	}
}

func (r *Reader) readCase(l *caseLine) (err error) {
	if r.current, err = dataset.FromBody(l.Suite, l.Body, r.tools); err != nil {
		return err
	}
	if r.current.ID == "" || len(r.current.Messages) == 0 {
		return errors.New("the case lacks an id or messages")
	}
	sum := sha256.Sum256([]byte(l.Suite + "\x00" + r.current.ID))
	name := [12]byte(sum[:])
	if _, repeated := r.cases[name]; repeated {
		return fmt.Errorf("case %q of suite %q appears twice", r.current.ID, l.Suite)
	}
	r.cases[name] = struct{}{}
	clear(r.trials)
	if r.read.Cases++; r.read.Cases > r.run.Cases {
		return fmt.Errorf("there are more cases than the run's %d", r.run.Cases)
	}
	return nil
}

func (r *Reader) readTrial(trial *record.Trial) error {
	if r.current == nil || trial.Suite != r.current.Suite || trial.Case != r.current.ID {
		return fmt.Errorf("a trial of case %q does not follow that case", trial.Case)
	}
	if _, repeated := r.trials[trial.TrialKey]; repeated {
		return fmt.Errorf("a trial of case %q appears twice", trial.Case)
	}
	r.trials[trial.TrialKey] = struct{}{}
	r.read.Trials++
	if err := checkTrial(r.run, trial); err != nil {
		return fmt.Errorf("a trial of case %q: %w", trial.Case, err)
	}
	if r.version < Version {
		trial.Recount(r.current, r.run.GradingRule)
	}
	return nil
}

// end reads on to the end of the file, where gzip checks its sum.
func (r *Reader) end(declared counts) error {
	if declared != r.read {
		return fmt.Errorf("it should hold %d cases and %d trials, but holds %d and %d",
			declared.Cases, declared.Trials, r.read.Cases, r.read.Trials)
	}
	switch _, err := r.lines.next(); {
	case err == nil:
		return errors.New("there is more after the end: give each bundle as a file of its own")
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
