// Package provenance generates and parses the file that records the origin of a patched wheel. It
// is derived from the manifest, without reading the wheel.
package provenance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
)

// Suffix is appended to a wheel's file name to name its provenance file.
const Suffix = ".provenance.json"

const schemaVersion = 1

// Provenance is the contents of a provenance file.
type Provenance struct {
	SchemaVersion int `json:"schema_version"`
	manifest.Manifest
	BaseCommit  string `json:"base_commit,omitempty"`
	FixCommit   string `json:"fix_commit,omitempty"`
	UpstreamURL string `json:"upstream_url,omitempty"`
	// Parent is the upstream wheel's own provenance, if that was patched too.
	Parent *Provenance `json:"upstream_provenance,omitempty"`

	// customKeys contains the recipe's provenance_keys, which are serialized as siblings of the fields above.
	customKeys map[string]any
	// rawJSON is the JSON that was unmarshaled, if any. The fields above drop unknown keys and
	// ignore case, so a signature over them would not cover everything that other parsers see.
	rawJSON []byte
}

// New combines a manifest with the origin data from the recipe and the pins. upstreamURL and parent may be empty.
func New(m manifest.Manifest, origin recipe.Origin, upstreamURL string, parent *Provenance) (*Provenance, error) {
	if err := CheckKeys(origin); err != nil {
		return nil, err
	}
	if parent != nil && parent.OutputWheel.SHA256 != m.UpstreamWheel.SHA256 {
		return nil, &digest.MismatchError{Subject: m.UpstreamWheel.Filename, Expected: parent.OutputWheel.SHA256, Actual: m.UpstreamWheel.SHA256,
			Hint: "the upstream provenance is for " + parent.OutputWheel.Filename}
	}
	source := cmp.Or(m.Source, &manifest.Source{})
	m, upstreamURL = RedactManifest(m), redact.PublicURL(upstreamURL)
	if origin.UpstreamURL != "" {
		upstreamURL = redact.URL(origin.UpstreamURL)
		recipeKeys := map[string]any{upstreamURLKey: upstreamURL}
		maps.Copy(recipeKeys, m.Recipe)
		m.Recipe = recipeKeys
	}
	parent, err := redactLineage(parent)
	if err != nil {
		return nil, err
	}
	p := &Provenance{
		SchemaVersion: schemaVersion,
		Manifest:      m,
		BaseCommit:    cmp.Or(origin.BaseCommit, source.BaseCommit),
		FixCommit:     cmp.Or(origin.FixCommit, source.Commit),
		UpstreamURL:   upstreamURL,
		Parent:        parent,
		customKeys:    origin.ProvenanceKeys,
	}
	return p, p.CheckFixes()
}

// CheckKeys rejects provenance_keys that would shadow a built-in key, and an invalid upstream_url.
func CheckKeys(origin recipe.Origin) error {
	for _, reserved := range listReservedKeys() {
		for key := range origin.ProvenanceKeys {
			// Some parsers, including encoding/json, match keys case-insensitively.
			if strings.EqualFold(key, reserved) {
				return fmt.Errorf("provenance_keys: %q is reserved by rewheel; choose another key", key)
			}
		}
	}
	return checkUpstreamURL(origin)
}

func listReservedKeys() []string {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Provenance]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// Load reads a provenance file.
func Load(path string) (*Provenance, error) {
	text, err := userfile.ReadText(path, limits.Document)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no provenance file %s; rewheel apply writes one next to each output wheel", path)
	} else if err != nil {
		return nil, err
	}
	p := &Provenance{}
	if err := json.Unmarshal(text, p); err != nil {
		return nil, fmt.Errorf("%s is not a provenance file: %w", path, err)
	}
	return p, nil
}

// Bytes returns the file's text: JSON with sorted keys, indented by two spaces.
func (p *Provenance) Bytes() ([]byte, error) { return MarshalCanonical(p) }

// MarshalCanonical encodes value in the provenance file's format. The output is signed and must not change:
// jsontext.ReorderRawObjects is no substitute, since it sorts keys by UTF-16 and keeps duplicates.
func MarshalCanonical(value any) ([]byte, error) {
	var sorted any
	if err := convertViaJSON(value, &sorted); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(sorted)
	return text.Bytes(), err
}

// provenanceFields has Provenance's fields and none of its methods.
type provenanceFields Provenance

// MarshalJSON returns the original JSON of a loaded file, and otherwise merges the custom keys with the fields.
func (p *Provenance) MarshalJSON() ([]byte, error) {
	if p.rawJSON != nil {
		return p.rawJSON, nil
	}
	var keys map[string]json.RawMessage
	if err := convertViaJSON((*provenanceFields)(p), &keys); err != nil {
		return nil, err
	}
	if len(p.customKeys) > 0 {
		if err := convertViaJSON(p.customKeys, &keys); err != nil {
			return nil, fmt.Errorf("provenance_keys: %w", err)
		}
	}
	return json.Marshal(keys)
}

// UnmarshalJSON rejects an unsupported schema_version.
func (p *Provenance) UnmarshalJSON(text []byte) error {
	var keys map[string]any
	if err := decodeJSON(text, &keys); err != nil {
		return err
	}
	if version := keys["schema_version"]; version != json.Number(fmt.Sprint(schemaVersion)) {
		encoded, _ := json.Marshal(version) // cannot fail: version was decoded from JSON
		return fmt.Errorf("unsupported schema_version %s; this rewheel supports %d", encoded, schemaVersion)
	}
	p.rawJSON = bytes.Clone(text)
	return decodeJSON(text, (*provenanceFields)(p))
}

func convertViaJSON(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return decodeJSON(text, into)
}

func decodeJSON(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}
