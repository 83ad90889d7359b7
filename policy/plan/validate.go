package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// Validate holds a plan that was decoded, not read, to the rules of the readers.
// Whether git takes its branch's name is left to git.
func (p Plan) Validate() error {
	ordered, err := Order(p.Components)
	if err != nil {
		return err
	}
	for i, c := range p.Components {
		if c.ID != ordered[i].ID {
			return fmt.Errorf("%s comes before what it depends on", c.ID)
		}
		if err := c.validate(); err != nil {
			return fmt.Errorf("%s: %w", c.ID, err)
		}
	}
	return nil
}

func (c Component) validate() error {
	for _, s := range c.Stories {
		if s.ID == "" || s.ID != record.Line(s.ID, 100) || len(s.Unticked()) == 0 {
			return fmt.Errorf("the story %q lacks a short id or a criterion", record.Line(s.ID, 100))
		}
	}
	for _, f := range c.Fixtures {
		if problem := f.problem(); problem != "" {
			return errors.New("a fixture is not complete\n" + problem)
		}
	}
	ordered, flaw := orderStories(c.Stories)
	if flaw != nil {
		return flaw.error
	}
	if !slices.Equal(IDs(ordered), IDs(c.Stories)) {
		return errors.New("a story comes before what it depends on")
	}
	return nil
}
