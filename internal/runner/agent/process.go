package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

const (
	maxOutput   = 16 << 20
	stderrShown = 600
)

// execute runs the command to its end, and kills whatever it leaves running. stderr
// is the end of its standard error, ready for a sentence.
func (c Command) execute(ctx context.Context, proxy, stdin string) (stdout, stderr string, _ error) {
	out, errOut := &tail{limit: maxOutput}, &tail{limit: 16 * stderrShown}
	cmd := shellCommand(ctx, c.Line)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, strings.NewReader(stdin), out, errOut
	direct := strings.TrimPrefix(cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))+",127.0.0.1", ",")
	cmd.Env = append(cmd.Environ(), "OLLAMA_HOST="+proxy, "OPENAI_BASE_URL="+proxy+"/v1", "OPENAI_API_BASE="+proxy+"/v1",
		// OpenAI's clients refuse to start without a key. The proxy sends the model's real one.
		"OPENAI_API_KEY="+cmp.Or(os.Getenv("OPENAI_API_KEY"), "unused"), "NO_PROXY="+direct, "no_proxy="+direct)
	// A child that outlives the agent may hold its output open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel()
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if stderr = hideSecrets(strings.TrimSpace(string(errOut.data))); stderr != "" {
		stderr = "ends: " + strings.ToValidUTF8(stderr[max(0, len(stderr)-stderrShown):], "")
	}
	return string(out.data), stderr, err
}

// tail keeps at least the last limit bytes that are written to it.
type tail struct {
	data  []byte
	limit int
}

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
	}
	return len(p), nil
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|password`)

// hideSecrets keeps the environment's keys out of stored transcripts.
func hideSecrets(text string) string {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); len(value) >= 8 && secretName.MatchString(name) {
			text = strings.ReplaceAll(text, value, "[hidden]")
		}
	}
	return text
}
