// Command release builds all assets of a rules_rewheel release. Run it in a checkout.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/atomicfile"
)

// developmentVersion is the version that an unstamped binary reports.
const developmentVersion = "0.0.0+dev"

func main() {
	var (
		destination outputDirectory
		options     releaseOptions
	)
	command := &cobra.Command{
		Use:   "release --version X.Y.Z --base-url URL",
		Short: "Build the binaries, their wheels, the source archive and SHA256SUMS",
		Long: `Build the binaries, their wheels, the source archive and SHA256SUMS.
The same commit, options and Go release always give the same bytes.`,
		Example:      `  go run ./tools/release --version 1.0.0 --base-url "file://$PWD/dist"`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(*cobra.Command, []string) error {
			assets, override, err := options.build()
			if err != nil {
				return err
			}
			if err := destination.publish(assets...); err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "\nAfter uploading these files to the base URL, add to MODULE.bazel:\n\n%s", override)
			return nil
		},
	}
	command.Flags().StringVar(&options.version, "version", "", "the release's version, `X.Y.Z` or X.Y.Z-rcN")
	command.Flags().StringVar(&options.baseURL, "base-url", "", "`URL` of the directory from which Bazel will download the binaries")
	command.Flags().StringArrayVar(&options.platforms, "platform", nil, "build only for `OS/ARCH`; repeatable (default: all six)")
	command.Flags().BoolVar(&options.allowDirty, "allow-dirty", false, "release changes that are not committed")
	command.PersistentFlags().StringVarP(&destination.path, "output-dir", "o", "dist", "`DIR` to write to")
	command.PersistentFlags().BoolVar(&destination.force, "force", false, "replace outputs that exist")
	command.AddCommand(newWheelCommand(&destination))
	command.CompletionOptions.DisableDefaultCmd = true
	if command.Execute() != nil {
		os.Exit(1)
	}
}

func newWheelCommand(destination *outputDirectory) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "wheel [--binary FILE]",
		Short: "Build only the command's wheel for this machine, as version " + developmentVersion,
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			wheel, err := buildDevelopmentWheel(runtime.GOOS+"/"+runtime.GOARCH, path)
			if err != nil {
				return err
			}
			return destination.publish(wheel)
		},
	}
	command.Flags().StringVar(&path, "binary", "", "pack this rewheel `FILE` instead of building one")
	return command
}

// asset is one file of a release.
type asset struct {
	name       string
	data       []byte
	executable bool
}

type outputDirectory struct {
	path  string
	force bool
}

// publish writes all assets or none, and prints their paths.
func (d outputDirectory) publish(assets ...asset) error {
	batch := atomicfile.Begin(context.Background(), d.path, atomicfile.Options{Force: d.force})
	defer batch.Discard()
	for _, a := range assets {
		if err := batch.Add(a.name, a.data); err != nil {
			return err
		}
	}
	paths, err := batch.Commit()
	if err != nil {
		return err
	}
	for i, path := range paths {
		if assets[i].executable {
			if err := os.Chmod(path, 0o755); err != nil {
				return err
			}
		}
		fmt.Println(path)
	}
	return nil
}
