package record_test

import (
	"bytes"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/record"
)

const (
	hash            = "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU"
	canonicalRecord = `"a/E=8,N=1.json",` + hash + ",0\nd/RECORD,,\n"
)

var recordVariants = map[string]string{
	"canonical":        canonicalRecord,
	"CRLF":             strings.ReplaceAll(canonicalRecord, "\n", "\r\n"),
	"CRCRLF":           strings.ReplaceAll(canonicalRecord, "\n", "\r\r\n"),
	"byte order mark":  "\ufeff" + canonicalRecord,
	"no final newline": strings.TrimSpace(canonicalRecord),
	"blank lines":      "\n" + canonicalRecord + " \n",
	"repeated":         canonicalRecord + canonicalRecord,
	"all quoted":       `"d/RECORD","",""` + "\n" + `"a/E=8,N=1.json","` + hash + `","0"`,
	"unquoted commas":  strings.ReplaceAll(canonicalRecord, `"`, ""),
	"backslashes":      strings.ReplaceAll(canonicalRecord, "/", `\`),
	"leading dot":      strings.Replace(canonicalRecord, "d/", "./d/", 1),
	"short row":        strings.Replace(canonicalRecord, ",,", "", 1),
	"standard base64":  strings.Replace(canonicalRecord, hash, "SHA256=47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=", 1),
	"hex":              strings.Replace(canonicalRecord, hash, "sha256=e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", 1),
}

func parse(t testing.TB, text string) []record.Row {
	t.Helper()
	rows, err := record.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestVariantsFormatCanonically(t *testing.T) {
	for name, text := range recordVariants {
		if got := string(record.Format(parse(t, text))); got != canonicalRecord {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestQuotingMatchesPython(t *testing.T) {
	rows := []record.Row{{Path: "é", Size: -1}, {Path: `a"b`, Size: 1}, {Path: " a", Size: -1}}
	if got, expected := string(record.Format(rows)), " a,,\n\"a\"\"b\",,1\né,,\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestParseKeepsRowsWithUnusableHashes(t *testing.T) {
	expected := []record.Row{{Path: "a", Algorithm: "md5", Size: 1}, {Path: "a", Algorithm: "sha256", Size: 1}}
	if got := parse(t, "a,md5=1B2M2Y8AsgTpgAmY7PhCfg,1\na,sha256=0,1\n"); !reflect.DeepEqual(got, expected) {
		t.Errorf("got %v", got)
	}
}

func TestNewHashRejectsWeakAlgorithms(t *testing.T) {
	sum := sha512.Sum512(nil)
	row := parse(t, "a,sha512="+base64.RawURLEncoding.EncodeToString(sum[:])+",0")[0]
	if h, ok := record.NewHash(row.Algorithm); !ok || !bytes.Equal(h.Sum(nil), row.Digest) {
		t.Errorf("got %v", row)
	}
	for _, weak := range []string{"", "md5", "sha1", "sha224"} {
		if _, ok := record.NewHash(weak); ok {
			t.Errorf("%q is accepted", weak)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"a,,1\nb,,big\n":                 `line 2: expected the size of "b" in bytes, found "big"`,
		"a,,-1\n":                        "expected the size",
		",,1\n":                          "no path",
		strings.Repeat(",", 9_000_000):   "limit",
		strings.Repeat("a\n", 2_000_001): "limit",
	} {
		if _, err := record.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, text := range recordVariants {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := record.Parse([]byte(text))
		if err != nil {
			return
		}
		// Format only receives valid rows: normalized, distinct paths and usable hashes.
		rows = slices.DeleteFunc(rows, func(row record.Row) bool {
			return row.Algorithm != "" && row.Digest == nil || strings.HasPrefix(row.Path, "./") || strings.HasPrefix(row.Path, "\ufeff")
		})
		slices.SortFunc(rows, func(a, b record.Row) int { return strings.Compare(a.Path, b.Path) })
		rows = slices.CompactFunc(rows, func(a, b record.Row) bool { return a.Path == b.Path })
		if reparsed := parse(t, string(record.Format(rows))); !reflect.DeepEqual(reparsed, rows) {
			t.Fatalf("%v round-trips as %v", rows, reparsed)
		}
	})
}

func BenchmarkMillionRows(b *testing.B) {
	var text strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "package/directory%03d/module%07d.py,%s,%d\n", i/1000, i, hash, i)
	}
	data, rows := []byte(text.String()), parse(b, text.String())
	b.Run("Parse", func(b *testing.B) {
		for b.Loop() {
			if _, err := record.Parse(data); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Format", func(b *testing.B) {
		for b.Loop() {
			record.Format(rows)
		}
	})
}
