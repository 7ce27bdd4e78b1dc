package wheel

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// maxWorkers bounds memory on large machines, where the largest member determines the duration anyway.
const maxWorkers = 8

// ForEach calls work for the members in parallel, largest first. The first error cancels the
// other calls and all later reads from the wheel.
func (w *Wheel) ForEach(members []*Member, work func(*Member) error) error {
	// The workers wait for the sort, so its keys are copied out of the members.
	type task struct {
		size  int64
		index int
	}
	tasks := make([]task, len(members))
	for index, member := range members {
		tasks[index] = task{member.Size(), index}
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Or(cmp.Compare(b.size, a.size), a.index-b.index) })
	var next atomic.Int64
	worker := func() error {
		for i := next.Add(1) - 1; i < int64(len(members)) && w.ctx.Err() == nil; i = next.Add(1) - 1 {
			if err := work(members[tasks[i].index]); err != nil {
				return err
			}
		}
		return nil
	}
	return w.runConcurrently(slices.Repeat([]func() error{worker}, min(runtime.GOMAXPROCS(0), maxWorkers, len(members)))...)
}

// runConcurrently cancels w.ctx at the first error. It returns that error, and never a secondary
// one from a canceled task, also when calls are nested.
func (w *Wheel) runConcurrently(tasks ...func() error) error {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(func() {
			if err := task(); err != nil {
				w.cancel(err)
			}
		})
	}
	group.Wait()
	return context.Cause(w.ctx)
}

// contextReader fails with the cause of ctx once ctx is done.
type contextReader struct {
	ctx    context.Context
	source io.ReaderAt
}

func (r contextReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.source.ReadAt(p, offset)
}

// contextWriter fails with the cause of ctx once ctx is done. Checking reads alone is not enough:
// one read can inflate to 64 MiB, and spooled content is not read from the archive.
type contextWriter struct {
	ctx context.Context
	out io.Writer
}

func (w contextWriter) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
