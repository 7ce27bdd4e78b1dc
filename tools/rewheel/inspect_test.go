package main

import (
	"os"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"rules_rewheel/tools/testutil/elftest"
)

// zeros FILE SIZE writes SIZE zero bytes.
func writeZeros(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), make([]byte, size), 0o666))
}

// escaped FILE TEXT writes TEXT with its Go escape sequences decoded.
func writeEscaped(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(unescape(ts, args[1])), 0o666))
}

// library FILE RUNPATH [NEEDED...] writes a shared library.
func writeLibrary(ts *testscript.TestScript, _ bool, args []string) {
	library := elftest.Library{Runpath: unescape(ts, args[1]), Needed: args[2:]}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), library.Bytes(), 0o666))
}

func unescape(ts *testscript.TestScript, text string) string {
	decoded, err := strconv.Unquote(`"` + text + `"`)
	ts.Check(err)
	return decoded
}
