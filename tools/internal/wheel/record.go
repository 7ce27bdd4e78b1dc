package wheel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/python/record"
)

var errRecordIsGenerated = errors.New("RECORD is generated from the other members, so a recipe cannot name it")

// diagnostics records the validation errors suppressed by Options.RepairRecord and Options.Lenient.
type diagnostics struct {
	mu      sync.Mutex
	repairs map[manifest.Repair]bool
	errors  []error
}

func (w *Wheel) recordName() string { return w.distInfo + "/RECORD" }

func (w *Wheel) isRecordSignature(name string) bool {
	suffix, ok := strings.CutPrefix(name, w.distInfo)
	return ok && (suffix == "/RECORD.jws" || suffix == "/RECORD.p7s")
}

// readRecord attaches each RECORD row to its entry, and runs the checks that need no inflation.
func (w *Wheel) readRecord() error {
	name := w.recordName()
	member := w.members[name]
	if member == nil {
		return w.reportRecordError(name, "the wheel has no RECORD")
	}
	w.record = member.origin
	w.unlink(member)
	text, err := member.readWithLimit(w.recordLimit())
	if err != nil {
		return err
	}
	rows, err := record.Parse(text)
	if err != nil {
		return w.reportRecordError(name, "RECORD cannot be read: "+err.Error())
	}

	for i := range rows {
		row := &rows[i]
		if row.Path == name || strings.HasSuffix(row.Path, "/") || w.isRecordSignature(row.Path) {
			continue
		}
		problem := "RECORD lists it, but the wheel does not have it"
		if member := w.members[row.Path]; member != nil {
			problem = member.origin.attachRow(row)
		}
		if problem != "" {
			if err := w.reportRecordError(row.Path, problem); err != nil {
				return err
			}
		}
	}
	for _, e := range w.upstream.entries {
		if !e.isListed && e != w.record && !e.IsDir() && !w.isRecordSignature(e.Name) {
			if err := w.reportRecordError(e.Name, "RECORD does not list it"); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordLimit bounds the memory that a highly compressible RECORD in a small wheel can allocate.
func (w *Wheel) recordLimit() int64 {
	const longestHashAndSize = 160
	limit := int64(limits.RecordOverhead)
	for _, e := range w.upstream.entries {
		limit += 2 * int64(len(e.Name)+longestHashAndSize)
	}
	return min(limit, limits.Record)
}

// attachRow stores a valid row, or returns the reason why it is invalid.
func (e *entry) attachRow(row *record.Row) (problem string) {
	isDuplicate := e.isListed
	e.isListed = true
	switch {
	case isDuplicate:
		return "RECORD lists it twice, with different values"
	case row.Algorithm == "":
		return "RECORD gives no hash for it"
	case row.Size >= 0 && row.Size != e.Size:
		return fmt.Sprintf("RECORD gives the size %d, but it has %d bytes", row.Size, e.Size)
	case row.Digest == nil:
		if _, ok := record.NewHash(row.Algorithm); !ok {
			return fmt.Sprintf("RECORD uses %.20q, where SHA-256 or stronger is required", row.Algorithm)
		}
		return fmt.Sprintf("RECORD's %s of it is neither base64 nor hex of the right length", row.Algorithm)
	}
	e.row = &recordDigest{unique.Make(row.Algorithm), row.Digest}
	return ""
}

// reportRecordError returns an error, or records a repair if Options.RepairRecord or Options.Lenient is set.
func (w *Wheel) reportRecordError(member, problem string) error {
	repair := manifest.Repair{Member: member, Problem: problem}
	if !w.options.RepairRecord && !w.options.Lenient {
		return newRepairError(repair)
	}
	w.diagnostics.mu.Lock()
	defer w.diagnostics.mu.Unlock()
	w.diagnostics.repairs[repair] = true
	return nil
}

func newRepairError(repair manifest.Repair) error {
	return fmt.Errorf("member %.4096s: %s; if you trust the wheel's contents, set `repair_record`", repair.Member, repair.Problem)
}

// reportError returns err, or records it if Options.Lenient is set.
func (w *Wheel) reportError(err error) error {
	if err == nil || !w.options.Lenient {
		return err
	}
	w.diagnostics.errors = append(w.diagnostics.errors, err)
	return nil
}

// ListRepairs returns the RECORD errors found so far, sorted. A hash mismatch is included once its member has been read.
func (w *Wheel) ListRepairs() []manifest.Repair {
	w.diagnostics.mu.Lock()
	defer w.diagnostics.mu.Unlock()
	return slices.SortedFunc(maps.Keys(w.diagnostics.repairs), func(a, b manifest.Repair) int {
		return cmp.Or(strings.Compare(a.Member, b.Member), strings.Compare(a.Problem, b.Problem))
	})
}

// Problems returns the errors that Options.Lenient has suppressed so far, and those that would make
// Write fail. A hash mismatch is included once its member has been read.
func (w *Wheel) Problems() []error {
	errs := slices.Concat(w.diagnostics.errors, w.findLayoutErrors(), w.findSignatureErrors())
	for _, repair := range w.ListRepairs() {
		errs = append(errs, newRepairError(repair))
	}
	return errs
}

func (w *Wheel) findSignatureErrors() (errs []error) {
	for _, name := range []string{w.recordName() + ".jws", w.recordName() + ".p7s"} {
		if w.Has(name) {
			errs = append(errs, fmt.Errorf("member %s signs a RECORD that a rewrite replaces; add '*.dist-info/RECORD.*' to `remove`", cmp.Or(w.members[name].UpstreamName(), name)))
		}
	}
	return errs
}
