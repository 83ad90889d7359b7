package cmd

type operateCommands struct{}
