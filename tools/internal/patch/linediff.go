package patch

import (
	"slices"
	"sort"
)

// lineEdit replaces the old lines from start to end with the new lines from newStart to newEnd.
type lineEdit struct{ start, end, newStart, newEnd int }

// diffLines returns a shortest edit script, unless that is too costly to find. It then returns the
// shorter of an approximation and a patience diff, which handles moved blocks better.
func diffLines(old, updated []string) []lineEdit {
	ids := map[string]int{}
	a, b := internLines(old, ids), internLines(updated, ids)
	script := newEditScript(a, b, len(ids))
	if !script.compare(anchor{}, anchor{len(script.old.ids), len(script.updated.ids)}) {
		anchored := newEditScript(a, b, len(ids))
		var from anchor
		for _, to := range append(findAnchors(anchored.old.ids, anchored.updated.ids, len(ids)), anchor{len(anchored.old.ids), len(anchored.updated.ids)}) {
			anchored.compare(from, to)
			from = anchor{to.old + 1, to.updated + 1}
		}
		if anchored.cost < script.cost {
			script = anchored
		}
	}
	return collectEdits(script.old.changed, script.updated.changed)
}

func internLines(lines []string, ids map[string]int) []int {
	interned := make([]int, len(lines))
	for i, line := range lines {
		id, known := ids[line]
		if !known {
			id = len(ids)
			ids[line] = id
		}
		interned[i] = id
	}
	return interned
}

// collectEdits groups the changed lines of two texts, whose unchanged lines are equal.
func collectEdits(oldChanged, newChanged []bool) (edits []lineEdit) {
	for x, y := 0, 0; x < len(oldChanged) || y < len(newChanged); x, y = x+1, y+1 {
		start, newStart := x, y
		for x < len(oldChanged) && oldChanged[x] {
			x++
		}
		for y < len(newChanged) && newChanged[y] {
			y++
		}
		if x > start || y > newStart {
			edits = append(edits, lineEdit{start, x, newStart, y})
		}
	}
	return edits
}

// diffSide is one text of a diff. The search covers only the lines that the other text also has.
type diffSide struct {
	ids, indexes []int // of those lines
	changed      []bool
}

func newDiffSide(lines, other []int, idCount int) diffSide {
	inOther := make([]bool, idCount)
	for _, id := range other {
		inOther[id] = true
	}
	side := diffSide{changed: make([]bool, len(lines))}
	for index, id := range lines {
		if side.changed[index] = !inOther[id]; inOther[id] {
			side.ids, side.indexes = append(side.ids, id), append(side.indexes, index)
		}
	}
	return side
}

// editScript marks the changed lines of two texts by Myers's greedy algorithm.
type editScript struct {
	old, updated diffSide
	cost         int
	maxCost      int     // of one search; the total time is at most proportional to maxCost times the line count
	trace        []int32 // row d has the furthest old index on each of the d+1 diagonals that d edits reach
}

func newEditScript(old, updated []int, idCount int) *editScript {
	return &editScript{
		old: newDiffSide(old, updated, idCount), updated: newDiffSide(updated, old, idCount),
		maxCost: min(max(1<<27/(len(old)+len(updated)+1), 128), 2048),
	}
}

// compare marks the changes between two positions, and reports whether they are minimal.
func (s *editScript) compare(from, to anchor) (isMinimal bool) {
	for to.old > from.old && to.updated > from.updated && s.old.ids[to.old-1] == s.updated.ids[to.updated-1] {
		to = anchor{to.old - 1, to.updated - 1}
	}
	for isMinimal = true; ; isMinimal = false {
		if from = s.search(from, to); from == to {
			return isMinimal
		}
	}
}

// search marks the path that gets furthest with at most maxCost edits, and returns its end.
func (s *editScript) search(from, to anchor) anchor {
	a, b := s.old.ids[from.old:to.old], s.updated.ids[from.updated:to.updated]
	// step returns the old index after the last of d edits, of which i are deletions; -1 means unreachable.
	step := func(d, i int) (x int, isDeletion bool) {
		row := s.trace[(d-1)*d/2:]
		x = -1
		if i < d && row[i] >= 0 && int(row[i])-(2*i-d) <= len(b) {
			x = int(row[i])
		}
		if i > 0 && row[i-1] >= 0 && int(row[i-1]) < len(a) && int(row[i-1]) >= x {
			return int(row[i-1]) + 1, true
		}
		return x, false
	}
	s.trace = s.trace[:0]
	var end anchor
	cost, deletionCount := 0, 0
	for d := 0; d <= s.maxCost && end != (anchor{len(a), len(b)}); d++ {
		for i := range d + 1 {
			x := 0
			if d > 0 {
				x, _ = step(d, i)
			}
			if y := x - (2*i - d); x >= 0 {
				for x < len(a) && y < len(b) && a[x] == b[y] {
					x, y = x+1, y+1
				}
				if x+y > end.old+end.updated {
					end, cost, deletionCount = anchor{x, y}, d, i
				}
			}
			s.trace = append(s.trace, int32(x)) //nolint:gosec // limits.Lines bounds x
		}
	}
	s.cost += cost
	for d, i := cost, deletionCount; d > 0; d-- {
		if x, isDeletion := step(d, i); isDeletion {
			s.old.changed[s.old.indexes[from.old+x-1]] = true
			i--
		} else {
			s.updated.changed[s.updated.indexes[from.updated+x-(2*i-d)-1]] = true
		}
	}
	return anchor{from.old + end.old, from.updated + end.updated}
}

// anchor holds an index in each text.
type anchor struct{ old, updated int }

// findAnchors returns the longest sequence of lines that occur once in each text and are ordered in both.
func findAnchors(old, updated []int, idCount int) []anchor {
	seen := make([]struct{ inOld, inUpdated, updatedIndex int }, idCount)
	for _, id := range old {
		seen[id].inOld++
	}
	for index, id := range updated {
		seen[id].inUpdated++
		seen[id].updatedIndex = index
	}
	type link struct {
		anchor
		previous *link
	}
	ends := []*link{nil} // ends[n] is the last link of the earliest-ending chain of length n
	for index, id := range old {
		if o := seen[id]; o.inOld == 1 && o.inUpdated == 1 {
			n := sort.Search(len(ends), func(n int) bool { return n > 0 && ends[n].updated > o.updatedIndex })
			if n == len(ends) {
				ends = append(ends, nil)
			}
			ends[n] = &link{anchor{index, o.updatedIndex}, ends[n-1]}
		}
	}
	var chain []anchor
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		chain = append(chain, l.anchor)
	}
	slices.Reverse(chain)
	return chain
}
