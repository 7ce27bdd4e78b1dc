package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/wheel"
)

const wheelMetadata = `Metadata-Version: 2.4
Name: rewheel
Version: %s
Summary: Turn a pinned Python wheel into a patched, reproducible one with provenance
License-Expression: Apache-2.0
License-File: LICENSE
License-File: ` + noticesName + `
Requires-Python: >=3.9
Description-Content-Type: text/markdown

%s`

const wheelDescription = "The `rewheel` command, and `rewheel.backend`, a PEP 517 backend that applies a recipe to what another backend builds.\n"

// buildCommandWheel packs the Python package and a binary. The binary goes in .data/scripts, so that installers
// put it on PATH and it starts without Python.
func buildCommandWheel(source checkout, b binary) (asset, error) {
	version, err := pep440.Parse(b.version)
	if err != nil {
		return asset{}, err
	}
	name, err := wheelname.Parse(fmt.Sprintf("rewheel-%s-py3-none-%s.whl", version, b.wheelTag))
	if err != nil {
		return asset{}, err
	}
	notices, err := source.collectNotices(b)
	if err != nil {
		return asset{}, err
	}
	wheelFile := "Wheel-Version: 1.0\nGenerator: rewheel\nRoot-Is-Purelib: false\nTag: " + strings.Join(name.Tags(), "\nTag: ") + "\n"
	distInfo, script := name.Stem()+".dist-info/", name.Stem()+".data/scripts/rewheel"+b.executableSuffix()
	members := map[string][]byte{
		script:                               b.data,
		distInfo + "METADATA":                fmt.Appendf(nil, wheelMetadata, version, wheelDescription),
		distInfo + "WHEEL":                   []byte(wheelFile),
		distInfo + "licenses/LICENSE":        source.files["LICENSE"].data,
		distInfo + "licenses/" + noticesName: notices,
	}
	for path, f := range source.files {
		if module, found := strings.CutPrefix(path, "python/rewheel/"); found {
			members["rewheel/"+module] = f.data
		}
	}

	w := wheel.New(context.Background(), name)
	defer w.Close()
	for member, data := range members {
		if err := w.Put(member, data); err != nil {
			return asset{}, err
		}
	}
	if err := w.SetExecutable(script, true); err != nil {
		return asset{}, err
	}
	var archive bytes.Buffer
	_, err = w.Write(&archive)
	return asset{name: name.String(), data: archive.Bytes()}, err
}

// buildDevelopmentWheel packs the binary at path, or a new one if path is empty.
func buildDevelopmentWheel(platformName, path string) (asset, error) {
	selected, err := selectPlatforms([]string{platformName})
	if err != nil {
		return asset{}, err
	}
	source, err := readCheckout()
	if err != nil {
		return asset{}, err
	}
	b := binary{platform: selected[0], version: developmentVersion}
	if path == "" {
		b, err = source.compile(b.platform, b.version)
	} else {
		b.data, err = os.ReadFile(path)
	}
	if err != nil {
		return asset{}, err
	}
	return buildCommandWheel(source, b)
}
