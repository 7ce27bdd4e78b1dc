package provenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance/dsse"
)

// Sign returns the statement for a wheel in a DSSE envelope, after verifying that p has that wheel's SHA-256.
func Sign(ctx context.Context, wheelPath string, p *Provenance, keyPath string) ([]byte, error) {
	key, err := dsse.ReadPrivateKey(keyPath)
	if err != nil {
		return nil, err
	}
	actual, err := userfile.ComputeSHA256(ctx, wheelPath)
	if err != nil {
		return nil, err
	}
	if actual != p.OutputWheel.SHA256 {
		return nil, &digest.MismatchError{Subject: wheelPath, Expected: p.OutputWheel.SHA256, Actual: actual, Hint: "the provenance is for " + p.OutputWheel.Filename}
	}
	statement, err := Statement(p)
	if err != nil {
		return nil, err
	}
	return dsse.Sign(key, statementType, statement)
}

// VerifySignature fails unless the key signed a statement about the wheel with that hash and, if p
// is not nil, about that provenance.
func VerifySignature(signaturePath, keyPath string, wheel digest.SHA256, p *Provenance) error {
	key, err := dsse.ReadPublicKey(keyPath)
	if err != nil {
		return err
	}
	envelope, err := userfile.ReadText(signaturePath, limits.Document)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no signature %s; rewheel sign creates one, and `signature` specifies another path", signaturePath)
	} else if err != nil {
		return err
	}
	statement, err := dsse.Verify(key, statementType, envelope)
	if err == nil {
		err = checkStatement(statement, wheel, p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", signaturePath, err)
	}
	return nil
}
