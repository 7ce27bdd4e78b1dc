package limits

// Limits on the parsed structures of an ELF file. The file itself is limited only by Member.
const (
	ELFSegments = 1024     // Program headers of an ELF file
	ELFHeaders  = 16 << 20 // Its section header table, or its symbols' versions
	ELFDynamic  = 1 << 20  // Its dynamic section, or all the names and paths in that
	ELFMoved    = 64 << 20 // What an edit appends to it: moved tables and padding
	ELFValues   = 64 << 20 // The names and paths of all ELF files of a wheel, before and after
)
