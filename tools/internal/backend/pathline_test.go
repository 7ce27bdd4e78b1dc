package backend

import "testing"

func TestFormatPathLine(t *testing.T) {
	for _, c := range []struct{ path, operatingSystem, expected string }{
		{"/home/größe", "linux", "/home/größe\n"},
		{`C:\src`, "windows", "C:\\src\n"},
		{`C:\größe😀`, "windows", `import sys; sys.path.append("C:\\gr\u00f6\u00dfe\U0001f600")` + "\n"},
	} {
		if line := formatPathLine(c.path, c.operatingSystem); line != c.expected {
			t.Errorf("got %q for %s on %s, expected %q", line, c.path, c.operatingSystem, c.expected)
		}
	}
}
