package manifest

// ELFReport records the results of the ELF edits.
type ELFReport struct {
	Edited []ELFChange `json:"edited,omitempty"`
	// Skipped lists the ELF files that match a glob but are not dynamically loaded, such as static executables.
	Skipped []ELFSkip `json:"skipped,omitempty"`
	// Unresolved lists the dependencies that an edit broke and, with linked wheels or bundled libraries, those that no wheel provides.
	Unresolved []ELFDependency `json:"unresolved,omitempty"`
	// Bundled lists the libraries that were copied into the wheel.
	Bundled []ELFBundled `json:"bundled,omitempty"`
	ShrinkReport
}

// ELFChange contains one member's values before and after the edit.
type ELFChange struct {
	Member string    `json:"member"`
	Old    ELFValues `json:"old"`
	New    ELFValues `json:"new"`
	// OldInterpreter and NewInterpreter are set only if they differ.
	OldInterpreter   string `json:"old_interpreter,omitempty"`
	NewInterpreter   string `json:"new_interpreter,omitempty"`
	ExecstackCleared bool   `json:"execstack_cleared,omitempty"`
}

// InputBundledLibrary is the kind of input for a library that was copied into the wheel. The hash is the original's.
const InputBundledLibrary = "bundled_library"

// ELFBundled is a bundled library: the name of its input, and the member that it became.
type ELFBundled struct {
	Name   string `json:"name"`
	Member string `json:"member"`
}

// ELFValues are the dynamic entries that a recipe can edit.
type ELFValues struct {
	Soname  string   `json:"soname,omitempty"`
	Runpath string   `json:"runpath,omitempty"`
	Rpath   string   `json:"rpath,omitempty"`
	Needed  []string `json:"needed,omitempty"`
}

// ELFSkip is a member that was not edited, with the reason.
type ELFSkip struct {
	Member string `json:"member"`
	Reason string `json:"reason"`
}

// ELFDependency is a DT_NEEDED entry of a member.
type ELFDependency struct {
	Member  string `json:"member"`
	Library string `json:"library"`
}
