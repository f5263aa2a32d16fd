// Package browsertest drives headless Chromium for tests. Any step that fails
// ends the test, and so does an error or a warning in the browser's console.
package browsertest

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// patience is generous, since CI machines are slow and busy.
const patience = 90 * time.Second

// Browser is one tab of a Chromium with a fresh profile.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
	tolerated  []string
}

// Start launches Chromium. Without one on PATH it skips the test, or fails it
// if TOOLMEND_REQUIRE_TOOLS is 1.
func Start(t testing.TB, more ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.WindowSize(1440, 900), chromedp.WSURLReadTimeout(patience),
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopChromium := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stopChromium)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}

	b := &Browser{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleWarning {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.String()+" at "+message.URL)
				b.mu.Unlock()
			}
		}
	}()
	t.Cleanup(b.checkConsole)
	return b
}

// Trusting is an option of Start that accepts a test server's certificate.
func Trusting(certificate *x509.Certificate) chromedp.ExecAllocatorOption {
	key := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:]))
}

func findChromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("TOOLMEND_REQUIRE_TOOLS") == "1" {
		t.Fatal("chromium is not on PATH, and TOOLMEND_REQUIRE_TOOLS is set")
	}
	t.Skip("chromium is not on PATH")
	return ""
}

// Tolerate accepts console messages that hold text, such as the "401" of a login page.
func (b *Browser) Tolerate(text string) { b.tolerated = append(b.tolerated, text) }

func (b *Browser) checkConsole() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, complaint := range b.complaints {
		if !slices.ContainsFunc(b.tolerated, func(text string) bool { return strings.Contains(complaint, text) }) {
			b.t.Errorf("browser console: %s", complaint)
		}
	}
}

// Run performs any chromedp action. What describes it if it fails.
func Run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return value
}

// Eval is the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return Run(b, expression, chromedp.Evaluate[T](expression))
}

// Until waits for a JavaScript expression to be true, across page loads too.
func (b *Browser) Until(expression string) {
	b.t.Helper()
	b.until(expression, patience, 50*time.Millisecond)
}

// UntilDone is Until for a script that has minutes of work.
func (b *Browser) UntilDone(expression string) {
	b.t.Helper()
	b.until(expression, 10*patience, time.Second)
}

func (b *Browser) until(expression string, limit, pause time.Duration) {
	b.t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(pause) {
		// An evaluation that meets a page load fails or gets no answer, and is tried again.
		ctx, cancel := context.WithTimeout(b.ctx, 5*time.Second)
		met, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+`)`))
		cancel()
		if err == nil && met {
			return
		}
	}
	b.t.Fatalf("never true: %s\nat %s, which reads:\n%.2000s", expression, b.Location(), Eval[string](b, "document.body.innerText"))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

func find(selector string) string { return "document.querySelector(" + quote(selector) + ")" }

// Open loads an address.
func (b *Browser) Open(address string) {
	b.t.Helper()
	Run(b, "opening "+address, chromedp.Navigate(address))
}

// Location is the tab's address.
func (b *Browser) Location() string {
	b.t.Helper()
	return Eval[string](b, "location.href")
}

// Cookies are those of the tab's address.
func (b *Browser) Cookies() []*network.Cookie {
	b.t.Helper()
	result, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	if err != nil {
		b.t.Fatalf("reading the cookies: %v", err)
	}
	return result.Cookies
}

// Wait waits for an element to be there.
func (b *Browser) Wait(selector string) {
	b.t.Helper()
	b.Until(find(selector))
}

// WaitText waits for the first element that matches to hold text.
func (b *Browser) WaitText(selector, text string) {
	b.t.Helper()
	b.Until(find(selector) + "?.textContent.includes(" + quote(text) + ")")
}

// Text is the text of the first element that matches, once there is one.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	b.Wait(selector)
	return strings.TrimSpace(Eval[string](b, find(selector)+".textContent"))
}

// Click clicks with the mouse, on the first line of the first element that matches.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Wait(selector)
	at := Eval[[2]float64](b, `(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0];
		return [r.x + r.width / 2, r.y + r.height / 2] })(`+find(selector)+`)`)
	Run(b, "clicking "+selector, chromedp.MouseClickXY(at[0], at[1]))
}

// Follow clicks a link or a button, and waits for the page that it loads.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	b.Wait(selector)
	Eval[bool](b, "window.left = true")
	b.Click(selector)
	b.Until("!window.left")
}

// Set gives a menu or a text field a value, as a user's change would.
func (b *Browser) Set(selector, value string) {
	b.t.Helper()
	b.Wait(selector)
	Eval[bool](b, `(e => { e.value = `+quote(value)+`; return e.dispatchEvent(new Event("change", {bubbles: true})) })(`+find(selector)+`)`)
}

// Back presses the back button. It does not wait.
func (b *Browser) Back() {
	b.t.Helper()
	Eval[bool](b, "setTimeout(() => history.back()), true")
}

// Emulate sets the size of the window, and the colour scheme that the system prefers.
func (b *Browser) Emulate(width, height int64, scheme string) {
	b.t.Helper()
	Run(b, "resizing", chromedp.EmulateViewport(width, height))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatalf("preferring %s: %v", scheme, err)
	}
}

// Screenshot saves the window, or the whole page, as a PNG file.
func (b *Browser) Screenshot(path string, whole bool) {
	b.t.Helper()
	capture := chromedp.CaptureScreenshot()
	if whole {
		capture = chromedp.FullScreenshot(100)
	}
	if err := os.WriteFile(path, Run(b, "taking a screenshot", capture), 0o644); err != nil {
		b.t.Fatal(err)
	}
}
