package deflate

import (
	"runtime/debug"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

func TestOnlyThePinnedEncoderIsAccepted(t *testing.T) {
	check := func(version string, replacement *debug.Module) error {
		return checkModules([]*debug.Module{{Path: encoderModule, Version: version, Replace: replacement}})
	}
	errortest.Must(t, checkEncoder())
	errortest.Must(t, check(encoderVersion, nil))
	expectError(t, check("v1.21.0", nil), "v1.21.0")
	expectError(t, check(encoderVersion, &debug.Module{}), "built with another")
}
