apiVersion: v2
name: baton
description: A team of named, persistent AI bots in Slack, Matrix, Discord, X and e-mail
type: application
version: 0.1.0
appVersion: 0.1.0
