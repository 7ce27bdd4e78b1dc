package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"rules_rewheel/tools/internal/base/limits"
)

// newProgressBar returns a goroutine-safe progress callback, which is nil unless standard error is a
// terminal, and a function that clears the bar. Nothing is drawn in the first 300 ms.
func newProgressBar(label string) (report func(done, total int64), stop func()) {
	if !isTerminal(os.Stderr) {
		return nil, func() {}
	}
	const width, clearLine = 24, "\r\x1b[K"
	var (
		mu       sync.Mutex
		nextDraw = time.Now().Add(300 * time.Millisecond)
		stopped  bool
	)
	report = func(done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if stopped || time.Now().Before(nextDraw) {
			return
		}
		nextDraw = time.Now().Add(100 * time.Millisecond)
		status := limits.FormatSize(done)
		if total > 0 {
			filled := int(min(done, total) * width / total)
			status = fmt.Sprintf("[%-*s] %s of %s", width, strings.Repeat("=", filled), limits.FormatSize(min(done, total)), limits.FormatSize(total))
		}
		fmt.Fprint(os.Stderr, clearLine, label, " ", status)
	}
	return report, func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		fmt.Fprint(os.Stderr, clearLine)
	}
}
