package wheel

import (
	"context"
	"errors"
)

// maxDiagnosticHashSize is the largest file that wrapError hashes only to improve an error message.
const maxDiagnosticHashSize = 512 << 20

// notWheelError describes the file's actual type, which is reported even if its hash is wrong too.
type notWheelError struct{ reason string }

func (e notWheelError) Error() string { return "the file is not a wheel: " + e.reason }

// archiveError associates an error with the wheel that caused it.
type archiveError struct {
	archive *archive
	err     error
	// prefixed is set by wrapError. Until then the message is that of err.
	prefixed bool
}

func (e *archiveError) Error() string {
	if e.prefixed {
		return e.archive.file.Name() + ": " + e.err.Error()
	}
	return e.err.Error()
}

func (e *archiveError) Unwrap() error { return e.err }

// tagError records a as the source of err, unless err already has a source.
func (a *archive) tagError(err error) error {
	if _, tagged := errors.AsType[*archiveError](err); err == nil || tagged {
		return err
	}
	return &archiveError{archive: a, err: err}
}

// wrapError implements the error handling that With documents. It is idempotent, and a may be nil.
func (a *archive) wrapError(err error) error {
	if err == nil || a == nil {
		return err
	}
	tag, tagged := errors.AsType[*archiveError](err)
	if tagged && tag.prefixed && tag.archive == a {
		return err
	}
	var cause error
	if a.ctx.Err() == nil && (a.size() <= maxDiagnosticHashSize || !a.isStatUnchanged()) {
		cause = a.validate()
	}
	switch canceled := context.Cause(a.ctx); {
	case canceled != nil && !errors.Is(canceled, errClosed):
		return canceled
	case cause != nil && errors.As(err, &notWheelError{}):
		err = errors.Join(err, cause)
	case cause != nil:
		err = cause
	case tagged && !tag.prefixed && tag.archive != a:
		return tag.archive.wrapError(err)
	case tagged && tag.prefixed && err == error(tag): //nolint:errorlint // only an outermost prefix makes this one redundant
		return err
	}
	return &archiveError{archive: a, err: err, prefixed: true}
}
