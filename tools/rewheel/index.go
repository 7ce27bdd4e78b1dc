package main

import (
	"math"
	"time"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/index"
)

func newIndexCommand() *cobra.Command {
	var (
		outputDir, uploadTime string
		options               index.Options
	)
	command := &cobra.Command{
		Use:   "index WHEEL|DIR... --output-dir DIR",
		Short: "Write or extend a static package index and a requirements file with hashes",
		Long: `Check wheels and copy them into a package index, simple/, that any web server or bucket can serve
(PEP 503, 658 and 691). requirements.txt pins each project's newest version by hash.
Files named NAME.whl.*, such as provenance, go beside their wheel. An existing index keeps its wheels,
and other bytes under a published name are refused.`,
		Example: `  rewheel index dist --output-dir site
  pip install --index-url https://example.com/site/simple --require-hashes --no-deps -r site/requirements.txt`,
		RunE: func(command *cobra.Command, paths []string) error {
			if outputDir == "" {
				return usageErrorf("--output-dir is required")
			}
			if command.Flags().Changed("upload-time") {
				parsed, err := time.Parse(time.RFC3339, uploadTime)
				if err != nil {
					return usageErrorf("--upload-time is %q, expected a time such as 2026-01-31T12:00:00Z", uploadTime)
				}
				options.UploadTime = parsed.Truncate(time.Second)
			}
			return index.Write(command.Context(), outputDir, paths, options)
		},
	}
	setWheelArgs(command, 1, math.MaxInt)
	command.Flags().StringVarP(&outputDir, "output-dir", "o", "", "`DIR` to write to")
	command.Flags().BoolVar(&options.Wheel.TrustRecord, "trust-record", false, "do not check members against RECORD, for wheels that rewheel has just written")
	command.Flags().StringVar(&uploadTime, "upload-time", "", "the RFC 3339 `TIME` to state for new wheels (default: 1980-01-01T00:00:00Z)")
	command.Flags().BoolVar(&options.OnlyListed, "only-listed", false, "do not look for documents beside a wheel that is given as a file")
	return command
}
