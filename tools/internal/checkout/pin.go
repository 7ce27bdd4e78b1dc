package checkout

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/recipe"
)

func validatePin(pin *recipe.Source) error {
	if len(pin.Files) == 0 {
		return errors.New("`files` is empty; list each source file with its SHA-256")
	}
	if err := errors.Join(validateCommitID("commit", pin.Commit), validateCommitID("base_commit", pin.BaseCommit)); err != nil {
		return err
	}
	if (pin.Manifest == "") != (len(pin.ManifestContents) == 0) {
		return errors.New("only one of `manifest` and `manifest_contents` is set; set both or neither")
	}
	if err := validatePath(pin.Manifest); err != nil && pin.Manifest != "" {
		return err
	}
	for _, path := range listPinnedPaths(pin) {
		if err := validatePath(path); err != nil {
			return err
		} else if !strings.HasPrefix(path, getPrefix(pin)) {
			return fmt.Errorf("%s is not under `strip_prefix` %q", path, pin.StripPrefix)
		}
	}
	return nil
}

// getPrefix returns the part of a pinned path that its member name lacks.
func getPrefix(pin *recipe.Source) string {
	if prefix := strings.TrimSuffix(pin.StripPrefix, "/"); prefix != "" {
		return prefix + "/"
	}
	return ""
}

func validateCommitID(key, id string) error {
	if raw, err := hex.DecodeString(id); err == nil && (id == "" || len(raw) == 20 || len(raw) == 32) {
		return nil
	}
	return fmt.Errorf("%s is %q, expected a full commit ID as printed by git rev-parse", key, id)
}

func validatePath(path string) error {
	if memberpath.CheckFile(path) != nil || strings.Contains(path, ":") {
		return fmt.Errorf("%q is not a path inside the checkout, such as pkg/module.py", path)
	}
	return nil
}
