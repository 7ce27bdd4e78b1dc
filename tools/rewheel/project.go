package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/project"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/verify"
)

// projectFlag is the --project flag.
type projectFlag struct{ path string }

func (f *projectFlag) register(command *cobra.Command) {
	command.Flags().Var(singleValue{&f.path}, "project", "the project `FILE` (default: the nearest rewheel.toml, here or in a parent directory)")
}

// findPath returns "" if there is no project.
func (f *projectFlag) findPath() string {
	if info, err := os.Stat(f.path); err == nil && info.IsDir() {
		return filepath.Join(f.path, project.DefaultFilename)
	} else if f.path != "" {
		return f.path
	}
	var child os.FileInfo
	for directory := "."; ; directory = filepath.Join(directory, "..") {
		path := filepath.Join(directory, project.DefaultFilename)
		if _, err := os.Stat(path); err == nil {
			return path
		}
		info, err := os.Stat(directory)
		if err != nil || os.SameFile(info, child) {
			return ""
		}
		child = info
	}
}

func (f *projectFlag) open() (*project.Project, error) {
	return project.Open(cmp.Or(f.findPath(), project.DefaultFilename))
}

// isPackage reports whether argument names a package of a project, and not a wheel, a directory of wheels or a URL.
func (f *projectFlag) isPackage(argument string) bool {
	if requirement, err := pep508.Parse(argument); err != nil || requirement.URL != "" || strings.HasSuffix(argument, ".whl") || verify.IsSdist(argument) {
		return false
	}
	if _, err := listWheels(argument); err == nil {
		return f.path != ""
	}
	return f.findPath() != ""
}

// openForPackage refuses recipe flags, which would make a command disagree with build.
func (f *projectFlag) openForPackage(name string, flags jobFlags) (*project.Project, error) {
	if flags.recipe.isGiven() {
		return nil, usageErrorf("the recipe of the package %s comes from the project file; remove the recipe flags, or name a wheel", name)
	}
	return f.open()
}

// resolvePackage returns the job that build runs for one of the package's wheels, and that wheel's output path.
func (f *projectFlag) resolvePackage(ctx context.Context, name string, flags jobFlags) (job rewrite.Job, outputPath string, err error) {
	p, err := f.openForPackage(name, flags)
	if err != nil {
		return job, "", err
	}
	resolved, err := p.ResolveJob(ctx, name)
	return resolved.Job, resolved.OutputPath, err
}

// resolveBuiltPackage is resolvePackage for a command that reads the output.
func (f *projectFlag) resolveBuiltPackage(ctx context.Context, name string, flags jobFlags) (job rewrite.Job, outputPath string, err error) {
	if job, outputPath, err = f.resolvePackage(ctx, name, flags); err == nil {
		err = checkBuilt(outputPath)
	}
	return job, outputPath, err
}

func checkBuilt(outputPath string) error {
	if _, err := os.Stat(outputPath); err != nil {
		return fmt.Errorf("%w; run rewheel build", err)
	}
	return nil
}

// expandPackages replaces each package among args with all of its outputs. jobs maps each of those to its job.
func (f *projectFlag) expandPackages(ctx context.Context, args []string, flags jobFlags) (expanded []string, jobs map[string]rewrite.Job, err error) {
	jobs = map[string]rewrite.Job{}
	for _, argument := range args {
		if !f.isPackage(argument) {
			expanded = append(expanded, argument)
			continue
		}
		p, err := f.openForPackage(argument, flags)
		if err != nil {
			return nil, nil, err
		}
		resolved, err := p.ResolveJobs(ctx, argument)
		if err != nil {
			return nil, nil, err
		}
		for _, job := range resolved {
			if err := checkBuilt(job.OutputPath); err != nil {
				return nil, nil, err
			}
			expanded, jobs[job.OutputPath] = append(expanded, job.OutputPath), job.Job
		}
	}
	return expanded, jobs, nil
}

// addRebuild makes request check a project's output against its provenance, its upstream and a rebuild.
func addRebuild(request *verify.Request, job rewrite.Job) (err error) {
	request.Upstream, request.UpstreamSHA256, request.Rebuild = job.Input, job.Recipe.SHA256, &job
	if request.Provenance == nil {
		request.Provenance, err = provenance.Load(request.Wheel + provenance.Suffix)
	}
	return err
}
