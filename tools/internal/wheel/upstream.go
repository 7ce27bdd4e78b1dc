package wheel

// Upstream returns the member with the name and contents that it has in the upstream archive, or nil if it was added.
func (m *Member) Upstream() *Member {
	if m.origin == nil {
		return nil
	}
	return newMember(m.origin)
}

// DiffersFromUpstream reports whether the member was added, or has other contents than upstream's.
func (m *Member) DiffersFromUpstream() (bool, error) {
	if !m.Edited() {
		return false, nil
	}
	if m.origin == nil || m.Size() != m.origin.size() || m.CRC32() != m.origin.checksum() {
		return true, nil
	}
	before, err := m.Upstream().SHA256()
	if err != nil {
		return false, err
	}
	after, err := m.SHA256()
	return before != after, err
}
