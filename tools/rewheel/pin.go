package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/index/pin"
	"rules_rewheel/tools/internal/python/pep508"
)

type pinFlags struct {
	indexURL, lock, name, format string
	filter                       pin.Filter
	update                       bool
}

func newPinCommand() *cobra.Command {
	var flags pinFlags
	command := &cobra.Command{
		Use:   "pin NAME[==VERSION] [--update [FILE]]",
		Short: "Print the URLs and hashes of a release's wheels",
		Long: `Look a release up in a package index or a lock file, and print its pins.wheel block for MODULE.bazel.
Without an exact version, an index's newest matching release is taken.
The index is the one that uv's or pip's settings name, or PyPI if they name none.`,
		Example: `  rewheel pin vllm==0.24.0 >> MODULE.bazel
  rewheel pin vllm==0.25.0 --update
  rewheel pin numpy==2.4.2 --python 3.12 --platform-tag 'manylinux*'
  rewheel pin torch --lock uv.lock --format toml`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 && (len(args) != 2 || !flags.update) {
				return fmt.Errorf("expected %s, but got %d arguments", command.UseLine(), len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			// An unset shell variable must not send the name of a private project to the public index.
			for _, name := range []string{"lock", "index-url"} {
				if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
					return usageErrorf("--%s: the value is empty", name)
				}
			}
			if flags.update && flags.format != "starlark" {
				return usageErrorf("--update writes Starlark, but --format is %q", flags.format)
			}
			return flags.run(command.Context(), args[0], append(args, "MODULE.bazel")[1])
		},
	}
	flagSet := command.Flags()
	flagSet.StringVar(&flags.indexURL, "index-url", "", "the package index's `URL` (default: from uv's or pip's settings, or PyPI)")
	flagSet.StringVar(&flags.lock, "lock", "", "take the files from a uv.lock, pylock.toml or hashed requirements `FILE`")
	flagSet.BoolVar(&flags.update, "update", false, "replace the urls of the existing block in FILE (default: MODULE.bazel)")
	flagSet.Var(&flags.filter.Interpreter, "python", "keep the wheels that run on this CPython, such as 3.12 or 3.13t")
	flagSet.StringArrayVar(&flags.filter.Python, "python-tag", nil, "keep the wheels with a Python tag that matches `GLOB` (repeatable)")
	flagSet.StringArrayVar(&flags.filter.ABI, "abi-tag", nil, "keep the wheels with an ABI tag that matches `GLOB` (repeatable)")
	flagSet.StringArrayVar(&flags.filter.Platform, "platform-tag", nil, "keep the wheels with a platform tag that matches `GLOB` (repeatable)")
	flagSet.StringVar(&flags.name, "name", "", "the Bazel repository's `NAME` (default: the project's)")
	flagSet.StringVar(&flags.format, "format", "starlark", "`FORMAT`: starlark, toml (a recipe's upstream_hashes) or url (for apply)")
	return command
}

func (f *pinFlags) run(ctx context.Context, spec, modulePath string) error {
	requirement, err := pep508.Parse(spec)
	if err != nil || requirement.URL != "" {
		return usageErrorf("expected a project name with an optional version specifier, such as demo==1.0; to get a URL's hash, run apply on it")
	}
	repository := cmp.Or(f.name, pep508.EscapeName(requirement.Name))
	if err := pep508.CheckName(repository); err != nil {
		return usageErrorf("--name: %w", err)
	}
	format, known := map[string]func(pin.Pin) string{
		"starlark": func(p pin.Pin) string { return p.FormatStarlark(repository) },
		"toml":     pin.Pin.FormatTOML,
		"url":      pin.Pin.FormatURLs,
	}[f.format]
	if !known {
		return usageErrorf("--format is %q, expected starlark, toml or url", f.format)
	}

	listing, err := f.loadListing(ctx, requirement.Name)
	if err != nil {
		return err
	}
	progress, clearProgress := newProgressBar("Downloading")
	pinned, err := listing.Pin(ctx, pin.Request{Project: requirement.Name, Versions: requirement.Specifiers, Filter: f.filter}, progress)
	clearProgress()
	if err != nil {
		return err
	}
	for _, note := range pinned.Notes {
		fmt.Fprintln(os.Stderr, newColorizer(os.Stderr)(yellow, "note:"), escapeForTerminal(note))
	}
	if f.update {
		isChanged, err := pinned.UpdateModule(ctx, modulePath, repository)
		if err != nil {
			return err
		}
		status := "is up to date"
		if isChanged {
			status = "was updated"
		}
		_, err = fmt.Fprintf(stdout, "%s: %s %s\n", escapeForTerminal(modulePath), repository, status)
		return err
	}
	_, err = fmt.Fprint(stdout, format(pinned))
	return err
}

func (f *pinFlags) loadListing(ctx context.Context, project string) (pin.Listing, error) {
	var indexes []*url.URL
	if f.indexURL != "" {
		index, err := download.Parse(f.indexURL)
		if err != nil {
			return pin.Listing{}, usageErrorf("--index-url: %w", err)
		}
		indexes = append(indexes, index)
	}
	if f.lock != "" {
		return pin.FromLock(ctx, f.lock, project, indexes)
	}
	return pin.FromIndexes(ctx, indexes, project)
}
