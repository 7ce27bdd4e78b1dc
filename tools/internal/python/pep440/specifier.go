package pep440

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
)

// Specifiers is a set of conditions on a version, such as ">=1.2,!=1.5.*". An empty set matches every version.
type Specifiers []specifier

type specifier struct {
	operator string
	version  Version
	wildcard bool
	text     string // operand of ===
}

// ParseSpecifiers parses comma-separated specifiers.
func ParseSpecifiers(text string) (Specifiers, error) {
	var specifiers Specifiers
	for rest := text; strings.Trim(rest, whitespace) != ""; {
		var item string
		item, rest, _ = strings.Cut(rest, ",")
		item = strings.Trim(item, whitespace)
		s, err := parseSpecifier(item)
		if err != nil {
			return nil, fmt.Errorf("%.100q is not a version specifier: %w", item, err)
		}
		if specifiers = append(specifiers, s); len(specifiers) > limits.Specifiers {
			return nil, fmt.Errorf("%.100q exceeds the limit of %d version specifiers", text, limits.Specifiers)
		}
	}
	return specifiers, nil
}

func parseSpecifier(text string) (s specifier, err error) {
	operand := strings.TrimLeft(text, "=!<>~")
	s.operator = text[:len(text)-len(operand)]
	operand = strings.TrimLeft(operand, whitespace)
	switch s.operator {
	case "===":
		if s.text = operand; operand == "" || strings.ContainsAny(operand, whitespace+";)") {
			return s, errors.New("expected one word after ===")
		}
		return s, nil
	case "==", "!=", "~=", "<", "<=", ">", ">=":
	default:
		return s, errors.New("expected it to start with one of == != >= <= > < ~= ===")
	}
	operand, s.wildcard = strings.CutSuffix(operand, ".*")
	var ok bool
	s.version, ok = parse(operand)
	equality := s.operator == "==" || s.operator == "!="
	switch {
	case !ok:
		return s, errors.New("expected one version after the operator, and a comma before the next")
	case s.wildcard && (!equality || s.version != s.version.base()):
		return s, errors.New(".* can only follow == or != and a release without suffixes")
	case s.version.local != "" && !equality:
		return s, errors.New("a local label can only follow == or !=")
	case s.operator == "~=" && len(s.version.Release()) < 2:
		return s, errors.New("~= needs at least two numbers, as in ~=1.4")
	}
	return s, nil
}

// String returns the normalized specifiers, sorted.
func (set Specifiers) String() string {
	texts := make([]string, len(set))
	for i, s := range set {
		texts[i] = s.operator + s.version.String() + s.text
		if s.wildcard {
			texts[i] += ".*"
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, ",")
}

// ExactVersion returns the version of a set that consists only of "==version".
func (set Specifiers) ExactVersion() (Version, bool) {
	if len(set) != 1 || set[0].operator != "==" || set[0].wildcard {
		return Version{}, false
	}
	return set[0].version, true
}

// Contains reports whether v satisfies every specifier. Pre-releases are not excluded by default.
func (set Specifiers) Contains(v Version) bool {
	return !slices.ContainsFunc(set, func(s specifier) bool { return !s.contains(v) })
}

// Excludes reports whether no version satisfies both sets.
func (set Specifiers) Excludes(other Specifiers) bool {
	both := slices.Concat(set, other)
	// The lowest version that satisfies every specifier is the lowest of all, a bound, or a successor of a bound.
	candidates := []Version{{release: "0", dev: "0"}}
	for _, s := range both {
		if s.operator != "===" {
			candidates = append(candidates, s.version.listAdjacentVersions()...)
		} else if version, ok := parse(s.text); ok {
			candidates = append(candidates, version)
		} else {
			return false
		}
	}
	return !slices.ContainsFunc(candidates, both.Contains)
}

// listAdjacentVersions returns v, the first version of its release, and its successor in each part.
func (v Version) listAdjacentVersions() []Version {
	release := v.Release()
	release[len(release)-1] = incrementNumber(release[len(release)-1])
	nextDev, nextPost := v.Public(), v.Public()
	nextDev.dev = incrementNumber(v.dev)
	nextPost.post, nextPost.dev = incrementNumber(v.post), "0"
	versions := []Version{
		v, nextDev, nextPost,
		{epoch: v.epoch, release: v.release, dev: "0"},
		{epoch: v.epoch, release: v.release + ".0.0.0.1"},
		{epoch: v.epoch, release: strings.Join(release, "."), dev: "0"},
	}
	if v.phase != "" {
		versions = append(versions, Version{epoch: v.epoch, release: v.release, phase: v.phase, pre: incrementNumber(v.pre), dev: "0"})
	}
	return versions
}

// incrementNumber returns "0" for an absent part.
func incrementNumber(decimal string) string {
	number, ok := new(big.Int).SetString(decimal, 10)
	if !ok {
		return "0"
	}
	return number.Add(number, big.NewInt(1)).String()
}

func (s specifier) contains(v Version) bool {
	bound := s.version
	order := Compare(v.Public(), bound)
	switch s.operator {
	case "===":
		return strings.EqualFold(v.String(), s.text)
	case "==":
		return s.equals(v)
	case "!=":
		return !s.equals(v)
	case "~=":
		release := bound.Release()
		return order >= 0 && v.hasReleasePrefix(bound.epoch, release[:len(release)-1])
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<":
		// <2.0 excludes the pre-releases of 2.0, the lowest of which is 2.0.dev0.
		if bound.phase == "" && bound.dev == "" {
			bound.dev = "0"
		}
		return Compare(v, bound) < 0
	}
	// >2.0 excludes the post-releases of 2.0.
	if bound.post == "" && bound.dev == "" && v.post != "" {
		v.post, v.dev = "", ""
	}
	return Compare(v.Public(), bound) > 0
}

func (s specifier) equals(v Version) bool {
	if s.wildcard {
		return v.hasReleasePrefix(s.version.epoch, s.version.Release())
	}
	if s.version.local == "" {
		v = v.Public()
	}
	return Compare(v, s.version) == 0
}

func (v Version) base() Version {
	return Version{epoch: v.epoch, release: v.release}
}

func (v Version) hasReleasePrefix(epoch string, prefix []string) bool {
	release := v.Release()
	release = release[:min(len(release), len(prefix))]
	return v.epoch == epoch && compareReleases(strings.Join(release, "."), strings.Join(prefix, ".")) == 0
}
