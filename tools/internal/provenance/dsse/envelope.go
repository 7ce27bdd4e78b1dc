// Package dsse signs and verifies DSSE envelopes with Ed25519 or ECDSA P-256 keys.
package dsse

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Suffix is appended to a wheel's file name to name its signature file.
const Suffix = ".dsse.json"

type envelope struct {
	PayloadType string        `json:"payloadType"`
	Payload     lenientBase64 `json:"payload"`
	Signatures  []signature   `json:"signatures"`
}

type signature struct {
	Sig lenientBase64 `json:"sig"`
}

// lenientBase64 encodes with the standard alphabet and also decodes the URL-safe one, as DSSE requires.
type lenientBase64 []byte

func (b *lenientBase64) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(string(text)))
	return err
}

// encodePAE returns DSSE's pre-authentication encoding, which is the signed message.
func (e envelope) encodePAE() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload)
}

// Sign returns an envelope. The same key and payload always give the same bytes.
func Sign(key crypto.Signer, payloadType string, payload []byte) ([]byte, error) {
	e := envelope{PayloadType: payloadType, Payload: payload}
	message, hash := e.encodePAE(), crypto.Hash(0)
	if _, ok := key.(*ecdsa.PrivateKey); ok {
		sum := sha256.Sum256(message)
		message, hash = sum[:], crypto.SHA256
	}
	// With no source of randomness, ECDSA follows RFC 6979.
	sig, err := key.Sign(nil, message, hash)
	if err != nil {
		return nil, err
	}
	e.Signatures = []signature{{sig}}
	text, err := json.Marshal(e)
	return append(text, '\n'), err
}

// Verify returns the payload of the envelope in text, if it has payloadType and a valid signature by key.
func Verify(key crypto.PublicKey, payloadType string, text []byte) ([]byte, error) {
	var e envelope
	if err := json.Unmarshal(text, &e); err != nil {
		return nil, fmt.Errorf("not a DSSE envelope: %w", err)
	}
	if e.PayloadType != payloadType {
		return nil, fmt.Errorf("payload type is %q, expected %q", e.PayloadType, payloadType)
	}
	message := e.encodePAE()
	sum := sha256.Sum256(message)
	for _, s := range e.Signatures {
		valid := false
		switch key := key.(type) {
		case ed25519.PublicKey:
			valid = ed25519.Verify(key, message, s.Sig)
		case *ecdsa.PublicKey:
			valid = ecdsa.VerifyASN1(key, sum[:], s.Sig)
		}
		if valid {
			return e.Payload, nil
		}
	}
	return nil, errors.New("the envelope was not signed with this key, or was modified after signing")
}

// ReadPayload returns the payload of the envelope in text, or nil if it is none. It verifies no signature.
func ReadPayload(text []byte) []byte {
	var e envelope
	if json.Unmarshal(text, &e) != nil {
		return nil
	}
	return e.Payload
}
