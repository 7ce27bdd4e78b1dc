package main

import (
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/usercache"
	"rules_rewheel/tools/internal/rewrite"
)

// cacheFlag is the --no-cache flag.
type cacheFlag struct{ isDisabled bool }

func (f *cacheFlag) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.isDisabled, "no-cache", false, "neither use nor save earlier checks of a wheel's members (also REWHEEL_NO_CACHE=1)")
}

// findStore returns nil if the cache is disabled.
func (f *cacheFlag) findStore() *usercache.Store {
	if f.isDisabled {
		return nil
	}
	return rewrite.FindCheckCache()
}
