package wheel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"rules_rewheel/tools/internal/archive/deflate"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// ScanResult records a full read of a wheel, so that many rewrites can share it. RECORD mismatches
// are reported only when Open applies it. Its encoding is private to one build of the binary.
type ScanResult struct {
	Archive manifest.Archive
	// ReadError is the message of the error that ended the scan, if any.
	ReadError string
	// Members is in central directory order.
	Members []memberScan
}

// Scan reads a whole wheel. It fails only on I/O errors, concurrent modification and cancellation.
func Scan(ctx context.Context, path string) (*ScanResult, error) {
	w, err := openUnread(ctx, path, Options{Lenient: true, Identify: true})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if err = w.readStructure(); err == nil {
		err = w.validateMembers()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if errors.As(err, new(*fs.PathError)) {
		return nil, err
	}

	result := &ScanResult{}
	if err != nil {
		result.ReadError = err.Error()
	} else {
		result.Members = w.listMemberScans()
	}
	if result.Archive, err = w.Upstream(); err != nil {
		return nil, w.upstream.wrapError(err)
	}
	return result, w.ValidateArchive()
}

// listMemberScans requires that every entry has been scanned.
func (w *Wheel) listMemberScans() []memberScan {
	scans := make([]memberScan, len(w.upstream.entries))
	for i, e := range w.upstream.entries {
		scans[i] = *e.scanResult.Load()
	}
	return scans
}

// encodedScan is a ScanResult in a form that package gob handles quickly: it would encode arrays one element at a time,
// and copy the checkpoints' megabytes of windows several times. The windows follow it in the encoding.
type encodedScan struct {
	Archive   manifest.Archive
	ReadError string
	// Members has each member's SHA256 and Head.
	Members       []byte
	MatchesRecord []bool
	Indexes       []encodedIndex
}

type encodedIndex struct {
	MemberIndex int
	Index       deflate.Index
	// WindowSizes has an element for each checkpoint.
	WindowSizes []int
}

const encodedMemberSize = sha256.Size + HeadSize

var errScanCorrupt = errors.New("decoding the scan result: its lengths are inconsistent")

// Bytes encodes the result for ParseScanResult.
func (r *ScanResult) Bytes() ([]byte, error) {
	parts, err := r.encode()
	return slices.Concat(parts...), err
}

func (r *ScanResult) encode() (parts [][]byte, err error) {
	scan := encodedScan{Archive: r.Archive, ReadError: r.ReadError, Members: make([]byte, 0, len(r.Members)*encodedMemberSize)}
	var windows [][]byte
	for i := range r.Members {
		member := &r.Members[i]
		scan.Members = append(append(scan.Members, member.SHA256[:]...), member.Head[:]...)
		scan.MatchesRecord = append(scan.MatchesRecord, member.MatchesRecord)
		if member.Index == nil {
			continue
		}
		encoded := encodedIndex{MemberIndex: i, Index: deflate.Index{Blocks: member.Index.Blocks, End: member.Index.End}}
		for _, checkpoint := range member.Index.Checkpoints {
			encoded.Index.Checkpoints = append(encoded.Index.Checkpoints, deflate.Checkpoint{Block: checkpoint.Block})
			windows, encoded.WindowSizes = append(windows, checkpoint.Window), append(encoded.WindowSizes, len(checkpoint.Window))
		}
		scan.Indexes = append(scan.Indexes, encoded)
	}
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(scan)
	return slices.Insert(windows, 0, encoded.Bytes()), err
}

// ParseScanResult decodes the output of ScanResult.Bytes. The result retains encoded.
func ParseScanResult(encoded []byte) (*ScanResult, error) {
	var scan encodedScan
	windows := bytes.NewBuffer(encoded)
	if err := gob.NewDecoder(windows).Decode(&scan); err != nil {
		return nil, fmt.Errorf("decoding the scan result: %w", err)
	}
	if len(scan.Members) != len(scan.MatchesRecord)*encodedMemberSize {
		return nil, errScanCorrupt
	}
	result := &ScanResult{scan.Archive, scan.ReadError, make([]memberScan, len(scan.MatchesRecord))}
	for i, matchesRecord := range scan.MatchesRecord {
		fields := scan.Members[i*encodedMemberSize:]
		result.Members[i] = memberScan{SHA256: digest.SHA256(fields), Head: [HeadSize]byte(fields[sha256.Size:]), MatchesRecord: matchesRecord}
	}
	for _, decoded := range scan.Indexes {
		if uint(decoded.MemberIndex) >= uint(len(result.Members)) || len(decoded.WindowSizes) != len(decoded.Index.Checkpoints) {
			return nil, errScanCorrupt
		}
		for i, size := range decoded.WindowSizes {
			if uint(size) > uint(windows.Len()) {
				return nil, errScanCorrupt
			}
			decoded.Index.Checkpoints[i].Window = windows.Next(size)
		}
		result.Members[decoded.MemberIndex].Index = &decoded.Index
	}
	return result, nil
}

func (w *Wheel) applyScanResult() error {
	result := w.options.Scan
	switch {
	case result == nil:
		return nil
	case result.ReadError != "":
		return errors.New(result.ReadError)
	case !w.matchesScan(result):
		return errScanMismatch
	}
	return w.storeMemberScans(result)
}

func (w *Wheel) matchesScan(result *ScanResult) bool {
	return result.Archive.Size == w.upstream.size() && len(result.Members) == len(w.upstream.entries)
}

func (w *Wheel) storeMemberScans(result *ScanResult) error {
	for i, e := range w.upstream.entries {
		if err := e.storeScanResult(&result.Members[i]); err != nil {
			return err
		}
	}
	return nil
}
