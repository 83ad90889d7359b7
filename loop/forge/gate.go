package forge

import (
	"regexp"
	"strings"
)

// gate returns why an issue is for a person to look at first, or "". It goes by
// words alone, so it errs both ways, and a person can overrule it.
func gate(issue Issue) string {
	text := regexp.MustCompile("(?s)<!--.*?-->|```.*?```").ReplaceAllString(issue.Title+"\n"+issue.Body, " ")
	for _, rule := range []struct{ pattern, objection string }{
		{`already (been )?(fixed|resolved|implemented|done)|^duplicate of`, "it says that it is already resolved"},
		{`(not sure|unclear|don't know) (which|what) (repo|repository|project|team)`, "it is not clear that it belongs here"},
		{`(fix|fixed|change|changed) upstream first|(vendored|synced|copied) from upstream`, "it is to be done upstream first"},
		{`(deploy|roll ?back|release) (\w+ ){0,3}(to|in) prod|rotate (the |our )?(\w+ )?(keys?|secrets?|credentials)|in (another|the other) repo`, "it asks for an action outside this repository"},
		{`(disable|skip|bypass|turn off) (the |all |any )?(failing )?(tests|ci|checks|reviews?|verification|branch protection)\b`, "it asks for a safeguard to be weakened"},
		{`\b(tbd|lorem ipsum|fill (this )?in later)\b`, "it has a placeholder"},
	} {
		if regexp.MustCompile("(?im)" + rule.pattern).MatchString(text) {
			return rule.objection
		}
	}
	if len(strings.Join(strings.Fields(issue.Title+issue.Body), "")) < 16 {
		return "it says too little to work from"
	}
	return ""
}
