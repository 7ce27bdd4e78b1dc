package recipe

// Checks configures the checks on the result.
type Checks struct {
	IgnoreChecks []string `toml:"ignore_checks" flag:"ignore-check" value:"NAME" help:"checks whose findings are accepted; the provenance lists them"`
}
