package main

import (
	"context"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

// fetchInput turns a job on a URL into one on a file in the download cache.
func fetchInput(ctx context.Context, job *rewrite.Job) error {
	if !download.IsURL(job.Input) {
		return nil
	}
	address, err := download.Parse(job.Input)
	if err != nil {
		return err
	}
	filename, err := download.Filename(address)
	if err != nil {
		return err
	}
	pin, err := rewrite.FindPin(job.Recipe.Input, filename)
	if err != nil {
		return err
	}
	var progress func(done, total int64)
	if job.Progress == nil { // otherwise the caller is drawing a bar
		var stopProgress func()
		progress, stopProgress = newProgressBar("Downloading")
		defer stopProgress()
	}
	result, err := download.Fetch(ctx, address, pin, progress)
	if err != nil {
		return err
	}
	downloadsMutex.Lock()
	defer downloadsMutex.Unlock()
	downloads = append(downloads, result.Path, result.URL)
	job.Input, job.URL, job.Recipe.SHA256 = result.Path, result.URL, &result.SHA256
	return nil
}

// downloads holds the path in the cache, and then the URL, of each file that was fetched.
var (
	downloads      []string
	downloadsMutex sync.Mutex
)

// restoreURLs replaces the cache paths in a message with the URLs that the user gave.
func restoreURLs(message string) string { return strings.NewReplacer(downloads...).Replace(message) }

// withLenientWheel opens a file or URL, and accepts a wrong RECORD or identity.
func withLenientWheel(ctx context.Context, location string, use func(*wheel.Wheel) error) error {
	job := rewrite.Job{Input: location}
	if err := fetchInput(ctx, &job); err != nil {
		return err
	}
	return wheel.With(ctx, job.Input, wheel.Options{Lenient: true}, use)
}
