package dsse

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

const keyGenerationHint = "generate one with: openssl genpkey -algorithm ed25519 -out key.pem"

// ReadPrivateKey reads a PEM file in PKCS #8 or SEC 1 form.
func ReadPrivateKey(path string) (crypto.Signer, error) {
	key, err := readKey(path)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("%s is a public key; signing requires the private key", path)
	}
	return signer, nil
}

// ReadPublicKey reads a PEM file in PKIX form, or derives the public key from a private key.
func ReadPublicKey(path string) (crypto.PublicKey, error) {
	key, err := readKey(path)
	return derivePublicKey(key), err
}

func derivePublicKey(key any) crypto.PublicKey {
	if signer, ok := key.(crypto.Signer); ok {
		return signer.Public()
	}
	return key
}

func readKey(path string) (any, error) {
	text, err := userfile.ReadText(path, limits.Recipe)
	if err != nil {
		return nil, err
	}
	key, err := parseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	switch public := derivePublicKey(key).(type) {
	case ed25519.PublicKey:
		return key, nil
	case *ecdsa.PublicKey:
		if public.Curve == elliptic.P256() {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is neither an Ed25519 nor an ECDSA P-256 key; %s", path, keyGenerationHint)
}

func parseKey(text []byte) (any, error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED"):
			return nil, errors.New("the key is encrypted; pass it decrypted through a pipe: `key` <(openssl pkey -in key.pem)")
		case block.Type == "PRIVATE KEY":
			return x509.ParsePKCS8PrivateKey(block.Bytes)
		case block.Type == "EC PRIVATE KEY":
			return x509.ParseECPrivateKey(block.Bytes)
		case block.Type == "PUBLIC KEY":
			return x509.ParsePKIXPublicKey(block.Bytes)
		}
	}
	return nil, errors.New("found no PEM block named PRIVATE KEY, EC PRIVATE KEY or PUBLIC KEY; " + keyGenerationHint)
}
