//go:build integration

package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
)

func TestEveryListedHashAndSizeIsChecked(t *testing.T) {
	f := newFixture(t, "lock.txt")
	const filename = "leaf-1.0-py3-none-any.whl"
	wheelPath, pagePath := filepath.Join(f.wheelhouse, filename), filepath.Join(f.site, "upstream/simple/leaf/index.html")
	sum, address := harness.HashFile(t, wheelPath), f.indexURL+"/leaf/"+filename
	f.write("vendor/"+filename, harness.ReadFile(t, wheelPath))
	formatPylock := func(keys string) string {
		return fmt.Sprintf("lock-version = '1.0'\n[[packages]]\nname = 'leaf'\nversion = '1.0'\nwheels = [{ %s }]\n", strings.NewReplacer("URL", address, "SUM", sum).Replace(keys))
	}
	expectRefusal := func(lock, message string, commands ...string) {
		t.Helper()
		f.write(f.lockName, lock)
		for _, command := range commands {
			f.expectFailure(message, strings.Fields(command)...)
		}
	}
	pinCommand := "pin leaf --lock lock.txt --index-url " + f.indexURL
	expectRefusal(formatPylock("url = 'URL', hashes = { sha256 = 'SUM', sha512 = '00' }"), "sha512 mismatch", pinCommand, "build", "outdated")
	expectRefusal(formatPylock("url = 'URL', size = 1, hashes = { sha256 = 'SUM' }"), "size mismatch", pinCommand, "build", "outdated")
	expectRefusal(formatPylock("url = 'URL#md5=00', hashes = { sha256 = 'SUM' }"), "md5 mismatch", pinCommand, "build")
	expectRefusal(formatPylock("path = 'vendor/"+filename+"', hashes = { blake2b = '00' }"), "blake2b mismatch", "build")
	expectRefusal("leaf @ "+address+" --hash=sha256:"+sum+" --hash=sha512:00\n", "sha512 mismatch", pinCommand, "build")

	f.write(f.lockName, formatPylock("url = '"+f.indexURL+"/missing/"+filename+"', size = 1, hashes = { sha256 = 'SUM' }"))
	f.expectWarning("size was not checked", strings.Fields(pinCommand)...)

	page := harness.ReadFile(t, pagePath)
	errortest.Must(t, os.WriteFile(pagePath, []byte(strings.ReplaceAll(page, "#sha256=", "#md5=00&sha256=")), 0o666))
	expectRefusal("leaf==1.0 --hash=sha256:"+sum+"\n", "md5 mismatch", pinCommand, "build", "outdated")
	errortest.Must(t, os.WriteFile(pagePath, []byte(strings.ReplaceAll(page, sum, strings.Repeat("0", 64))), 0o666))
	expectRefusal(formatPylock("url = 'URL', hashes = { sha256 = 'SUM' }"), "two sha256 hashes", "outdated")
}
