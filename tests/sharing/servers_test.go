//go:build integration

package sharing_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"rules_rewheel/tests/harness"
)

// nginx is a Bazel HTTP cache.
type nginx struct{ url, dir string }

func startNginx(t *testing.T) nginx {
	address, dir := findFreeAddress(t), t.TempDir()
	harness.WriteFiles(t, dir, map[string]string{"nginx.conf": fmt.Sprintf(`
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log access.log;
	client_body_temp_path temporary;
	fastcgi_temp_path temporary;
	proxy_temp_path temporary;
	scgi_temp_path temporary;
	uwsgi_temp_path temporary;
	server {
		listen %s;
		root cache;
		dav_methods PUT;
		create_full_put_path on;
		client_max_body_size 0;
		log_not_found off;
	}
}`, address)})
	startServer(t, address, "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	return nginx{url: "http://" + address, dir: dir}
}

// drainRequests returns the access log since the last call.
func (n nginx) drainRequests(t *testing.T) string {
	path := filepath.Join(n.dir, "access.log")
	requests := harness.ReadFile(t, path)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	return requests
}

// startBuildBox starts a remote execution server, and returns its URL.
func startBuildBox(t *testing.T) string {
	runner, err := exec.LookPath("buildbox-run-hosttools")
	if err != nil {
		t.Fatal(err)
	}
	address := findFreeAddress(t)
	startServer(t, address, "buildbox-casd", "--bind="+address, "--buildbox-run="+runner, "--jobs=2", "--reserved=1M", t.TempDir())
	return "grpc://" + address
}

func findFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// startServer runs a server until t ends, and returns once it listens at address.
func startServer(t *testing.T, address, program string, args ...string) {
	server := exec.CommandContext(t.Context(), program, args...)
	server.Stdout, server.Stderr = t.Output(), t.Output()
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	server.WaitDelay = 10 * time.Second
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	running, stopped := context.WithCancelCause(context.Background())
	go func() { stopped(server.Wait()) }()
	t.Cleanup(func() { <-running.Done() })

	deadline := time.After(time.Minute)
	for {
		if connection, err := net.Dial("tcp", address); err == nil {
			_ = connection.Close()
			return
		}
		select {
		case <-running.Done():
			t.Fatalf("%s stopped: %v", program, context.Cause(running))
		case <-deadline:
			t.Fatalf("%s does not listen at %s", program, address)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
