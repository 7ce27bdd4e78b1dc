package main

import (
	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/install"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

func newUnpackCommand() *cobra.Command {
	var (
		options   installOptions
		outputDir string
	)
	command := &cobra.Command{
		Use:   "unpack WHEEL|URL --output-dir DIR",
		Short: "Lay a wheel out as an installer would",
		Long: `Check a wheel and install it into a directory, which must be absent or empty, as pip install --target
does: packages at the top, scripts in bin, headers in include. A failure leaves nothing behind.`,
		Example: `  rewheel unpack demo-1.0+p1-py3-none-any.whl --output-dir site
  PYTHONPATH=site site/bin/demo`,
		RunE: func(command *cobra.Command, args []string) error {
			if outputDir == "" {
				return usageErrorf("--output-dir is required")
			}
			job := options.newJob(args[0])
			if err := fetchInput(command.Context(), &job); err != nil {
				return err
			}
			var clearProgress func()
			job.Progress, clearProgress = newProgressBar("Unpacking")
			defer clearProgress()
			ctx := command.Context()
			return job.WithWheel(ctx, func(w *wheel.Wheel) error {
				plan, err := install.NewPlan(w, options.shebang)
				if err != nil {
					return err
				}
				return atomicfile.WriteDirectory(ctx, outputDir, "*.dist-info", func(dir string) error { return plan.Install(ctx, dir, nil) })
			})
		},
	}
	setWheelArgs(command, 1, 1)
	command.Flags().StringVarP(&outputDir, "output-dir", "o", "", "`DIR` to write to")
	options.addFlags(command)
	return command
}

// installOptions are the flags that unpack and layer share.
type installOptions struct {
	shebang      string
	pin          *digest.SHA256
	repairRecord bool
}

func (o *installOptions) addFlags(command *cobra.Command) {
	flagSet := command.Flags()
	o.shebang = install.ShebangFromPath
	flagSet.Func("python", "`PATH` of the interpreter that scripts run (default: the python3 on PATH)", func(path string) (err error) {
		o.shebang, err = install.Shebang(path)
		return err
	})
	flagSet.Func("sha256", "`HEX` digits of the SHA-256 that the wheel must have", func(text string) error {
		o.pin = new(digest.SHA256)
		return o.pin.UnmarshalText([]byte(text))
	})
	flagSet.BoolVar(&o.repairRecord, "repair-record", false, "accept a wrong RECORD; the installed one is true")
}

func (o *installOptions) newJob(location string) rewrite.Job {
	job := rewrite.Job{Input: location}
	job.Recipe.SHA256, job.Recipe.RepairRecord = o.pin, o.repairRecord
	return job
}
