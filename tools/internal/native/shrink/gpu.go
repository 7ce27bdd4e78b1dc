package shrink

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/fatbin"
)

const (
	fatbinSection  = ".nv_fatbin"
	wrapperSection = ".nvFatBinSegment"
	unknownLayout  = "section " + fatbinSection + " has an unknown layout: "
	// minReportedZeroCount exceeds the padding for the largest common segment alignment, 2 MiB.
	minReportedZeroCount = 4 << 20
)

// otherGPUSections hold relocatable device code and cuBLASLt's kernels. How they are referenced is not known.
var otherGPUSections = []string{"__nv_relfatbin", ".cask_resource"}

// gpuCode is the parsed fatbinSection of a file.
type gpuCode struct {
	section     elffile.Section
	containers  []fatbin.Container
	skipReasons []string
}

func readGPUCode(file *elffile.File) (gpuCode, error) {
	var code gpuCode
	for _, name := range otherGPUSections {
		if sections, err := file.FindLoadedSections(name); err != nil {
			return code, err
		} else if len(sections) > 0 {
			code.skipReasons = append(code.skipReasons, fmt.Sprintf("section %s (%d bytes) has an unknown layout", name, sections[0].Size))
		}
	}
	sections, err := file.FindLoadedSections(fatbinSection)
	if err != nil || len(sections) == 0 {
		return code, err
	}
	if len(sections) > 1 {
		code.skipReasons = append(code.skipReasons, fmt.Sprintf(unknownLayout+"%d sections have that name", len(sections)))
		return code, nil
	}
	code.section = sections[0]
	code.containers, err = fatbin.Parse(io.NewSectionReader(file, code.section.Offset, code.section.Size))
	if layoutErr, ok := errors.AsType[*fatbin.LayoutError](err); ok {
		code.skipReasons, err = append(code.skipReasons, unknownLayout+layoutErr.Error()), nil
	}
	if unknown := slices.DeleteFunc(slices.Clone(code.containers), func(c fatbin.Container) bool { return c.UnknownLayout == "" }); len(unknown) > 0 {
		code.skipReasons = append(code.skipReasons, fmt.Sprintf("%d of %d containers in section %s have an unknown layout: %s",
			len(unknown), len(code.containers), fatbinSection, unknown[0].UnknownLayout))
	}
	return code, err
}

func (p *Plan) pruneGPUCode(gpus []int) error {
	code, err := readGPUCode(p.file)
	if p.SkipReasons = code.skipReasons; err != nil || len(code.containers) == 0 {
		return err
	}
	pointers, err := p.file.FindPointers(code.section)
	if err != nil {
		return err
	}
	for _, pointer := range pointers {
		offset := pointer.Target - code.section.Address
		if _, isStart := slices.BinarySearchFunc(code.containers, offset, func(c fatbin.Container, offset int64) int { return cmp.Compare(c.Offset, offset) }); !isStart {
			p.SkipReasons = append(p.SkipReasons, fmt.Sprintf(unknownLayout+"a relocation points to offset %d, where no container starts", offset))
			return nil
		}
	}
	for _, container := range code.containers {
		p.recordContainer(container, gpus)
	}
	isMovable, err := findMovableContainers(p.file, code, pointers)
	if err != nil {
		return err
	}
	repacking, isChanged := fatbin.Prune(code.containers, gpus, code.section.Align, func(c fatbin.Container) bool { return isMovable[c.Offset] })
	if !isChanged {
		return nil
	}
	overlay, err := p.file.RepackSection(code.section, repacking, pointers)
	if err != nil {
		return err
	}
	smallestSize := p.NewSize
	for _, size := range p.RemovedGPUCode {
		smallestSize -= size
	}
	if err := p.addOverlay(overlay); err != nil {
		return err
	}
	if zeroCount := p.NewSize - smallestSize; zeroCount >= minReportedZeroCount {
		p.SkipReasons = append(p.SkipReasons, fmt.Sprintf("%s of removed GPU code stay in the installed file as zeros, since its layout does not allow deleting them", limits.FormatSize(zeroCount)))
	}
	return nil
}

func (p *Plan) recordContainer(container fatbin.Container, gpus []int) {
	for _, gpu := range gpus {
		p.SupportedGPUs[gpu] = p.SupportedGPUs[gpu] || container.HasCodeFor(gpu)
	}
	removed := container.ListRemovableEntries(gpus)
	for _, entry := range container.Entries {
		sizes := p.KeptGPUCode
		if len(removed) > 0 && removed[0] == entry {
			sizes, removed = p.RemovedGPUCode, removed[1:]
		}
		sizes[entry.String()] += entry.Size
	}
}

// findMovableContainers returns, by offset, the containers that only the wrappers for __cudaRegisterFatBinary point to.
// Any other container may be addressed by an instruction, which cannot be updated.
func findMovableContainers(file *elffile.File, code gpuCode, pointers []elffile.Pointer) (map[int64]bool, error) {
	wrapperSections, err := file.FindLoadedSections(wrapperSection)
	if err != nil || len(wrapperSections) == 0 {
		return nil, err
	}
	// Reading in address order inflates a compressed file once.
	pointers = slices.SortedFunc(slices.Values(pointers), func(a, b elffile.Pointer) int { return cmp.Compare(a.Address, b.Address) })
	isMovable := map[int64]bool{}
	for _, pointer := range pointers {
		offset := pointer.Target - code.section.Address
		isWrapper, err := isWrapperPointer(file, wrapperSections[0], pointer)
		if err != nil {
			return nil, err
		}
		movable, seen := isMovable[offset]
		isMovable[offset] = isWrapper && (movable || !seen)
	}
	return isMovable, nil
}

func isWrapperPointer(file *elffile.File, wrappers elffile.Section, pointer elffile.Pointer) (bool, error) {
	const wrapperMagic, pointerOffset = 0x466243B1, 8
	offset := pointer.Address - pointerOffset - wrappers.Address
	if offset < 0 || offset+pointerOffset >= wrappers.Size {
		return false, nil
	}
	var magic uint32
	err := binary.Read(io.NewSectionReader(file, wrappers.Offset+offset, pointerOffset), binary.LittleEndian, &magic)
	return magic == wrapperMagic, err
}
