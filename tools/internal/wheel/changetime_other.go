//go:build !linux && !darwin

package wheel

import "os"

func changeTime(info os.FileInfo) int64 { return info.ModTime().UnixNano() }
