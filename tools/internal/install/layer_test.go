package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/wheel"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

const testPrefix = "usr/local/lib/python3.12/site-packages/"

func generateBytes(seed, size int) string {
	contents := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(contents) // never fails
	return string(contents)
}

func newProject(name string, files map[string]string) wheeltest.Wheel {
	return wheeltest.Wheel{Filename: name + "-1.0-py3-none-any.whl", Files: files}
}

func openWheels(t *testing.T, options wheel.Options, fixtures ...wheeltest.Wheel) (wheels []*wheel.Wheel) {
	t.Helper()
	for _, fixture := range fixtures {
		w, err := wheel.Open(t.Context(), errortest.MustValue(fixture.Write(t.TempDir())), options)
		errortest.Must(t, err)
		t.Cleanup(w.Close)
		wheels = append(wheels, w)
	}
	return wheels
}

func writeLayer(t *testing.T, prefix string, fixtures ...wheeltest.Wheel) ([]byte, LayerDescriptor, error) {
	t.Helper()
	layer, err := NewLayer(openWheels(t, wheel.Options{}, fixtures...), prefix, ShebangFromPath)
	if err != nil {
		return nil, LayerDescriptor{}, err
	}
	var out bytes.Buffer
	descriptor, err := layer.Write(t.Context(), &out, nil)
	return out.Bytes(), descriptor, err
}

// readLayer checks the descriptor, and returns names relative to prefix.
func readLayer(t *testing.T, layer []byte, descriptor LayerDescriptor, prefix string) (files map[string]string, executable, directories []string) {
	t.Helper()
	plain, err := io.ReadAll(errortest.MustValue(gzip.NewReader(bytes.NewReader(layer))))
	errortest.Must(t, err)
	expected := LayerDescriptor{descriptor.MediaType, "sha256:" + digest.Of(layer).String(), int64(len(layer)), "sha256:" + digest.Of(plain).String()}
	if descriptor != expected || !bytes.HasSuffix(plain, make([]byte, 1024)) {
		t.Errorf("got %+v, expected %+v and an end-of-archive marker", descriptor, expected)
	}
	files = map[string]string{}
	for reader := tar.NewReader(bytes.NewReader(plain)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			slices.Sort(executable)
			return files, executable, directories
		}
		errortest.Must(t, err)
		name, hasPrefix := strings.CutPrefix(header.Name, prefix)
		if _, repeated := files[name]; repeated || !hasPrefix {
			t.Errorf("the entry %s is repeated or outside the prefix", header.Name)
		}
		if header.Typeflag == tar.TypeDir {
			directories = append(directories, name)
			continue
		}
		if files[name] = string(errortest.MustValue(io.ReadAll(reader))); header.Mode == 0o755 {
			executable = append(executable, name)
		}
	}
}

func newMixedWheel() wheeltest.Wheel {
	return wheeltest.Wheel{Filename: filename, Files: map[string]string{
		"demo/__init__.py":                  "",
		"demo/größe.py":                     "SIZE = 1\n",
		"demo/" + strings.Repeat("n", 200):  "long name\n",
		"demo/lib/large.so":                 generateBytes(1, 9<<20),
		"demo/lib/two_blocks.bin":           generateBytes(2, 2*65535),
		"demo/lib/zeros.bin":                strings.Repeat("\x00", 2<<20),
		data + "scripts/tool":               "#!python\n" + generateBytes(3, 8000),
		data + "scripts/native":             generateBytes(4, 8000),
		data + "headers/demo.h":             "int f();\n",
		data + "data/share/man/man1/demo.1": "manual\n",
		entryPoints:                         "[console_scripts]\ndemo = demo:main\n",
	}, Modes: map[string]os.FileMode{"demo/lib/large.so": 0o755}}
}

func TestLayerMatchesInstall(t *testing.T) {
	for _, stored := range []bool{false, true} {
		fixture := newMixedWheel()
		fixture.Stored = stored
		dir, err := installWheel(t, fixture, nil)
		errortest.Must(t, err)
		expectedFiles, expectedExecutable := readTree(t, dir)
		layer, descriptor, err := writeLayer(t, testPrefix, fixture)
		errortest.Must(t, err)
		files, executable, directories := readLayer(t, layer, descriptor, testPrefix)
		if !maps.Equal(files, expectedFiles) || !slices.Equal(executable, expectedExecutable) {
			t.Errorf("stored=%t: the layer differs from the installed tree: %q, executable %q", stored, slices.Sorted(maps.Keys(files)), executable)
		}
		if expected := []string{distInfo, "demo/", "demo/lib/"}; !slices.Equal(directories, expected) {
			t.Errorf("got the directory entries %q, expected %q", directories, expected)
		}
	}
}

