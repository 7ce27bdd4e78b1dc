package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/wheel"
)

type layerOptions struct {
	installOptions
	output, prefix                 string
	force, asJSON, writeDescriptor bool
	quiet                          bool
}

func newLayerCommand() *cobra.Command {
	var options layerOptions
	command := &cobra.Command{
		Use:   "layer WHEEL|DIR|URL... --output FILE.tar.gz --prefix DIR",
		Short: "Write wheels as a container image layer, without recompressing them",
		Long: `Check wheels and write a reproducible OCI image layer that holds what unpack would install, under a
prefix. It reuses the wheels' compressed bytes, and prints the layer's digest and diff ID. Two wheels may
install the same path only with the same contents. A failure leaves nothing behind.`,
		Example: `  rewheel layer wheelhouse --output site.tar.gz --prefix /opt/site
  crane append --base python:3.12-slim --new_layer site.tar.gz --new_tag registry.example.com/app:1`,
		RunE: func(command *cobra.Command, args []string) error {
			descriptor, err := options.writeLayer(command.Context(), args)
			switch {
			case err != nil || options.quiet:
				return err
			case options.asJSON:
				return printJSON(descriptor)
			}
			fmt.Fprintf(stdout, "digest   %s\ndiff ID  %s\nsize     %d\n", descriptor.Digest, descriptor.DiffID, descriptor.Size)
			return nil
		},
	}
	setWheelArgs(command, 1, math.MaxInt)
	flagSet := command.Flags()
	flagSet.StringVar(&options.output, "output", "", "`FILE` to write, whose name ends in .tar.gz or .tgz")
	flagSet.StringVar(&options.prefix, "prefix", "", "`DIR` in the image to install into, such as /opt/site")
	flagSet.BoolVar(&options.force, "force", false, "replace outputs that exist")
	flagSet.BoolVar(&options.asJSON, "json", false, "print the media type, digest, size and diff ID as JSON")
	flagSet.BoolVar(&options.writeDescriptor, "descriptor", false, "also write that JSON beside the layer, as FILE.json")
	flagSet.BoolVarP(&options.quiet, "quiet", "q", false, "print only errors")
	options.addFlags(command)
	requireFlags(command, "output", "prefix")
	command.MarkFlagsMutuallyExclusive("json", "quiet")
	return command
}

func (o *layerOptions) writeLayer(ctx context.Context, args []string) (descriptor install.LayerDescriptor, err error) {
	if !strings.HasSuffix(o.output, ".tar.gz") && !strings.HasSuffix(o.output, ".tgz") {
		return descriptor, usageErrorf("--output %q must end in .tar.gz or .tgz", o.output)
	}
	prefix, err := install.ParsePrefix(o.prefix)
	if err != nil {
		return descriptor, usageError{err}
	}
	locations, _, err := expandDirectories(args)
	if err != nil {
		return descriptor, err
	}
	if o.pin != nil && len(locations) > 1 {
		return descriptor, usageErrorf("--sha256 pins one wheel, but there are %d; end each URL in #sha256=HEX instead", len(locations))
	}
	wheels, errs := runBatch("Reading", locations, func(location string, progress func(done, total int64)) (*wheel.Wheel, error) {
		job := o.newJob(location)
		job.Progress = progress
		if err := fetchInput(ctx, &job); err != nil {
			return nil, err
		}
		return wheel.Open(ctx, job.Input, wheel.Options{Pin: job.Recipe.SHA256, RepairRecord: o.repairRecord})
	})
	for _, w := range wheels {
		if w != nil {
			defer w.Close()
		}
	}
	if err := joinBatchErrors(errs); err != nil {
		return descriptor, err
	}
	layer, err := install.NewLayer(wheels, prefix, o.shebang)
	if err != nil {
		return descriptor, err
	}
	return o.publishLayer(ctx, layer, locations)
}

func (o *layerOptions) publishLayer(ctx context.Context, layer *install.Layer, inputs []string) (descriptor install.LayerDescriptor, err error) {
	batch := atomicfile.Begin(ctx, filepath.Dir(o.output), atomicfile.Options{Force: o.force, Inputs: inputs})
	defer batch.Discard()
	name := filepath.Base(o.output)
	if err := batch.CheckDestination(name); err != nil {
		return descriptor, err
	}
	file, err := batch.Create(name)
	if err != nil {
		return descriptor, err
	}
	progress, stopProgress := newProgressBar("Writing")
	defer stopProgress()
	if descriptor, err = layer.Write(ctx, file, progress); err != nil {
		return descriptor, err
	}
	if o.writeDescriptor || isLayerDescriptor(o.output+".json") {
		text, _ := json.MarshalIndent(descriptor, "", "  ") // strings and a number
		if err := batch.Add(name+".json", append(text, '\n')); err != nil {
			return descriptor, err
		}
	}
	_, err = batch.Commit()
	return descriptor, err
}

// isLayerDescriptor reports whether path is an earlier run's descriptor, which would be stale beside a new layer.
func isLayerDescriptor(path string) bool {
	var descriptor install.LayerDescriptor
	text, err := userfile.ReadText(path, limits.Recipe)
	return err == nil && json.Unmarshal(text, &descriptor) == nil && descriptor.DiffID != ""
}
