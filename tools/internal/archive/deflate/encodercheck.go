package deflate

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// The release of the encoder whose bytes we promise.
const (
	encoderModule  = "github.com/klauspost/compress"
	encoderVersion = "v1.21.1"
)

// checkEncoder keeps a build with another encoder from changing wheel hashes silently. Trying the
// encoder on a sample would not do: releases can differ on rare input only.
var checkEncoder = sync.OnceValue(func() error {
	if info, found := debug.ReadBuildInfo(); found {
		return checkModules(info.Deps)
	}
	return nil
})

func checkModules(modules []*debug.Module) error {
	for _, module := range modules {
		if module.Path == encoderModule && (module.Version != encoderVersion || module.Replace != nil) {
			return fmt.Errorf("this rewheel was built with another %s than %s (%s), so its wheels could have other hashes; "+
				"use a released rewheel, build it with that version, or set compression to \"stored\"", encoderModule, encoderVersion, module.Version)
		}
	}
	return nil
}
