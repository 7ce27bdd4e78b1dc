package recipe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// DecodeJSON merges documents that have the TOML keys, as Starlark writes them. The path "$N" stands
// for inputs[N], because only arguments take part in Bazel's path mapping.
func DecodeJSON(documents [][]byte, inputs []string) (r Recipe, err error) {
	keys := map[string]any{}
	for _, document := range documents {
		var documentKeys map[string]any
		if err := unmarshalJSON(document, &documentKeys); err != nil {
			return r, fmt.Errorf("the JSON recipe: %w", err)
		}
		maps.Copy(keys, documentKeys)
	}
	// These may hold null, which TOML lacks. The rest goes through the TOML decoder for its error messages.
	r.ProvenanceKeys, _ = keys["provenance_keys"].(map[string]any)
	delete(keys, "provenance_keys")
	var text bytes.Buffer
	if err := toml.NewEncoder(&text).SetMarshalJSONNumbers(true).Encode(keys); err != nil {
		return r, err
	}
	err = DecodeTOML("", text.Bytes(), &r)
	r.MapPaths(func(path Path) Path {
		index, parseErr := strconv.Atoi(strings.TrimPrefix(string(path), "$"))
		if parseErr != nil || index < 0 || index >= len(inputs) {
			err = fmt.Errorf("the JSON recipe has the path %q; expected $0 to $%d", path, len(inputs)-1)
			return path
		}
		return Path(inputs[index])
	})
	return r, err
}

// unmarshalJSON keeps each number's spelling.
func unmarshalJSON(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}