func TestLayerReusesCompressedBytes(t *testing.T) {
	fixture := newProject("a", map[string]string{"a/large.txt": fmt.Sprintf("%x", generateBytes(1, 20000))})
	layer, _, err := writeLayer(t, testPrefix, fixture)
	errortest.Must(t, err)
	archive := fixture.Bytes()
	members := errortest.MustValue(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).File
	for name := range fixture.Files {
		member := members[slices.IndexFunc(members, func(f *zip.File) bool { return f.Name == name })]
		if !bytes.Contains(layer, errortest.MustValue(io.ReadAll(errortest.MustValue(member.OpenRaw())))) {
			t.Errorf("the layer does not contain the DEFLATE stream of %s", name)
		}
	}
}

// The fixtures are stored, so that the standard library's encoder cannot affect the digest.
func TestLayerIsReproducible(t *testing.T) {
	first, second := newMixedWheel(), newProject("b", map[string]string{"b.py": "B = 1\n"})
	first.Stored, second.Stored = true, true
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for threadCount, fixtures := range map[int][]wheeltest.Wheel{1: {first, second}, 8: {second, first}} {
		runtime.GOMAXPROCS(threadCount)
		_, descriptor, err := writeLayer(t, testPrefix, fixtures...)
		errortest.Must(t, err)
		if expected := "sha256:39e1f8eb6dcd6c297be4fb2d9b469f058326d181b65b63f848ce128f7c175104"; descriptor.Digest != expected {
			t.Errorf("%d threads: got %s, expected %s", threadCount, descriptor.Digest, expected)
		}
	}
}

func TestLayerSizeOverhead(t *testing.T) {
	for _, prefix := range []string{"a/", testPrefix, fmt.Sprintf("%x/%x/", generateBytes(1, 80), generateBytes(2, 80))} {
		threshold := int(getMinReusedSize(prefix))
		for _, size := range []int{0, 1, 40, 513, 1500, threshold - 20, threshold} {
			for _, stored := range []bool{false, true} {
				fixture := newProject("a", map[string]string{})
				fixture.Stored = stored
				for i := range 200 {
					fixture.Files[fmt.Sprintf("a/%d", i)] = generateBytes(i, size)
				}
				layer, _, err := writeLayer(t, prefix, fixture)
				errortest.Must(t, err)
				// The fixture's data descriptors are optional, so they do not count.
				if wheelSize := len(fixture.Bytes()) - 200*16; len(layer) > wheelSize*103/100 {
					t.Errorf("prefix of %d bytes, members of %d, stored=%t: the layer has %d bytes, and the wheel %d", len(prefix), size, stored, len(layer), wheelSize)
				}
			}
		}
	}
}

// writeSmallestWheel writes fixture with the best compression and without data descriptors.
func writeSmallestWheel(t *testing.T, fixture wheeltest.Wheel) (path string, size int) {
	t.Helper()
	path = errortest.MustValue(fixture.Write(t.TempDir()))
	files := errortest.MustValue(wheeltest.Read(path)).Files
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		contents := []byte(files[name])
		stream := errortest.MustValue(deflate.CompressBest(contents))
		errortest.MustValue(errortest.MustValue(writer.CreateRaw(&zip.FileHeader{
			Name: name, Method: zip.Deflate, CRC32: crc32.ChecksumIEEE(contents), CompressedSize64: uint64(len(stream)), UncompressedSize64: uint64(len(contents)),
		})).Write(stream))
	}
	errortest.Must(t, errors.Join(writer.Close(), os.WriteFile(path, archive.Bytes(), 0o666)))
	return path, archive.Len()
}

func TestLayerSizeOverheadOfRepetitiveMembers(t *testing.T) {
	for _, size := range []int{20_000, 50_000, 130_000, 1_000_000} {
		for _, period := range []int{1, 7, 300} {
			fixture := newProject("a", map[string]string{})
			for i := range min(50, 10_000_000/size) {
				fixture.Files[fmt.Sprintf("a/%d", i)] = strings.Repeat(generateBytes(i, period), size/period)
			}
			path, wheelSize := writeSmallestWheel(t, fixture)
			w := errortest.MustValue(wheel.Open(t.Context(), path, wheel.Options{}))
			t.Cleanup(w.Close)
			var layer bytes.Buffer
			descriptor, err := errortest.MustValue(NewLayer([]*wheel.Wheel{w}, testPrefix, ShebangFromPath)).Write(t.Context(), &layer, nil)
			errortest.Must(t, err)
			if files, _, _ := readLayer(t, layer.Bytes(), descriptor, testPrefix); files["a/9"] != fixture.Files["a/9"] || layer.Len() > wheelSize*103/100 {
				t.Errorf("members of %d bytes with period %d: the layer has %d bytes and the wheel %d, or a/9 differs", size, period, layer.Len(), wheelSize)
			}
		}
	}
}

