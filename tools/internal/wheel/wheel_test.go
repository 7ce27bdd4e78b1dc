package wheel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
	"rules_rewheel/tools/testutil/ziptest"
)

const coreName, coreSource = "demo/core.py", "ANSWER = 41\n"

func demo() wheeltest.Wheel {
	return wheeltest.Wheel{Filename: "demo-1.0-py3-none-any.whl", Files: map[string]string{coreName: coreSource}, Stored: true}
}

func saveWheel(t *testing.T, archive []byte) string {
	path := filepath.Join(t.TempDir(), demo().Filename)
	errortest.Must(t, os.WriteFile(path, archive, 0o666))
	return path
}

func mustOpen(t *testing.T, path string, options Options) *Wheel {
	t.Helper()
	w, err := Open(t.Context(), path, options)
	errortest.Must(t, err)
	t.Cleanup(w.Close)
	return w
}

func TestWriteDetectsModifiedFile(t *testing.T) {
	archive := demo().Bytes()
	oldTime := time.Unix(1_000_000_000, 0)
	for name, test := range map[string]struct {
		change        func(path string) error
		expectedError string
	}{
		"truncated": {func(path string) error { return os.Truncate(path, 10) }, "the file changed"},
		"overwritten": {func(path string) error {
			return os.WriteFile(path, bytes.Replace(archive, []byte("= 41"), []byte("= 42"), 1), 0o666)
		}, "the file changed"},
		"linked":  {func(path string) error { return os.Link(path, path+".link") }, ""},
		"removed": {os.Remove, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := saveWheel(t, archive)
			errortest.Must(t, os.Chtimes(path, oldTime, oldTime))
			w := mustOpen(t, path, Options{})
			errortest.Must(t, w.Validate())
			errortest.Must(t, test.change(path))
			_, err := w.Write(io.Discard)
			errortest.Expect(t, err, test.expectedError)
		})
	}
}

func buildWheelWithWrongHash() []byte {
	archive := ziptest.Parse(demo().Bytes())
	*archive.Member(coreName) = *ziptest.NewStoredMember(coreName, strings.ToLower(coreSource))
	return archive.Bytes()
}

func TestTrustRecordCoversOnlyWhatIsNotRead(t *testing.T) {
	w := mustOpen(t, saveWheel(t, buildWheelWithWrongHash()), Options{TrustRecord: true})
	_, err := w.Write(io.Discard)
	errortest.Must(t, err)
	_, err = w.Read(coreName)
	errortest.Expect(t, err, "repair_record")
}

func TestPinMismatchTakesPrecedence(t *testing.T) {
	w := mustOpen(t, saveWheel(t, buildWheelWithWrongHash()), Options{Pin: &digest.SHA256{}})
	errortest.Expect(t, w.Validate(), "SHA-256 mismatch")
}

func TestScanResultIsTiedToTheHash(t *testing.T) {
	scanned := saveWheel(t, demo().Bytes())
	scan := errortest.MustValue(ParseScanResult(errortest.MustValue(errortest.MustValue(Scan(t.Context(), scanned)).Bytes())))
	// Open compares the size and member count, which are equal here.
	other := demo()
	other.Files[coreName] = strings.ToLower(coreSource)
	for path, expectedError := range map[string]string{scanned: "", saveWheel(t, other.Bytes()): "different file: SHA-256 mismatch"} {
		w := mustOpen(t, path, Options{Scan: scan})
		errortest.Expect(t, w.Validate(), expectedError)
		_, err := w.Write(io.Discard)
		errortest.Expect(t, err, expectedError)
	}
	_, err := Open(t.Context(), saveWheel(t, buildLargeWheel("x")), Options{Scan: scan})
	errortest.Expect(t, err, "different file")
}

