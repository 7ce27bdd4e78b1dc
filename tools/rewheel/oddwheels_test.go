package main

import (
	"testing"

	"rules_rewheel/tools/testutil/oddwheels"
)

func TestOddWheels(t *testing.T) {
	t.Parallel()
	cases := oddwheels.Cases()
	oddwheels.CheckOutcomes(t, cases, oddwheels.RunCommand(t, "rewheel", cases))
}
