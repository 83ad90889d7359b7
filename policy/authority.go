package policy

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
)

var pipelines = []string{
	".github/workflows/", ".github/actions/", ".gitea/workflows/", ".forgejo/workflows/", ".gitlab-ci.yml", ".gitlab/ci/", ".circleci/",
	".buildkite/", ".woodpecker/", ".woodpecker.yml", ".drone.yml", ".cirrus.yml", ".travis.yml", ".ci/", "Jenkinsfile",
	"azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml",
}

// Authority returns the paths that decide how work is judged, so that a change
// to them is for a person to accept.
func (c *Config) Authority() []string {
	paths := slices.Concat(pipelines, c.Envelope.Authority,
		[]string{ConfigFile, Defaults().PromptPath, ".worktreeinclude", "*allowed[_-]signers", "**/CODEOWNERS"})
	if c.Envelope.Enabled {
		paths = append(paths, c.Envelope.Protected...)
	}
	named := []string{c.PromptPath, c.FeedbackPath}
	for _, p := range c.Preparation {
		named = append(named, p.From)
	}
	for _, command := range c.commands() { // a script in the tree could approve itself
		calls, _ := proc.Calls(command)
		for _, call := range calls {
			named = append(named, proc.Script(call))
		}
	}
	for _, name := range named {
		if filepath.IsLocal(name) && path.Clean(name) != "." {
			paths = append(paths, path.Clean(name))
		}
	}
	return paths
}