func TestLayerMergesIdenticalFiles(t *testing.T) {
	first := newProject("a", map[string]string{"ns/__init__.py": "# namespace\n", "ns/a.py": ""})
	second := newProject("b", map[string]string{"ns/__init__.py": "# namespace\n", "ns/b.py": ""})
	second.Stored, second.Modes = true, map[string]os.FileMode{"ns/__init__.py": 0o755}
	layer, descriptor, err := writeLayer(t, testPrefix, first, second)
	errortest.Must(t, err)
	files, executable, _ := readLayer(t, layer, descriptor, testPrefix)
	row := "ns/__init__.py," + wheeltest.RecordHash("# namespace\n")
	if !strings.Contains(files["a-1.0.dist-info/RECORD"], row) || !strings.Contains(files["b-1.0.dist-info/RECORD"], row) || !slices.Equal(executable, []string{"ns/__init__.py"}) {
		t.Errorf("expected an executable ns/__init__.py in both RECORD files, got %q and %q", files, executable)
	}
}

func TestLayerRejectsConflicts(t *testing.T) {
	first := newProject("a", map[string]string{"x.py": "1", "a-1.0.data/scripts/run": "#!python\n"})
	for expected, second := range map[string]wheeltest.Wheel{
		"both install x.py, with different contents": newProject("b", map[string]string{"x.py": "2"}),
		"both install bin/run":                       newProject("b", map[string]string{"b-1.0.dist-info/entry_points.txt": "[console_scripts]\nrun = b:main\n"}),
		"paths x.py and x.py/y":                      newProject("b", map[string]string{"x.py/y": ""}),
		"paths a-1.0.dist-info/RECORD and":           newProject("b", map[string]string{"b-1.0.data/data/a-1.0.dist-info/RECORD": ""}),
		"both wheels of the project a":               {Filename: "A-2.0-py3-none-any.whl"},
		"b/.wh.x as a deletion marker":               newProject("b", map[string]string{"b/.wh.x": ""}),
	} {
		if _, _, err := writeLayer(t, testPrefix, first, second); err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), second.Filename) {
			t.Errorf("got %v, expected %q and the wheel's name", err, expected)
		}
	}
}

// The members after the corrupt one are large, so that their scans are blocked when it fails.
func TestLayerValidatesMembers(t *testing.T) {
	for _, name := range []string{"a/1_small", "a/2_reused", "a-1.0.dist-info/INSTALLER"} {
		fixture := newProject("a", map[string]string{"a/1_small": "1", "a/2_reused": generateBytes(1, 2<<20), "a/3_large": generateBytes(2, 9<<20), "a-1.0.dist-info/INSTALLER": "1"})
		fixture.Stored = true
		fixture = errortest.MustValue(wheeltest.Read(errortest.MustValue(fixture.Write(t.TempDir()))))
		fixture.Stored, fixture.Files[name] = true, "X"+fixture.Files[name][1:]
		layer, err := NewLayer(openWheels(t, wheel.Options{Pin: new(digest.Of(fixture.Bytes()))}, fixture), testPrefix, ShebangFromPath)
		errortest.Must(t, err)
		if _, err = layer.Write(t.Context(), io.Discard, nil); err == nil || !strings.Contains(err.Error(), name) || strings.Count(err.Error(), fixture.Filename) != 1 {
			t.Errorf("got %v, expected a RECORD error for %s that names the wheel once", err, name)
		}
	}
}

func TestLayerStopsOnWriteErrorAndCancellation(t *testing.T) {
	layer, err := NewLayer(openWheels(t, wheel.Options{}, newMixedWheel()), testPrefix, ShebangFromPath)
	errortest.Must(t, err)
	reader, writer := io.Pipe()
	errortest.Must(t, reader.Close())
	if _, err := layer.Write(t.Context(), writer, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, expected the write error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := layer.Write(ctx, io.Discard, func(_, _ int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected the cancellation", err)
	}
}

func TestParsePrefix(t *testing.T) {
	for directory, expected := range map[string]string{
		"/opt/site": "opt/site/", "opt//site/": "opt/site/", "./app": "app/",
		"": "", "/": "", ".": "", "/opt/../x": "", "/opt/.wh.site": "", `C:\site`: "", "/a\nb": "", "/\xff": "",
	} {
		if prefix, err := ParsePrefix(directory); prefix != expected || (err != nil) != (expected == "") {
			t.Errorf("ParsePrefix(%q) = %q, %v; expected %q", directory, prefix, err, expected)
		}
	}
}
