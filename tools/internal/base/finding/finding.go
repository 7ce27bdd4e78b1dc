// Package finding defines the error that a named check reports.
package finding

import "fmt"

// MaxPerCheck is the number of findings that one check reports; a count replaces the rest.
const MaxPerCheck = 5

// Finding is a defect that a named check reports.
type Finding struct {
	Check   string `json:"check"`
	Message string `json:"message"`
}

func (f Finding) Error() string {
	return fmt.Sprintf("check %s: %s; to accept this, add %[1]s to `ignore_checks`", f.Check, f.Message)
}
