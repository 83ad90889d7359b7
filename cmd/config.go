package cmd

import (
	"os"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/git"
	"github.com/git-kstrl/git-kstrl/policy"
	"github.com/git-kstrl/git-kstrl/policy/confine"
	"github.com/git-kstrl/git-kstrl/sensors"
	"github.com/git-kstrl/git-kstrl/sensors/secret"
)

type configCmd struct {
	Show configShowCmd `cmd:"" help:"Print every setting, with the source of its value."`
}

func (configCmd) Help() string {
	return `Example:

    git kstrl config show`
}

type configShowCmd struct{}

func (configShowCmd) Run(repo *git.Repo, out *output) error {
	config, err := policy.Load(repo.Root, os.Environ(), nil)
	if err != nil {
		return err
	}
	_, commands := sensors.Commands(config, repo.Root, os.Environ())
	detected := map[string]string{
		"verify.setup_command": commands.Setup, "verify.test_command": commands.Test,
		"verify.typecheck_command": commands.Typecheck, "verify.lint_command": commands.Lint,
	}
	secrets := secret.New(confine.Secrets(os.Environ()))
	settings := config.Settings()
	for i := range settings {
		s := &settings[i]
		if text, ok := s.Value.(string); ok && text == "" && detected[s.Key] != "" {
			s.Value, s.Source = detected[s.Key], "detected"
		} else if ok {
			s.Value = secrets.Redact(text)
		}
	}
	out.result(settings, func(p *page) {
		for _, s := range slices.DeleteFunc(settings, func(s policy.Setting) bool { return s.Value == nil }) {
			if s.Note != "" {
				s.Source += "; " + s.Note
			}
			p.printf("%-58s # %s\n", s.Key+" = "+policy.Literal(s.Value), s.Source)
		}
	})
	return nil
}
