//go:build integration && linux

package faults_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A seccomp filter blocks the process at each system call that modifies files (a "step") until the test responds.
// Unlike strace's fault injection, which counts calls per thread, this reaches every step exactly once.

var mutatingCalls = []int32{
	unix.SYS_OPENAT, unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_COPY_FILE_RANGE, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_FSYNC,
	unix.SYS_MKDIRAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_UNLINKAT,
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT,
}

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id        uint64
	thread, _ uint32
	call, _   int32
	_         uint64
	args      [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

const launcherName, launcherSocket = "filtered", 3

func TestMain(m *testing.M) {
	if os.Args[0] == launcherName {
		log.Fatal(execFiltered(os.Args[1:]))
	}
	m.Run()
}

// execFiltered installs the filter, sends its notification descriptor to the test, and executes command.
func execFiltered(command []string) error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range mutatingCalls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(call), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// A preemption signal would restart a blocked system call.
	environment := append(os.Environ(), "GODEBUG=asyncpreemptoff=1")
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	if err := unix.Sendmsg(launcherSocket, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, environment)
}

func (p *process) startFiltered() (listener int) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	p.fixture.mustSucceed(err)
	parentSocket, childSocket := os.NewFile(uintptr(sockets[0]), ""), os.NewFile(uintptr(sockets[1]), "")
	defer parentSocket.Close()
	p.Path, p.Args, p.ExtraFiles = "/proc/self/exe", append([]string{launcherName}, p.Args...), []*os.File{childSocket}
	p.start()
	p.fixture.mustSucceed(childSocket.Close())

	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(sockets[0], []byte{0}, control, unix.MSG_CMSG_CLOEXEC)
	if p.fixture.mustSucceed(err); size == 0 {
		p.expectSuccess()
	}
	messages, err := unix.ParseSocketControlMessage(control)
	p.fixture.mustSucceed(err)
	descriptors, err := unix.ParseUnixRights(&messages[0])
	p.fixture.mustSucceed(err)
	return descriptors[0]
}

// intercept runs the command to completion. Before each step it calls decide, which returns an errno to inject, or 0.
func (p *process) intercept(decide func(call int32) syscall.Errno) *process {
	listener := p.startFiltered()
	defer os.NewFile(uintptr(listener), "").Close()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = p.Wait() // the caller reads the exit status from ProcessState
	}()
	ioctl := func(request uintptr, data unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(data))
		return errno == 0
	}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); !errors.Is(err, unix.EINTR) {
			p.fixture.mustSucceed(err)
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			<-exited
			return p
		}
		var n notification
		if ready[0].Revents&unix.POLLIN == 0 || !ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) {
			continue
		}
		reply := response{id: n.id}
		if n.modifiesFiles() {
			reply.errno = -int32(decide(n.call))
		}
		if reply.errno == 0 {
			reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		for !ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) && ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) {
			runtime.Gosched() // a signal interrupted the ioctl, and the process is still blocked
		}
	}
}

func (n notification) modifiesFiles() bool {
	switch n.call {
	case unix.SYS_OPENAT:
		return n.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0
	case unix.SYS_WRITE:
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", n.thread, n.args[0])) // the process may have exited
		return n.args[0] > 2 && strings.HasPrefix(path, "/")
	}
	return true
}

// killWhen kills the process at the first step at which condition is true.
func (f testFixture) killWhen(condition func() bool) {
	f.t.Helper()
	p := f.newProcess()
	p.intercept(func(int32) syscall.Errno {
		if !condition() {
			return 0
		}
		return p.killAtStep()
	}).expect(-1)
}

// killAtStep also fails the system call, so that it cannot take effect before the signal does.
func (p *process) killAtStep() syscall.Errno {
	_ = p.Process.Kill() // it may have been killed at an earlier step
	return unix.EIO
}
