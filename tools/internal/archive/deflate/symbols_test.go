package deflate

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// withPortableLoop calls run with the assembly loop disabled.
func withPortableLoop(run func()) {
	defer func(previous bool) { useAssemblyLoop = previous }(useAssemblyLoop)
	useAssemblyLoop = false
	run()
}

// The other tests use the assembly loop where the processor supports it.
func TestPortableLoop(t *testing.T) {
	withPortableLoop(func() {
		t.Run("encoders", TestInflateMatchesEncoders)
		t.Run("short periods", TestInflateEveryShortPeriod)
		t.Run("corrupt streams", TestInflateRejectsCorruptStreams)
	})
}

func TestLoopsAgreeOnDamagedStreams(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStream(t)
		s.encoded = bytes.Clone(s.encoded)
		s.encoded[rapid.IntRange(0, len(s.encoded)-1).Draw(t, "offset")] ^= rapid.ByteRange(1, 255).Draw(t, "mask")
		inflate := func() ([]byte, string) {
			var content bytes.Buffer
			_, err := Inflate(s.section(), s.size(), 0, &content)
			return content.Bytes(), fmt.Sprint(err)
		}
		content, message := inflate()
		withPortableLoop(func() {
			expectedContent, expectedMessage := inflate()
			expectBytes(t, content, expectedContent)
			if message != expectedMessage {
				t.Fatalf("got the error %q, expected %q", message, expectedMessage)
			}
		})
	})
}
