package oddwheels

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"

	"rules_rewheel/tools/testutil/wheeltest"
	"rules_rewheel/tools/testutil/ziptest"
)

// generateRecord returns the RECORD that wheeltest generates for w.
func generateRecord(w wheeltest.Wheel) string {
	w.Stored = true
	return string(ziptest.Parse(w.Bytes()).Member(record).Data)
}

func recordCases() []Case {
	rows, coreHash := generateRecord(newDemoWheel(demoName, nil)), wheeltest.RecordHash(oldCore)
	coreRow := fmt.Sprintf("%s,%s,%d\n", core, coreHash, len(oldCore))
	editRecord := func(from, to string) Input {
		if !strings.Contains(rows, from) {
			panic("RECORD does not contain " + from)
		}
		return newDemoInput(files{record: strings.ReplaceAll(rows, from, to)})
	}
	sum256, sum512, weakSum := sha256.Sum256([]byte(oldCore)), sha512.Sum512([]byte(oldCore)), md5.Sum([]byte(oldCore))

	cases := []Case{{Name: baseline, Input: newBaselineInput(), Filename: demoName, Members: files{core: oldCore, record: rows}}}
	for name, in := range map[string]Input{
		"quoted":          editRecord(coreRow, `"`+strings.NewReplacer(",", `","`, "\n", "\"\n").Replace(coreRow)),
		"crlf":            editRecord("\n", "\r\n"),
		"blank_lines":     editRecord("\n", "\r\r\n"),
		"no_last_newline": newDemoInput(files{record: strings.TrimSpace(rows)}),
		"byte_order_mark": newDemoInput(files{record: "\ufeff" + rows}),
		"padded_base64":   editRecord(coreHash, "sha256="+base64.StdEncoding.EncodeToString(sum256[:])),
		"hex":             editRecord(coreHash, fmt.Sprintf("sha256=%x", sum256)),
		"sha512":          editRecord(coreHash, "sha512="+base64.RawURLEncoding.EncodeToString(sum512[:])),
		"backslashes":     editRecord("/", `\`),
		"repeated_row":    editRecord(coreRow, coreRow+coreRow),
		"no_self_row":     editRecord(record+",,\n", ""),
		"directory_row":   editRecord(coreRow, "demo/,,\n"+coreRow),
	} {
		cases = append(cases, Case{Name: "record_" + name, Input: in, SameOutputAs: baseline})
	}

	noRecord := newDemoWheel(demoName, nil)
	noRecord.Omit = []string{record}
	for _, fault := range []struct {
		name            string
		input           Input
		member, problem string
	}{
		{"wrong_hash", editRecord(coreHash, wheeltest.RecordHash("")), core, fmt.Sprintf("%x", sum256)},
		{"wrong_size", editRecord(coreRow, core+","+coreHash+",1\n"), core, "the size 1"},
		{"no_hash", editRecord(coreHash, ""), core, "no hash"},
		{"truncated_hash", editRecord(coreHash, coreHash[:20]), core, "neither base64 nor hex"},
		{"weak_hash", editRecord(coreHash, "md5="+base64.RawURLEncoding.EncodeToString(weakSum[:])), core, "SHA-256 or stronger"},
		{"missing_row", editRecord(coreRow, ""), core, "does not list it"},
		{"missing_member", editRecord(coreRow, coreRow+"demo/gone.py,"+coreHash+",1\n"), "demo/gone.py", "does not have it"},
		{"conflicting_rows", editRecord(coreRow, coreRow+core+","+coreHash+",1\n"), core, "twice"},
		{"no_record", newInput(noRecord), record, "no RECORD"},
		{"edited_in_place", newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Member(core).TrailingBytes = []byte("PK\x03\x04 was here") }), core, "13 bytes after it belong to no member"},
	} {
		cases = append(cases,
			Case{Name: fault.name, Input: fault.input, ExpectedError: []string{demoName, fault.member, fault.problem, "repair_record"}},
			Case{Name: fault.name + "_repaired", Input: fault.input, Recipe: Recipe{"repair_record": true}, SameOutputAs: baseline, Provenance: []string{"record_repairs", fault.problem}})
	}

	for _, kind := range []string{"jws", "p7s"} {
		signed := newDemoInput(files{record: rows, record + "." + kind: "signature"})
		cases = append(cases,
			Case{Name: kind, Input: signed, Recipe: Recipe{"repair_record": true}, ExpectedError: []string{"RECORD." + kind, "remove"}},
			Case{Name: kind + "_removed", Input: signed, Recipe: Recipe{"remove": []string{"*.dist-info/RECORD.*"}}, SameOutputAs: baseline})
	}
	return cases
}
