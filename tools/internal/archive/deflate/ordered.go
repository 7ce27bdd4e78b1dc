package deflate

import (
	"errors"
	"io"
	"iter"
	"sync"
)

// A job produces consecutive chunks and transfers their ownership to emit. It must return once emit fails.
type job func(emit func(chunk) error) error

var errCanceled = errors.New("canceled after an earlier error")

// writeInOrder runs up to workers jobs at once and writes their chunks to dst in the order of the jobs. Each job
// may buffer depth chunks, which bounds memory. No job outlives the call.
func writeInOrder(dst io.Writer, workers, depth int, jobs iter.Seq[job]) error {
	type run struct {
		chunks chan chunk
		err    error
	}
	runs := make(chan *run, workers-1)
	canceled := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait()
	defer close(canceled)

	running.Go(func() {
		defer close(runs)
		for work := range jobs {
			r := &run{chunks: make(chan chunk, depth)}
			if send(runs, r, canceled) != nil {
				return
			}
			running.Go(func() {
				defer close(r.chunks)
				r.err = work(func(c chunk) error { return send(r.chunks, c, canceled) })
			})
		}
	})

	for r := range runs {
		for c := range r.chunks {
			if err := c.writeAndRelease(dst); err != nil {
				return err
			}
		}
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

func send[T any](to chan<- T, value T, canceled <-chan struct{}) error {
	select {
	case to <- value:
		return nil
	case <-canceled:
		return errCanceled
	}
}