func TestWithNamesTheFailingWheelOnce(t *testing.T) {
	valid, corrupt := saveWheel(t, demo().Bytes()), saveWheel(t, buildWheelWithWrongHash())
	read := func(w *Wheel) error { _, err := w.Read(coreName); return err }
	nest := func(outer, inner string, use func(outer, inner *Wheel) error) error {
		return With(t.Context(), outer, Options{}, func(a *Wheel) error {
			return With(t.Context(), inner, Options{}, func(b *Wheel) error { return use(a, b) })
		})
	}
	for name, err := range map[string]error{
		"read":     With(t.Context(), corrupt, Options{}, read),
		"validate": With(t.Context(), corrupt, Options{}, (*Wheel).Validate),
		"outer":    nest(corrupt, valid, func(a, _ *Wheel) error { return read(a) }),
		"inner":    nest(valid, corrupt, func(_, b *Wheel) error { return read(b) }),
		"closed": With(t.Context(), valid, Options{}, func(*Wheel) error {
			other := mustOpen(t, corrupt, Options{})
			defer other.Close()
			return read(other)
		}),
	} {
		if !strings.HasPrefix(fmt.Sprint(err), corrupt+": member "+coreName) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCancellationInterruptsOperations(t *testing.T) {
	path, cause := saveWheel(t, buildLargeWheel("magic")), errors.New("interrupted")
	write := func(w *Wheel) error { _, err := w.Write(io.Discard); return err }
	for name, test := range map[string]struct {
		stored bool
		use    func(*Wheel) error
	}{
		"validate":     {use: (*Wheel).Validate},
		"write":        {use: write},
		"write stored": {stored: true, use: write},
		"overlay": {use: func(w *Wheel) error {
			return w.ApplyOverlays(w.Members(), "magic", planWriting("new"), planWriting("new"))
		}},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		w := errortest.MustValue(Open(ctx, path, Options{Identify: true, WillWrite: true, Stored: test.stored, Progress: func(done, _ int64) {
			if done > 2<<20 {
				t.Errorf("%s: scanned %d bytes", name, done)
			} else if done > 1<<20 {
				cancel(cause)
			}
		}}))
		for _, err := range []error{test.use(w), w.Put("demo/new", []byte("x")), func() error { _, err := Scan(ctx, path); return err }()} {
			if fmt.Sprint(err) != cause.Error() {
				t.Errorf("%s: got %v", name, err)
			}
		}
		w.Close()
		cancel(nil)
	}
}

func TestCloseInterruptsBlockedStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := mustOpen(t, saveWheel(t, demo().Bytes()), Options{})
		stream := w.hashes.newStream(w.upstream.ctx, io.Discard)
		defer stream.close()
		stream.queue.isClaimed = true // no worker can take its buffers
		time.AfterFunc(time.Second, w.Close)
		_, err := stream.Write(make([]byte, 2*streamBufferCount*streamBufferSize))
		errortest.Expect(t, err, "closed")
	})
}

func TestDeferredHashCompletesWithoutWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		archive := demo().Bytes()
		w := mustOpen(t, saveWheel(t, archive), Options{Identify: true, WillWrite: true})
		synctest.Wait()
		if actual, expected := errortest.MustValue(w.Upstream()).SHA256, digest.Of(archive); actual != expected {
			t.Errorf("got the hash %s, expected %s", actual, expected)
		}
	})
}

func TestOpenPrevalidatesLargeWheel(t *testing.T) {
	archive := ziptest.Parse(demo().Bytes())
	archive.Add(ziptest.NewRepeatedMember("demo/large", "x", 1).UpdateHeaders(func(h *ziptest.Header) { h.Size = 8 << 30 }))
	mustOpen(t, saveWheel(t, archive.Bytes()), Options{RepairRecord: true})

	// Exhaust the prevalidation budget with small members, and add one that exceeds its declared size.
	for i := range 20_000 {
		archive.Add(ziptest.NewStoredMember(strings.Repeat("a", i%100+1)+"/"+strings.Repeat("b", i/100+1), ""))
	}
	archive.Add(ziptest.NewRepeatedMember("demo/bomb", strings.Repeat("x", 1<<20), 1000))
	for _, declared := range []uint64{100, 40 << 20} {
		archive.Member("demo/bomb").UpdateHeaders(func(h *ziptest.Header) { h.Size = declared })
		_, err := Open(t.Context(), saveWheel(t, archive.Bytes()), Options{RepairRecord: true})
		errortest.Expect(t, err, "member demo/bomb is corrupt")
	}
}
