package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// binary is rewheel, built for one platform.
type binary struct {
	platform
	version string
	data    []byte
}

func (b binary) assetName() string {
	return fmt.Sprintf("rewheel-%s-%s-%s%s", b.version, b.goOS, b.goArch, b.executableSuffix())
}

func (c checkout) compile(p platform, version string) (binary, error) {
	fmt.Fprintln(os.Stderr, "Building for", p)
	tempDir, err := os.MkdirTemp("", "rewheel-release-")
	if err != nil {
		return binary{}, err
	}
	defer func() { _ = os.RemoveAll(tempDir) }()
	path := filepath.Join(tempDir, "rewheel")

	// Go falls back to the user's `go env` file for an empty variable, so each one is set explicitly.
	env := []string{
		"GOOS=" + p.goOS, "GOARCH=" + p.goArch, "GOAMD64=v1", "GOARM64=v8.0",
		"CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOFIPS140=off", "GOWORK=off",
	}
	// Keep the build ID: it is reproducible, and the Mach-O UUID that macOS requires is derived from it.
	if _, err := c.run(env, "go", "build", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false",
		"-ldflags=-s -w -X main.version="+version, "-o", path, "./tools/rewheel"); err != nil {
		return binary{}, err
	}
	data, err := os.ReadFile(path)
	return binary{p, version, data}, err
}
