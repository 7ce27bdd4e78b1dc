package inspect

import (
	"cmp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/wheel"
)

const maxDirectoryDepth = 8

// DirectorySize holds the totals of a directory's members.
type DirectorySize struct {
	// Name ends in a slash, and is empty for the wheel's root.
	Name string `json:"name"`
	// Recursive is false if the subdirectories have entries of their own, and are not counted here.
	Recursive      bool  `json:"recursive"`
	Members        int   `json:"members"`
	Size           int64 `json:"size"`
	CompressedSize int64 `json:"compressed_size"`
}

// groupByDirectory splits the root, and each directory with over half of totalSize, into its subdirectories.
func groupByDirectory(members []*wheel.Member, totalSize int64) []DirectorySize {
	directories := []DirectorySize{}
	var visit func(name string, members []*wheel.Member, depth int)
	visit = func(name string, members []*wheel.Member, depth int) {
		directory := sumDirectory(name, members)
		if depth > 0 && (directory.Size <= totalSize/2 || depth == maxDirectoryDepth) {
			directories = append(directories, directory)
			return
		}
		byChild := map[string][]*wheel.Member{}
		for _, member := range members {
			// A member directly in this directory has no further slash, and so gets the key name.
			child := member.Name()[:len(name)+strings.IndexByte(member.Name()[len(name):], '/')+1]
			byChild[child] = append(byChild[child], member)
		}
		for child, childMembers := range byChild {
			if child != name {
				visit(child, childMembers, depth+1)
				continue
			}
			directory = sumDirectory(name, childMembers)
			directory.Recursive = len(byChild) == 1
			directories = append(directories, directory)
		}
	}
	visit("", members, 0)
	slices.SortFunc(directories, func(a, b DirectorySize) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name)) })
	return directories
}

func sumDirectory(name string, members []*wheel.Member) DirectorySize {
	directory := DirectorySize{Name: name, Recursive: true, Members: len(members)}
	for _, member := range members {
		directory.Size += member.Size()
		directory.CompressedSize += member.CompressedSize()
	}
	return directory
}
