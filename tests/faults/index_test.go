//go:build integration && linux

package faults_test

import "testing"

func TestIndexStaysValidAtEveryStepOfAnAddition(t *testing.T) {
	const directory = "area/out/simple/demo/"
	sc := scenario{line: "index WHEEL -o area/out", partialOnFailure: true, prepare: func(f testFixture) {
		f.withCommand("apply WHEEL --local-version p1 -o first").start().expectSuccess()
		f.withCommand("index first -o area/out").start().expectSuccess()
	}}
	// No published file disappears, and no page changes before the new wheel and its metadata exist.
	sc.allowPartial = func(actual, before snapshot) bool {
		_, hasWheel := actual[directory+wheelName]
		_, hasMetadata := actual[directory+wheelName+".metadata"]
		for name, previous := range before {
			if current, exists := actual[name]; !exists || current != previous && (!hasWheel || !hasMetadata) {
				return false
			}
		}
		return true
	}
	for faultName, fault := range stepFaults {
		t.Run(faultName, func(t *testing.T) {
			t.Parallel()
			if seen := sc.runAllSteps(newSmallFixture(t), fault); faultName == "killed" && !seen["partial"] {
				t.Errorf("no kill produced a partial state; got %v", seen)
			}
		})
	}
}
