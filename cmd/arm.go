package cmd

import (
	"bytes"
	"fmt"

	"github.com/git-kstrl/git-kstrl/gitstore"
	"github.com/git-kstrl/git-kstrl/policy/input"
)

type armCmd struct {
	Signers string `type:"path" placeholder:"FILE" help:"Take another clone's items only if signed by a key in this allowed-signers file."`
}

func (armCmd) Help() string {
	return `Consent is kept in this clone, and no push can give it. Example:

    git kstrl arm --signers ~/.ssh/allowed_signers`
}

type consent struct {
	Armed bool   `json:"armed"`
	To    string `json:"to,omitempty"`
}

func (c armCmd) Run(store *gitstore.Store, out *output) (err error) {
	given := consent{true, "anyone who can push to its remotes. Their items run agents and commands on this machine; --signers narrows that"}
	var signers []byte
	if c.Signers != "" {
		if signers, err = input.Read(c.Signers); err != nil || len(bytes.TrimSpace(signers)) == 0 {
			return fmt.Errorf("%s cannot be read, or lists no key\nGive an SSH allowed-signers file, or one with GPG key ids", c.Signers)
		}
		given.To = "itself, and the keys that " + c.Signers + " lists now"
	}
	if err := store.Arm(bytes.ReplaceAll(signers, []byte("\r"), nil)); err != nil {
		return fault{err}
	}
	out.result(given, func(p *page) { p.printf("This clone now takes work from %s.\nNext: git kstrl serve\n", given.To) })
	return nil
}

type disarmCmd struct{}

func (disarmCmd) Help() string {
	return `Example:

    git kstrl disarm`
}

func (disarmCmd) Run(store *gitstore.Store, out *output) error {
	if err := store.Disarm(); err != nil {
		return fault{err}
	}
	out.result(consent{}, func(p *page) { p.printf("This clone takes no more work. A worker ends after its item.\n") })
	return nil
}
