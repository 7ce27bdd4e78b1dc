package main

import (
	"errors"
	"fmt"
	"os"
)

// stdout receives all results. It keeps the first write error, which fails the run, so commands need not check each line.
var stdout = &resultWriter{}

type resultWriter struct{ err error }

func (w *resultWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := os.Stdout.Write(p)
	if err != nil {
		w.err = fmt.Errorf("the work is done, but its result cannot be printed to standard output: %w", errors.Unwrap(err))
	}
	return n, w.err
}
