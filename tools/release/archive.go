package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

const archiveSuffix = ".tar.gz"

// archiveTime is the earliest ZIP timestamp, so the sources can be repacked as ZIP unchanged.
var archiveTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// buildSourceArchive packs the checkout as a module whose consumers download binaries from base.
func buildSourceArchive(files tree, version string, base *url.URL, binaries []binary) (asset, error) {
	module, err := formatReleaseModule(string(files["MODULE.bazel"].data), version)
	if err != nil {
		return asset{}, err
	}
	files = maps.Clone(files)
	files["MODULE.bazel"] = file{data: []byte(module + formatPrebuiltRepositories(base, binaries))}
	files[prebuiltPackage+"/BUILD.bazel"] = file{data: []byte(formatPrebuiltToolchains(binaries))}

	prefix := "rules_rewheel-" + version
	data, err := packTarGz(prefix, files)
	return asset{name: prefix + archiveSuffix, data: data}, err
}

func packTarGz(prefix string, files tree) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		header := tar.Header{Name: prefix + "/" + name, Size: int64(len(f.data)), Mode: 0o644, ModTime: archiveTime}
		if f.executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}
