// Command rewheel turns a pinned upstream Python wheel into a patched, reproducible one.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/bazel"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// gcPercent bounds the heap for wheels with many members, whose tables are most of it.
	gcPercent = 40
	// cleanupTimeout ends a cancelled run that cannot return, such as one that is reading a pipe.
	cleanupTimeout = 5 * time.Second
)

// version is set by the release build.
var version = "0.0.0+dev"

// usageError is an invalid command line that is detected only once a command runs.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// signalError is the cause of a cancellation by a signal.
type signalError struct{ signal syscall.Signal }

func (signalError) Error() string { return "interrupted" }

// report prints the error and returns the shell's exit code for the signal.
func (e signalError) report() int {
	printError(e)
	return 128 + int(e.signal)
}

func main() {
	if os.Getenv("GOGC") == "" {
		// The delay spares a short run the extra collections.
		time.AfterFunc(50*time.Millisecond, func() { debug.SetGCPercent(gcPercent) })
	}
	os.Exit(run(newSignalContext(), os.Args[1:]))
}

// newSignalContext is signal.NotifyContext with a cause that holds the signal, which the exit code needs.
func newSignalContext() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, candidate := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(candidate) { // as under nohup
			signal.Notify(signals, candidate)
		}
	}
	go func() {
		cause := signalError{(<-signals).(syscall.Signal)}
		cancel(cause)
		time.Sleep(cleanupTimeout)
		os.Exit(cause.report())
	}()
	return ctx
}

func run(ctx context.Context, args []string) int {
	args, err := bazel.ExpandLaunchPlan(args)
	if err == nil {
		args, err = bazel.ExpandArgsFile(args)
	}
	if err != nil {
		printError(err)
		return exitUsage
	}
	root, commandRan := newRootCommand(), false
	trackRuns(root, &commandRan)
	root.SetArgs(args)
	root.SetOut(stdout)
	command, err := root.ExecuteContextC(ctx)
	if cause, interrupted := errors.AsType[signalError](context.Cause(ctx)); interrupted {
		return cause.report()
	}
	if status, isStatus := errors.AsType[exitStatus](err); isStatus && stdout.err == nil {
		return int(status)
	}
	if err = cmp.Or(err, stdout.err); err == nil {
		return 0
	}
	printError(errors.New(formatError(command, err)))
	if stdout.err != nil || commandRan && !errors.As(err, &usageError{}) {
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
	return exitUsage
}

func formatError(command *cobra.Command, err error) string {
	// An error repeats a URL that was given in place of a file.
	return redact.Message(addFlagNames(command, restoreURLs(err.Error())), os.Args...)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "rewheel",
		Short:         "Turn a pinned Python wheel into a patched, reproducible one with provenance",
		Example:       "  rewheel apply demo-1.0-py3-none-any.whl --patch fix.patch --local-version p1 --output-dir dist",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	setUpHelp(root)
	root.AddCommand(
		newActionCommand(),
		newApplyCommand(),
		newBackendCommand(),
		newBuildCommand(),
		newCommitCommand(),
		newDiffCommand(),
		newEditCommand(),
		newEditableCommand(),
		newIndexCommand(),
		newInspectCommand(),
		newLayerCommand(),
		newLibraryCommand(),
		newLockCommand(),
		newOutdatedCommand(),
		newPinCommand(),
		newSdistCommand(),
		newSignCommand(),
		newUnpackCommand(),
		newVerifyCommand(),
	)
	return root
}

// trackRuns distinguishes a command's own errors from cobra's errors about the command line.
func trackRuns(command *cobra.Command, ran *bool) {
	if runCommand := command.RunE; runCommand != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*ran = true
			return runCommand(command, args)
		}
	}
	for _, child := range command.Commands() {
		trackRuns(child, ran)
	}
}
