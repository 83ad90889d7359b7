// Package review asks models for judgements and distrusts the answers: each
// must fit a schema and carry the nonce of its own question.
package review

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

// ErrNoAnswer marks a reply that is missing or cannot be used.
var ErrNoAnswer = errors.New("no usable reply")

// An Asker puts a question to a model and returns the reply. After an error
// that wraps ErrNoAnswer the question is asked once more; any other is fatal.
type Asker interface {
	Ask(ctx context.Context, q Question) ([]byte, error)
}

// A Question is one request to a judge.
type Question struct {
	Role         string
	Instructions string // the same in every question of a role
	Prompt       string
	Nonce        string
	Schema       *jsonschema.Schema
}

// A judge is a role that replies with a T.
type judge[T any] struct {
	role         string
	instructions string
	schema       []byte
	tries        int // two, if it is zero
}

// ask returns the first reply that fits the schema, carries the nonce
// and satisfies complete.
func (j judge[T]) ask(ctx context.Context, asker Asker, prompt func(nonce string) string, complete func(T) error) (reply T, err error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(j.schema, &schema); err != nil {
		return reply, err
	}
	validator, err := schema.Resolve(nil)
	if err != nil {
		return reply, err
	}
	complaint := ""
	for range cmp.Or(j.tries, 2) {
		q := Question{Role: j.role, Instructions: j.instructions, Nonce: rand.Text(), Schema: &schema}
		q.Prompt = prompt(q.Nonce) + complaint
		var raw []byte
		if raw, err = asker.Ask(ctx, q); err == nil {
			if reply, err = parse[T](raw, q.Nonce, validator); err == nil {
				err = complete(reply)
			}
			if err != nil {
				err = fmt.Errorf("%w: %w", ErrNoAnswer, err)
			}
		}
		if !errors.Is(err, ErrNoAnswer) {
			break
		}
		complaint = "\nAn earlier call gave " + record.Line(err.Error(), 500) + "\n"
	}
	return reply, err
}

func parse[T any](raw []byte, nonce string, validator *jsonschema.Resolved) (reply T, err error) {
	object := extract(raw)
	if object == nil {
		return reply, errors.New("it holds no JSON object")
	}
	var bound struct{ Nonce string }
	if json.Unmarshal(object, &bound) != nil || bound.Nonce != nonce {
		return reply, errors.New("it does not carry this call's nonce")
	}
	var instance any
	if err := json.Unmarshal(object, &instance); err != nil {
		return reply, errors.New("it holds a number that is out of range")
	}
	if err := validator.Validate(instance); err != nil {
		for errors.Unwrap(err) != nil { // the outer layers only repeat the path
			err = errors.Unwrap(err)
		}
		return reply, fmt.Errorf("it does not fit the schema: %w", err)
	}
	return reply, json.Unmarshal(object, &reply)
}

// extract finds the object in a reply: its last line, or else everything from
// the first brace to the last, which passes over a code fence.
func extract(raw []byte) []byte {
	raw = bytes.TrimSpace(raw)
	for _, text := range [][]byte{raw[bytes.LastIndexByte(raw, '\n')+1:], raw} {
		open, end := bytes.IndexByte(text, '{'), bytes.LastIndexByte(text, '}')
		if open >= 0 && end > open && json.Valid(text[open:end+1]) {
			return text[open : end+1]
		}
	}
	return nil
}
