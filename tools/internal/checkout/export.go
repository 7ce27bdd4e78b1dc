package checkout

import (
	"bytes"
	"encoding/json"
	"fmt"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/recipe"
)

// checkManifest compares an export's manifest with the pin. It only identifies the export; the file hashes verify it.
func checkManifest(pin *recipe.Source, state checkoutState) error {
	expected, err := json.Marshal(pin.ManifestContents)
	if err != nil {
		return fmt.Errorf("`manifest_contents`: %w", err)
	}
	file, err := state.resolveRegularFile(pin.Manifest)
	if err != nil {
		return fmt.Errorf("the directory has no .git, so it needs a manifest that contains %s: %w", expected, err)
	}
	text, err := userfile.ReadText(file, limits.Metadata)
	if err != nil {
		return err
	}
	var contents any
	if err := json.Unmarshal(text, &contents); err != nil {
		return fmt.Errorf("%s is not JSON: %w", pin.Manifest, err)
	}
	if found, _ := json.Marshal(contents); !bytes.Equal(found, expected) { // decoded JSON always encodes
		return fmt.Errorf("%s contains %.1000s, expected %s; export the pinned commit, or update the pin", pin.Manifest, found, expected)
	}
	return nil
}
