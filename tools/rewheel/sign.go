package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/dsse"
)

func newSignCommand() *cobra.Command {
	var (
		key, provenancePath, output, outputDir string
		force                                  bool
	)
	command := &cobra.Command{
		Use:   "sign WHEEL --key FILE",
		Short: "Sign a patched wheel's in-toto statement",
		Long: `Wrap the in-toto statement of a patched wheel in a DSSE envelope, and print the envelope's path.
The signature covers the wheel and its provenance file.`,
		Example: `  openssl genpkey -algorithm ed25519 -out key.pem
  rewheel sign dist/demo-1.0+p1-py3-none-any.whl --key key.pem`,
		RunE: func(command *cobra.Command, args []string) error {
			wheelPath := args[0]
			provenancePath = cmp.Or(provenancePath, wheelPath+provenance.Suffix)
			output = cmp.Or(output, filepath.Join(cmp.Or(outputDir, filepath.Dir(wheelPath)), filepath.Base(wheelPath)+dsse.Suffix))
			p, err := provenance.Load(provenancePath)
			if err != nil {
				return err
			}
			envelope, err := provenance.Sign(command.Context(), wheelPath, p, key)
			if err != nil {
				return err
			}
			if err := atomicfile.WriteFile(command.Context(), output, envelope, atomicfile.Options{Force: force, Inputs: []string{wheelPath, provenancePath, key}}); err != nil {
				return err
			}
			fmt.Fprintln(stdout, output)
			return nil
		},
	}
	setWheelArgs(command, 1, 1)
	flagSet := command.Flags()
	flagSet.StringVar(&key, "key", "", "PEM `FILE` with a private Ed25519 or ECDSA P-256 key")
	flagSet.StringVar(&provenancePath, "provenance", "", "provenance `FILE` (default: beside the wheel)")
	flagSet.StringVarP(&outputDir, "output-dir", "o", "", "`DIR` to write NAME.whl.dsse.json to (default: the wheel's)")
	flagSet.StringVar(&output, "output", "", "`FILE` to write instead")
	flagSet.BoolVar(&force, "force", false, "replace a signature that exists")
	requireFlags(command, "key")
	return command
}
