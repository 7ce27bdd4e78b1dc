package check

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	encoding "encoding/binary"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/wheel"
)

// Executable formats.
const (
	formatELF   = "ELF"
	formatMachO = "Mach-O"
	formatPE    = "PE"
)

// binary is an executable or shared library. Relocatable objects, GPU code and .NET assemblies are not binaries.
type binary struct {
	member *wheel.Member
	format string
	// architectures have the names that the format's platform tags use. A fat Mach-O file has several.
	architectures []string
	// isWindowsProgram is set for a PE file that is not a DLL, and so runs in a process of its own.
	isWindowsProgram bool
	// libc caches readLibc.
	libc *libcRequirement
}

var elfArchitectures = map[elffile.Target]string{
	{Machine: elf.EM_X86_64, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB}:    "x86_64",
	{Machine: elf.EM_386, Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB}:       "i686",
	{Machine: elf.EM_AARCH64, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB}:   "aarch64",
	{Machine: elf.EM_ARM, Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB}:       "armv7l",
	{Machine: elf.EM_PPC64, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB}:     "ppc64le",
	{Machine: elf.EM_PPC64, Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB}:     "ppc64",
	{Machine: elf.EM_PPC, Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB}:       "ppc",
	{Machine: elf.EM_S390, Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB}:      "s390x",
	{Machine: elf.EM_RISCV, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB}:     "riscv64",
	{Machine: elf.EM_LOONGARCH, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB}: "loongarch64",
}

var machOArchitectures = map[macho.Cpu]string{
	macho.CpuAmd64: "x86_64", macho.CpuArm64: "arm64", macho.Cpu386: "i386", macho.CpuPpc: "ppc", macho.CpuPpc64: "ppc64",
}

var peArchitectures = map[uint16]string{
	pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64", pe.IMAGE_FILE_MACHINE_I386: "x86",
}

// headerSize covers a PE file's DOS stub and headers, and a fat Mach-O file's table. debug/pe and debug/macho would
// also read the symbol tables, and so inflate the whole member.
const headerSize = 4096

// listBinaries returns all of the wheel's binaries, or only those that the recipe supplies.
func (s *subject) listBinaries(includeUpstream bool) ([]*binary, error) {
	var binaries []*binary
	for _, member := range s.wheel.Members() {
		if !includeUpstream && !s.isSupplied(member) {
			continue
		}
		file, isCached := s.binaries[member]
		if !isCached {
			var err error
			if file, err = readBinary(member); err != nil {
				return nil, err
			}
			s.binaries[member] = file
		}
		if file != nil {
			binaries = append(binaries, file)
		}
	}
	return binaries, nil
}

// readBinary returns nil if member is not a binary.
func readBinary(member *wheel.Member) (*binary, error) {
	// An ELF edit keeps the header's first bytes, and validation has cached upstream's.
	source := member
	if member.Edited() && !member.Replaced() {
		source = member.Upstream()
	}
	head, err := source.Head(wheel.HeadSize)
	if err != nil || len(head) < wheel.HeadSize {
		return nil, err
	}
	file := &binary{member: member}
	switch identity, isELF := elffile.Identify(head); {
	case isELF:
		if identity.Loadable() {
			file.addArchitecture(formatELF, elfArchitectures[identity.Target])
		}
	case string(head[:2]) == "MZ":
		head, err = source.Head(headerSize)
		file.parsePE(head)
	case encoding.BigEndian.Uint32(head)&^1 == macho.MagicFat:
		head, err = source.Head(headerSize)
		file.parseFatMachO(head)
	default:
		file.parseMachO(head)
	}
	if err != nil || file.format == "" {
		return nil, err
	}
	return file, nil
}

func (b *binary) addArchitecture(format, architecture string) {
	if architecture != "" {
		b.format, b.architectures = format, append(b.architectures, architecture)
	}
}

func (b *binary) parseMachO(head []byte) {
	for _, order := range []encoding.ByteOrder{encoding.LittleEndian, encoding.BigEndian} {
		if order.Uint32(head)&^1 == macho.Magic32 && macho.Type(order.Uint32(head[12:])) != macho.TypeObj {
			b.addArchitecture(formatMachO, machOArchitectures[macho.Cpu(order.Uint32(head[4:]))])
		}
	}
}

func (b *binary) parseFatMachO(head []byte) {
	// A Java class file has the same magic number, and then a version of at least 45 in place of the count.
	const minJavaVersion = 45
	if len(head) < 8 || encoding.BigEndian.Uint32(head[4:]) >= minJavaVersion {
		return
	}
	entrySize := 20
	if encoding.BigEndian.Uint32(head) != macho.MagicFat {
		entrySize = 32
	}
	for i := range int(encoding.BigEndian.Uint32(head[4:])) {
		if offset := 8 + i*entrySize; offset+4 <= len(head) {
			b.addArchitecture(formatMachO, machOArchitectures[macho.Cpu(encoding.BigEndian.Uint32(head[offset:]))])
		}
	}
}

func (b *binary) parsePE(head []byte) {
	const signaturePointer, signature = 0x3c, "PE\x00\x00"
	if len(head) < signaturePointer+4 {
		return
	}
	rest := head[min(encoding.LittleEndian.Uint32(head[signaturePointer:]), uint32(len(head))):]
	if len(rest) < len(signature) || string(rest[:len(signature)]) != signature {
		return
	}
	rest = rest[len(signature):]
	var header pe.FileHeader
	size, err := encoding.Decode(rest, encoding.LittleEndian, &header)
	if err != nil {
		return
	}
	// An architecture-neutral .NET assembly is marked as x86.
	var optional pe.OptionalHeader32
	if _, err := encoding.Decode(rest[size:], encoding.LittleEndian, &optional); err == nil &&
		header.Machine == pe.IMAGE_FILE_MACHINE_I386 && optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].Size > 0 {
		return
	}
	b.isWindowsProgram = header.Characteristics&pe.IMAGE_FILE_DLL == 0
	b.addArchitecture(formatPE, peArchitectures[header.Machine])
}
