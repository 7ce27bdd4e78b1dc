package recipe

import "fmt"

// Compression is how the output's members are packed. Empty means Keep.
type Compression string

// The choices of Compression.
const (
	Keep   Compression = "keep"
	Stored Compression = "stored"
)

// Check refuses any other choice.
func (c Compression) Check() error {
	if c != "" && c != Keep && c != Stored {
		return fmt.Errorf("compression is %q; expected %s or %s", c, Keep, Stored)
	}
	return nil
}

// UnmarshalText makes a wrong flag a usage error.
func (c *Compression) UnmarshalText(text []byte) error {
	*c = Compression(text)
	return c.Check()
}
