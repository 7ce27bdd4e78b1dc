package rewrite

import (
	"io"

	"rules_rewheel/tools/internal/base/atomicfile"
)

// Destination receives a job's archive.
type Destination interface {
	// CheckName lets a wheel's file name be refused before any long work.
	CheckName(filename string) error
	// Create is called once all edits have succeeded.
	Create(filename string) (io.Writer, error)
}

// Discard is the Destination of a dry run.
type Discard struct{}

// CheckName implements Destination.
func (Discard) CheckName(string) error { return nil }

// Create implements Destination.
func (Discard) Create(string) (io.Writer, error) { return io.Discard, nil }

// batchDestination makes the archive a batch's main file.
type batchDestination struct{ batch *atomicfile.Batch }

func (d batchDestination) CheckName(filename string) error { return d.batch.CheckDestination(filename) }

func (d batchDestination) Create(filename string) (io.Writer, error) {
	if err := d.CheckName(filename); err != nil {
		return nil, err
	}
	return d.batch.Create(filename)
}
