package provenance

import (
	"encoding/json"
	"errors"
	"fmt"

	"rules_rewheel/tools/internal/base/digest"
)

const (
	statementType  = "application/vnd.in-toto+json"
	statementV1    = "https://in-toto.io/Statement/v1"
	slsaV1         = "https://slsa.dev/provenance/v1"
	buildType      = "urn:rewheel:build-type:apply:v1"
	builderID      = "urn:rewheel:builder"
	provenanceType = "application/vnd.rewheel.provenance+json"
)

type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     struct {
		BuildDefinition struct {
			BuildType            string         `json:"buildType"`
			ExternalParameters   map[string]any `json:"externalParameters"`
			ResolvedDependencies []resource     `json:"resolvedDependencies"`
		} `json:"buildDefinition"`
		RunDetails struct {
			Builder struct {
				ID string `json:"id"`
			} `json:"builder"`
			Byproducts []resource `json:"byproducts"`
		} `json:"runDetails"`
	} `json:"predicate"`
}

type resource struct {
	Name             string            `json:"name,omitempty"`
	URI              string            `json:"uri,omitempty"`
	DownloadLocation string            `json:"downloadLocation,omitempty"`
	MediaType        string            `json:"mediaType,omitempty"`
	Digest           map[string]string `json:"digest"`
	Annotations      map[string]any    `json:"annotations,omitempty"`
}

func sha256Digest(sum digest.SHA256) map[string]string {
	return map[string]string{"sha256": sum.String()}
}

// Statement returns an in-toto statement with SLSA v1 provenance. It lists the provenance file
// as a byproduct, so a signature on the statement covers that too.
func Statement(p *Provenance) ([]byte, error) {
	text, err := p.Bytes()
	if err != nil {
		return nil, err
	}
	s := statement{Type: statementV1, PredicateType: slsaV1}
	s.Subject = []resource{{Name: p.OutputWheel.Filename, Digest: sha256Digest(p.OutputWheel.SHA256)}}
	definition, details := &s.Predicate.BuildDefinition, &s.Predicate.RunDetails
	definition.BuildType = buildType
	definition.ExternalParameters = map[string]any{"upstream": p.UpstreamWheel.Filename, "recipe": p.Recipe}
	for step, generation := p, 0; step != nil; step, generation = step.Parent, generation+1 {
		definition.ResolvedDependencies = append(definition.ResolvedDependencies, listDependencies(step, generation)...)
	}
	details.Builder.ID = builderID
	details.Byproducts = []resource{{Name: p.OutputWheel.Filename + Suffix, MediaType: provenanceType, Digest: sha256Digest(digest.Of(text))}}
	return MarshalCanonical(s)
}

// listDependencies lists the inputs of one rewrite. Generation 0 is the last rewrite, and 1 the one before.
func listDependencies(p *Provenance, generation int) []resource {
	annotate := func(kind string) map[string]any { return map[string]any{"kind": kind, "generation": generation} }
	resources := []resource{{
		Name: p.UpstreamWheel.Filename, URI: p.upstreamRelease().packageURL(), DownloadLocation: p.UpstreamURL,
		Digest: sha256Digest(p.UpstreamWheel.SHA256), Annotations: annotate("upstream"),
	}}
	if p.Source != nil && p.Source.Commit != "" {
		resources = append(resources, resource{URI: gitURI(p.Source.Remote), Digest: map[string]string{"gitCommit": p.Source.Commit}, Annotations: annotate("checkout")})
	}
	for _, input := range p.Inputs {
		resources = append(resources, resource{Name: input.Name, Digest: sha256Digest(input.SHA256), Annotations: annotate(input.Kind)})
	}
	return resources
}

func checkStatement(text []byte, wheel digest.SHA256, p *Provenance) error {
	var s statement
	if err := json.Unmarshal(text, &s); err != nil || s.Type != statementV1 || s.PredicateType != slsaV1 || len(s.Subject) != 1 {
		return errors.New("the signed payload is not an in-toto statement with SLSA provenance for one wheel")
	}
	if signed := s.Subject[0]; signed.Digest["sha256"] != wheel.String() {
		return fmt.Errorf("the signature is for %s with the SHA-256 %s, but this wheel has %s", signed.Name, signed.Digest["sha256"], wheel)
	}
	if p == nil {
		return nil
	}
	canonical, err := p.Bytes()
	if err != nil {
		return err
	}
	for _, byproduct := range s.Predicate.RunDetails.Byproducts {
		if byproduct.MediaType == provenanceType && byproduct.Digest["sha256"] == digest.Of(canonical).String() {
			return nil
		}
	}
	return errors.New("the provenance file is not the one that was signed")
}
