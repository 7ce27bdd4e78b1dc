package main

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"
)

// keypair ed25519|p256 PRIVATE PUBLIC writes a new pair of PEM files.
func makeKeyPair(ts *testscript.TestScript, _ bool, args []string) {
	var key crypto.Signer
	var err error
	if args[0] == "ed25519" {
		_, key, err = ed25519.GenerateKey(rand.Reader)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	ts.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	ts.Check(err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), 0o600))
}

// dssepayload ENVELOPE PUBLIC verifies with an independent library, and prints the payload.
func printPayload(ts *testscript.TestScript, mustFail bool, args []string) {
	key, err := signerverifier.LoadKey([]byte(ts.ReadFile(args[1])))
	ts.Check(err)
	var verifier dsse.Verifier
	if strings.HasPrefix(key.KeyType, "ecdsa") {
		verifier, err = signerverifier.NewECDSASignerVerifierFromSSLibKey(key)
	} else {
		verifier, err = signerverifier.NewED25519SignerVerifierFromSSLibKey(key)
	}
	ts.Check(err)
	envelopeVerifier, err := dsse.NewEnvelopeVerifier(verifier)
	ts.Check(err)
	var envelope dsse.Envelope
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &envelope))
	if _, err := envelopeVerifier.Verify(context.Background(), &envelope); (err != nil) != mustFail {
		ts.Fatalf("Verify returned %v, expected failure: %t", err, mustFail)
	}
	payload, err := envelope.DecodeB64Payload()
	ts.Check(err)
	_, err = ts.Stdout().Write(payload)
	ts.Check(err)
}
